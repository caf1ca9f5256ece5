"""Two trees side by side. Pure."""

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from pydantic import BaseModel

from ltr_agent.evidence import Quote
from ltr_agent.spans import Span
from ltr_agent.tree import Node, Tree


class Side(BaseModel):
    """What is compared of a node. `scope` is in words, and `window` is the seconds that it came to."""

    id: str
    kind: str
    question: str
    options: list[str]
    scope: str
    window: Span | None
    status: str
    answer: str | None
    confidence: float | None
    evidence: list[Span]
    quotes: list[Quote]
    pinned: bool


class Row(BaseModel):
    """A node of each tree, or of one. `differs` names the fields of `Side` that are not the same."""

    depth: int
    change: Literal["same", "changed", "removed", "added"]
    a: Side | None
    b: Side | None
    differs: list[str] = []


def compare(a: Tree, b: Tree) -> list[Row]:
    """Every node of both trees once, parents first. Siblings pair up by question, and else by place."""

    def rows(ours: Node | None, theirs: Node | None, depth: int) -> list[Row]:
        pairs = _paired(a.children(ours) if ours else [], b.children(theirs) if theirs else [])
        return [_row(ours, theirs, depth), *(row for pair in pairs for row in rows(*pair, depth + 1))]

    return rows(a.root, b.root, 0)


def _paired(ours: list[Node], theirs: list[Node]) -> list[tuple[Node | None, Node | None]]:
    a, b = ([node.question.casefold() for node in nodes] for nodes in (ours, theirs))
    stretches = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    return [pair for _, i, j, k, m in stretches for pair in zip_longest(ours[i:j], theirs[k:m])]


def _row(ours: Node | None, theirs: Node | None, depth: int) -> Row:
    a, b = (_side(node) if node else None for node in (ours, theirs))
    if a is None or b is None:
        return Row(depth=depth, change="removed" if a else "added", a=a, b=b)
    differs = [name for name in Side.model_fields if name != "id" and _seen(a, name) != _seen(b, name)]
    return Row(depth=depth, change="changed" if differs else "same", a=a, b=b, differs=differs)


def _side(node: Node) -> Side:
    return Side.model_validate(node.model_dump(include=set(Side.model_fields)) | {"scope": str(node.scope)})


def _seen(side: Side, name: str) -> object:
    """A field as finely as it is shown: the last digits of a score are no difference."""
    if name == "confidence":
        return side.confidence and round(side.confidence, 2)
    if name == "evidence":
        return [(str(span), span.note) for span in side.evidence]
    return str(side.window) if name == "window" else getattr(side, name)
