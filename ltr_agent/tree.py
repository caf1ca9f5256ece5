"""The reasoning tree, and which step is due on which node. Pure: no models, no I/O.

A node keeps a stamp of the inputs that each step had, and the step is due again when they differ.
That one rule gives resuming, editing and forking.
"""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel

from ltr_agent.errors import InputError
from ltr_agent.evidence import KeyObject, Quote
from ltr_agent.plan import PRESUMING, SHORTEST, Part, Rule, Strategy
from ltr_agent.spans import Span, merge
from ltr_agent.usage import Call, Usage

ROOT = "0"
# Speech runs on across cuts, so for a look at what is said, sightings this many seconds apart make one scene.
SCENE_GAP = 8.0
Step = Literal[
    "retrieve_exemplars", "check_if_perceptual", "split_question", "locate_segment", "answer_leaf", "aggregate_answers"
]  # fmt: skip
PLANNING: tuple[Step, ...] = ("retrieve_exemplars", "check_if_perceptual", "split_question")
Status = Literal["pending", "done", "not_found", "unanswered"]


class Answer(BaseModel):
    """What locating, looking or aggregating gives.

    `not_found`: the thing sought, or something that the question presumes, is not there; `answer` says what.
    `unanswered`: there was no usable reply, or nothing to look at.
    """

    status: Status = "pending"
    answer: str | None = None
    option: int | None = None
    scores: list[float] = []  # One for each option; they sum to 1.
    confidence: float | None = None
    evidence: list[Span] = []
    frames: list[float] = []  # Times of the frames that the answer rests on.
    quotes: list[Quote] = []  # The speech and screen text that it rests on.
    objects: list[KeyObject] = []
    overturned: list[str] = []  # Earlier answers that the consistency check rejected.
    items: list[dict[str, Any]] = []  # Findings in the caller's schema.


class Finding(Answer, Part):
    """A sub-question with its answer, as the parent sees it. `pinned`: a user gave the answer."""

    pinned: bool = False
    presumed: bool = False  # A sibling's scope depends on it.


class Node(Finding):
    """Ids are paths: "0" is the root, "0.2" its second child."""

    id: str
    parent: str | None = None
    planned: bool = False  # The planner decides whether to split it.
    perceptual: bool | None = None
    exemplars: list[dict[str, Any]] = []
    rule: Rule | None = None
    window: Span | None = None  # The seconds that its scope came to.
    extended: bool = False  # It has had its one chance to add children.
    capped: str | None = None  # The budget that cut its work short.
    stamps: dict[Step, str] = {}
    reading: str | None = None  # The tree's `reading` when it was answered, if words bore on the answer.
    calls: list[Call] = []

    @property
    def number(self) -> int:
        return int(self.id.rpartition(".")[2])

    @property
    def depth(self) -> int:
        return self.id.count(".")

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self.calls), Usage())

    def record(self, answer: Answer) -> None:
        for name in Answer.model_fields:
            setattr(self, name, getattr(answer, name))


class Budget(BaseModel):
    max_depth: int = 3
    max_nodes: int = 32
    max_calls: int = 600
    max_tokens: int = 600_000


class Tree(BaseModel):
    """All of a run's state, as plain JSON.

    `signatures` names the model and prompt behind each step, and `reading` all that turns a video into words.
    """

    video: str
    fingerprint: str = ""
    subtitles: str | None = None  # A file that was passed in, in place of the video's own.
    notice: str | None = None
    window: Span
    strategy: Strategy = "tree"
    item_schema: dict[str, Any] | None = None
    budget: Budget = Budget()
    signatures: dict[Step, str] = {}
    reading: str = ""
    nodes: dict[str, Node]
    usage: Usage = Usage()

    @property
    def root(self) -> Node:
        return self.nodes[ROOT]

    @property
    def status(self) -> str:
        """Pending while anything is due; then capped if a budget cut work short, else the root's."""
        if due(self):
            return "pending"
        return "capped" if any(node.capped for node in self.nodes.values()) else self.root.status

    def node(self, node_id: str) -> Node:
        if node_id not in self.nodes:
            raise InputError(f"There is no node {node_id!r}. The nodes are {', '.join(self.nodes)}.")
        return self.nodes[node_id]

    def children(self, node: Node) -> list[Node]:
        return sorted((child for child in self.nodes.values() if child.parent == node.id), key=lambda n: n.number)

    def walk(self, node: Node | None = None) -> list[Node]:
        """A node and all below it, parents first."""
        node = node or self.root
        return [node, *(below for child in self.children(node) for below in self.walk(child))]


class Task(BaseModel):
    """One call of a tool, with `arguments`. If the scope leaves nothing to look at, `verdict` stands in for it."""

    node: str
    step: Step
    arguments: dict[str, Any]
    stamp: str
    window: Span | None = None
    verdict: Answer | None = None


def due(tree: Tree) -> list[Task]:
    """Every task that can run now. None means that the tree is finished."""
    return _due(tree, tree.root, _window(tree, tree.root, tree.window, {}))


