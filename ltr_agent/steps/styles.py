"""Examples that show a model how to word a caption and a next event."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ltr_agent.errors import InputError
from ltr_agent.text_files import lines_of

MAX_EXAMPLES, LONGEST_TEXT = 1000, 1000


class Example(BaseModel):
    """What a video shows, and the caption or next event that is wanted for it."""

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid", frozen=True)

    description: str = Field(min_length=1, max_length=LONGEST_TEXT)
    caption: str | None = Field(None, max_length=LONGEST_TEXT)
    next_event: str | None = Field(None, max_length=LONGEST_TEXT)


Examples = str | Path | Sequence[Mapping[str, str]] | None

BUILT_IN = (
    Example(
        description="A woman is filling a kettle.",
        caption="A woman fills a kettle to make tea.",
        next_event="She switches the kettle on.",
    ),
    Example(
        description="First: A ferry is crossing a bay.\n"
        "Then: Gulls are circling.\n"
        "Finally: A sailor is holding a rope beside a pier.",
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
        rows: Sequence[object] = lines_of(Path(given).expanduser(), "the examples")
        place = f"{given}, line"
    else:
        rows, place = given, "Example"
    examples = [_checked(row, f"{place} {number}") for number, row in enumerate(rows, 1) if row != ""]
    if len(examples) > MAX_EXAMPLES:
        raise InputError(f"There are {len(examples):,} examples, and the limit is {MAX_EXAMPLES:,}.")
    return examples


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
