"""Examples that show a model how to word a caption and a next event."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ltr_agent.errors import InputError

MAX_EXAMPLES, LONGEST_TEXT = 1000, 1000
LARGEST_FILE = 4 * MAX_EXAMPLES * LONGEST_TEXT


class Example(BaseModel):
    """What a video shows, and the caption or next event that is wanted for it."""

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid", frozen=True)

    description: str = Field(min_length=1, max_length=LONGEST_TEXT)
    caption: str | None = Field(None, max_length=LONGEST_TEXT)
    next_event: str | None = Field(None, max_length=LONGEST_TEXT)


Examples = str | Path | Sequence[Mapping[str, str]] | None

BUILT_IN = (
    Example(
        description="A woman is filling a kettle. Objects: kettle, tap, mug. Events: boiling water, brewing tea.",
        caption="A woman fills a kettle to make tea.",
        next_event="She switches the kettle on.",
    ),
    Example(
        description="First: A ferry is crossing a bay. Objects: ferry, sea.\n"
        "Then: Gulls are circling. Objects: seagull.\n"
        "Finally: A sailor is holding a rope. Objects: rope, pier. Events: a boat docking.",
        caption="A ferry crosses a bay under circling gulls and reaches a pier.",
        next_event="The sailor ties the ferry to the pier.",
    ),
    Example(
        description='Said: "Bees find flowers by colour and by scent."\nSaid: "That is enough about colour."',
        caption="A speaker explains how bees find flowers.",
        next_event="The speaker turns to scent.",
    ),
)


def read_examples(given: Examples) -> list[Example]:
    """From a JSON Lines file or from dicts. None gives the built-in ones."""
    if given is None:
        return list(BUILT_IN)
    if isinstance(given, str | Path):
        rows: Sequence[object] = _lines(Path(given).expanduser())
        place = f"{given}, line"
    else:
        rows, place = given, "Example"
    examples = [_checked(row, f"{place} {number}") for number, row in enumerate(rows, 1) if row != ""]
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"There are {len(examples):,} examples, and the limit is {MAX_EXAMPLES:,}.")
    return examples


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
    except UnicodeError:
        raise InputError(f"The examples in {path} are not UTF-8 text. Save them as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Cannot read the examples in {path}: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL characters, as UTF-16 does. Save it as UTF-8.")
    if len(text) > LARGEST_FILE:
        raise InputError(f"{path} is over the {LARGEST_FILE // 10**6} MB that a file of examples may have.")
    if not text.strip():
        raise InputError(f"{path} holds no examples.")
    return [line.strip() for line in text.split("\n")]


def _checked(row: object, place: str) -> Example:
    shape = "An example is a JSON object with a description, and a caption or a next_event."
    try:
        example = Example.model_validate_json(row) if isinstance(row, str) else Example.model_validate(row)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{place}: {': '.join([*map(str, problem['loc']), problem['msg']])}. {shape}") from None
    if not example.caption and not example.next_event:
        raise InputError(f"{place}: {shape}")
    return example
