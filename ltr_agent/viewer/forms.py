"""What the page sends. Only the shape is checked here: the values are Reasoner's and Run's to judge."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ltr_agent.errors import InputError


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Listing(Form):
    offset: int = 0


class Comparing(Form):
    before: str
    after: str


class Framing(Form):
    time: float
    side: int = 960


class Boxing(Form):
    node: str
    time: float


class Breaking(Form):
    break_on: list[str] = []
    break_below: float | None = None


class NewRun(Form):
    """Without `finish`, the new run waits before its first step."""

    finish: bool = True


class Asking(NewRun):
    """The video is a file under a root, or that of the run named by `same_as`."""

    video: str = ""
    same_as: str | None = None
    question: str
    options: list[str] = []
    start: str | None = None
    end: str | None = None
    strategy: str = "tree"


class Editing(NewRun):
    node: str
    answer: str | None = None
    question: str | None = None
    span: list[str] | None = None


class Adding(NewRun):
    node: str
    question: str
    kind: str = "look"
    span: str | None = None
    scope: str | None = None


class Removing(NewRun):
    node: str


class Forking(NewRun):
    planner: str | None = None
    model: str | None = None
    video: str | None = None


F = TypeVar("F", bound=Form)


def filled(form: type[F], values: object) -> F:
    try:
        return form.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"The request's {'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}.") from None