def _due(tree: Tree, node: Node, window: Span | Answer) -> list[Task]:
    if node.pinned:
        return []
    if isinstance(window, Answer):
        return _stale(tree, node, _answering_step(node), window.model_dump(), verdict=window)
    for step, arguments in _planning(tree, node):
        if tasks := _stale(tree, node, step, arguments):
            return tasks

    tasks, waiting = [], set()
    siblings = {child.number: child for child in tree.children(node)}
    for number, child in siblings.items():
        if any(anchor.sibling in waiting for anchor in child.scope.anchors):
            waiting.add(number)
        elif below := _due(tree, child, _window(tree, child, window, siblings)):
            waiting.add(number)
            tasks += below
    return tasks or _stale(tree, node, _answering_step(node), _answering(tree, node, window), window=window)


def _stale(tree: Tree, node: Node, step: Step, arguments: dict[str, Any], **more: Any) -> list[Task]:
    # The fingerprint stands for the video, so that moving the file changes nothing.
    # `strict` follows from the plan, which has its own stamp.
    given = {name: value for name, value in arguments.items() if name != "strict"}
    inputs = [tree.signatures.get(step), given | {"video": tree.fingerprint}]
    stamp = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]
    if node.stamps.get(step) == stamp and (step in PLANNING or node.reading in (None, tree.reading)):
        return []
    return [Task(node=node.id, step=step, arguments=arguments, stamp=stamp, **more)]


def _planning(tree: Tree, node: Node) -> list[tuple[Step, dict[str, Any]]]:
    """Plans are made with the run's whole window in view, so moving an anchor does not plan again."""
    if not node.planned:
        return []
    asked = {"question": node.question, "options": node.options}
    shown = asked | _viewing(tree, tree.window) | {"exemplars": node.exemplars}
    steps: list[tuple[Step, dict[str, Any]]] = [("retrieve_exemplars", asked), ("check_if_perceptual", shown)]
    return steps if node.perceptual is not False else [*steps, ("split_question", shown)]


def _answering_step(node: Node) -> Step:
    steps: dict[str, Step] = {
        "locate": "locate_segment",
        "look": "answer_leaf",
        "reason": "aggregate_answers",
    }
    return steps[node.kind]


def _where(tree: Tree, window: Span) -> dict[str, Any]:
    where = {"video": tree.video, "start": window.start, "end": window.end}
    return where | ({"subtitles": tree.subtitles} if tree.subtitles else {})


def _viewing(tree: Tree, window: Span) -> dict[str, Any]:
    return _where(tree, window) | {"strategy": tree.strategy}


def _answering(tree: Tree, node: Node, window: Span) -> dict[str, Any]:
    if node.kind == "locate":
        rule = tree.nodes[node.parent].rule if node.parent else None
        presumed = node.presumed or rule in PRESUMING
        how = {
            "sense": node.sense,
            "strict": rule not in (None, "when") and not node.presumed,
            "strategy": tree.strategy == "text" and "text",
        }
        unusual = {name: value for name, value in how.items() if value}
        return _where(tree, window) | {"query": node.question, "presumed": presumed} | unusual
    asked = _viewing(tree, window) | {"question": node.question, "options": node.options}
    if node.kind == "look":
        asked |= {"sense": node.sense} if node.sense else {}
        near = {"after": "start", "before": "end"}.get(node.scope.relation)
        return asked | {
            "near": near,
            "scan": node.scan,
            "item_schema": tree.item_schema if node.scan else None,
        }
    findings = [_finding(child) for child in tree.children(node)]
    return asked | {"findings": findings, "rule": node.rule, "may_add": not node.extended}


def _finding(node: Node) -> dict[str, Any]:
    """Key objects only illustrate an answer, so they are no input to the parent."""
    unused = {"objects", *(name for name in ("quotes", "sense") if not getattr(node, name))}
    return node.model_dump(include=set(Finding.model_fields) - unused)


def _scenes(located: dict[int, list[Span]]) -> dict[int, list[Span]]:
    return {number: merge(spans, SCENE_GAP) for number, spans in located.items()}


def _window(tree: Tree, node: Node, parent: Span, siblings: dict[int, Node]) -> Span | Answer:
    """The seconds of a node's scope, or the answer that says why there are none."""
    located = {number: sibling.evidence for number, sibling in siblings.items() if sibling.status == "done"}
    across_cuts = node.kind == "look" and node.sense and node.scope.relation == "during"
    across_cuts = across_cuts and node.scope.anchors[0].occurrence is None
    window = node.scope.resolve(parent, tree.window, _scenes(located) if across_cuts else located)
    if window is None:
        anchor = next(a for a in node.scope.anchors if not a.pick(located.get(a.sibling, ())))
        sibling = siblings[anchor.sibling]
        if sibling.status == "done":
            found = ", ".join(map(str, sibling.evidence))
            missing = f'Not found: occurrence {anchor.occurrence} of "{sibling.question}". It is only at {found}.'
            return Answer(status="not_found", answer=missing, confidence=sibling.confidence)
        return Answer(status=sibling.status, answer=sibling.answer, confidence=sibling.confidence)
    if window.length < min(SHORTEST, tree.window.length):
        empty = f"There is no footage {node.scope} within {tree.window}."
        for anchor in node.scope.anchors:
            empty = empty.replace(f"#{anchor.sibling} ", f'"{siblings[anchor.sibling].question}" ')
        return Answer(status="not_found" if node.kind == "locate" else "unanswered", answer=empty)
    return window
