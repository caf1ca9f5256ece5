"""One thing to ask about a video, with its gold answer if there is one."""

import ast
import json
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from ltr_agent.edits import ANCHORS, option_named
from ltr_agent.evaluation.tables import Entry
from ltr_agent.plan import Rule, Scope
from ltr_agent.spans import Span, parse_span
from ltr_agent.times import parse_time

_OPTION_COLUMN = re.compile(r"(?:option|choice)_?(?:\d+|[a-z])|a\d+|[a-h]")
_LETTERED = re.compile(r"(?:option )?\(?([a-z])(?:\):?|[.:])\s*(.*)", re.IGNORECASE | re.DOTALL)
_SYNONYMS = {"choices": "options", "video_path": "video", "video_file": "video", "correct_answer": "answer"} | {
    f"{end}_{unit}": end for end in ("start", "end") for unit in ("time", "s", "(s)", "seconds", "(seconds)")
}
_EXPONENT = re.compile(r"\d(?:\.\d+)?[eE][+-]?\d+")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?$)")


class Asked(BaseModel):
    """A `question` with its `answer`, or a `query` with its `spans`. With options, `answer` is one's text."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    question: str = ""
    query: str = ""
    options: list[str] = []
    answer: str | None = None
    spans: list[Span] | None = None
    children: list["Asked"] = []
    scope: Scope = Scope()
    rule: Rule | None = None

    @property
    def text(self) -> str:
        return self.question or self.query

    def walk(self, node_id: str = "0") -> Iterator[tuple[str, "Asked"]]:
        """Itself and all below it, parents first, under the ids that a run gives them."""
        yield node_id, self
        for number, child in enumerate(self.children, 1):
            yield from child.walk(f"{node_id}.{number}")

    @field_validator("answer", mode="before")
    @classmethod
    def _truth_in_words(cls, answer: object) -> object:
        return ("yes" if answer else "no") if isinstance(answer, bool) else answer

    @field_validator("options", mode="before")
    @classmethod
    def _listed_options(cls, options: object) -> object:
        options = _listed(options)
        if isinstance(options, list) and len(options) == 1:
            raise ValueError("there is only one. Separate them with |, or give each a column: option1, option2")
        if isinstance(options, list) and "" in options:
            raise ValueError(f"number {options.index('') + 1} is empty, which would shift the letters")
        return options

    @field_validator("spans", mode="before")
    @classmethod
    def _listed_spans(cls, spans: object) -> object:
        spans = _listed(spans)
        if not isinstance(spans, list):
            return spans
        if len(spans) == 2 and all(isinstance(end, int | float) for end in spans):
            spans = [spans]
        try:
            return [span if isinstance(span, dict) else parse_span(span) for span in spans]
        except TypeError:
            raise ValueError("write them as [[10, 15], [40, 42]] or 10-15|40-42") from None

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self._check()
        return self

    def _check(self) -> None:
        if bool(self.question) == bool(self.query):
            raise ValueError("It needs a question or a query" + ", not both" * bool(self.query))
        if self.query and self.children:
            raise ValueError("A query has no children")
        for number, child in enumerate(self.children, 1):
            earlier = {place for place, sibling in enumerate(self.children[: number - 1], 1) if sibling.query}
            needed = ANCHORS[child.scope.relation]
            anchors = [anchor.sibling for anchor in child.scope.anchors]
            if len(anchors) != needed or not earlier.issuperset(anchors):
                raise ValueError(f"The scope of {child.text!r} must name {needed} earlier siblings with a query")
        if self.options and self.answer is not None:
            self.answer = _option_meant(self.answer, self.options)


class Row(Asked):
    """`number` counts the file's rows from 1. A row with a `problem` fails without being asked.

    Rows with the same `joint` are right only together. `saliency` has each rater's 0 to 4 for each two seconds.
    """

    number: int = 0
    where: str = ""
    problem: str | None = None
    id: str = ""
    video: str = ""
    subtitles: str = ""
    type: str = ""
    start: float | None = None
    end: float | None = None
    joint: str = ""
    saliency: list[list[int]] = []

    @property
    def name(self) -> str:
        return self.id or str(self.number)

    @property
    def fault(self) -> str:
        """Its problem, with its place in the file."""
        return f"{self.where}: {self.problem}".removeprefix(": ")

    @field_validator("start", "end", mode="before")
    @classmethod
    def _seconds(cls, time: object) -> object:
        if not isinstance(time, str):
            return time
        return float(time) if _EXPONENT.fullmatch(time) else parse_time(_DECIMAL_COMMA.sub(".", time))

    def _check(self) -> None:
        if self.problem:
            return
        if not self.video:
            raise ValueError("It names no video")
        super()._check()


def row_from(entry: Entry, number: int) -> Row:
    """Never raises: a row that cannot be used says why."""
    fields = _fields(entry.fields)
    place: dict[str, Any] = {"number": number, "where": entry.where, "problem": entry.problem}
    if not entry.problem:
        try:
            return Row.model_validate(fields | place)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            place["problem"] = ": ".join([*map(str, first["loc"][:1]), f"{cause}."])
    known = {name: fields[name] for name in ("id", "video", "type", "question", "query") if name in fields}
    return Row(**{name: str(value).encode(errors="replace").decode() for name, value in known.items()}, **place)


def unlettered(option: str) -> str:
    """ "(B): text" or "B. text" without its letter."""
    match = _LETTERED.fullmatch(option.strip())
    return match[2] if match else option


def _fields(cells: dict[str, Any]) -> dict[str, Any]:
    """The cells that hold something, under a row's own names."""
    fields = {}
    for name, value in cells.items():
        name = _SYNONYMS[name] if name in _SYNONYMS and _SYNONYMS[name] not in cells else name
        if value not in ("", None) or (name == "spans" and cells.get("query")):
            prose = isinstance(value, str) and name not in ("video", "subtitles")
            fields[name] = value.replace("\xa0", " ") if prose else value
    columns = sorted(filter(_OPTION_COLUMN.fullmatch, cells), key=lambda name: (len(name), name))
    while columns and columns[-1] not in fields:
        columns.pop()
    if "children" not in fields:  # Outside a tree, such columns are the user's own.
        fields = {name: value for name, value in fields.items() if name not in ("scope", "rule")}
    return {"options": [fields.get(name, "") for name in columns]} | fields


def _option_meant(answer: str, options: list[str]) -> str:
    if answer in options:
        return answer
    if (index := option_named(answer, options)) is not None:
        return options[index]
    if match := _LETTERED.fullmatch(answer):
        index = string.ascii_lowercase.find(match[1].lower())
        if option_named(match[2], options) == index:
            return options[index]
    raise ValueError(f"The answer {answer!r} is none of the options. Write an option's text or its letter")


def _listed(cell: object) -> object:
    """A list, from a cell that holds one in brackets or with |, line breaks or ; between its parts."""
    if not isinstance(cell, str):
        return cell
    if cell.startswith("["):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    separator = next((mark for mark in "|\n" if mark in cell), ";")
    return [part.strip() for part in cell.strip(f"{separator} ").split(separator) if cell]
