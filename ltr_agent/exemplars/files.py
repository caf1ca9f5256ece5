"""Exemplar files: JSON Lines with a question, its options and its plan."""

import os
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ltr_agent import notation
from ltr_agent.errors import InputError, StoreError
from ltr_agent.evidence import Sense
from ltr_agent.folders import data_folder
from ltr_agent.text_files import lines_of

BUILT_IN = Path(__file__).with_name("built_in.jsonl")


class Exemplar(BaseModel):
    """`plan` is in the notation. `own`: it is the user's, not built in.

    `likeness` is set on retrieval: the cosine to the question asked, in the space of kinds.
    `sense` says where the answer to a built-in question lies.
    """

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    question: str = Field(min_length=1)
    options: list[str] = []
    plan: str = Field(min_length=1)
    own: bool = False
    likeness: float = Field(0.0, allow_inf_nan=False)
    sense: Sense = Field("seen", exclude=True)

    @field_validator("options", mode="before")
    @classmethod
    def _none_is_empty(cls, options: object) -> object:
        return [] if options is None else options

    @field_validator("plan")
    @classmethod
    def _readable(cls, plan: str) -> str:
        if unread := notation.read(plan).unread:
            raise ValueError(f"{unread[0]!r} is not a line of a plan")
        return plan

    @property
    def key(self) -> tuple[str, ...]:
        return key_of(self.question, self.options)


def key_of(question: str, options: Iterable[str]) -> tuple[str, ...]:
    """Equal for two askings of the same question."""
    return tuple(" ".join(text.casefold().split()).rstrip("?. ") for text in (question, *options))


def saved_file() -> Path:
    return data_folder() / "exemplars.jsonl"


def read_file(path: Path) -> list[Exemplar]:
    exemplars = []
    for number, line in enumerate(lines_of(path, "the exemplars", may_be_empty=True), 1):
        if line:
            try:
                exemplars.append(Exemplar.model_validate_json(line))
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {_problem(error)}") from None
            exemplars[-1].own = path != BUILT_IN
    return exemplars


def save(question: str, options: Iterable[str], plan: str) -> Exemplar:
    """Add to the saved exemplars, in place of any for the same question. Readers never see half a file."""
    try:
        exemplar = Exemplar(question=question, options=list(options), plan=plan, own=True)
    except ValidationError as error:
        raise InputError(f"Cannot save the exemplar. {_problem(error)}") from None
    path = saved_file()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            kept = [old for old in read_file(path) if old.key != exemplar.key] if path.exists() else []
            with path.with_suffix(".new").open("w", encoding="utf-8") as file:
                file.writelines(each.model_dump_json(exclude={"own", "likeness"}) + "\n" for each in [*kept, exemplar])
                file.flush()
                os.fsync(file.fileno())
            path.with_suffix(".new").replace(path)
    except OSError as error:
        raise StoreError(f"Cannot save the exemplar in {path}: {error}") from None
    return exemplar


def _problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")]) + "."
