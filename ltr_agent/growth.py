"""How a step's outcome changes the tree. Pure."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from ltr_agent.plan import Part, Plan
from ltr_agent.spans import Span
from ltr_agent.tree import PLANNING, Answer, Node, Step, Tree
from ltr_agent.usage import Call, Usage

# Up to this many seconds, a few frames can cover the video, so a direct look is worth weighing.
SHORT_CLIP = 60.0


class Conclusion(Answer):
    """A parent's answer. `more` holds sub-questions that it wants answered before it tries again."""

    more: list[Part] = []


class Outcome(BaseModel):
    """`result` is the tool's output as JSON; it is None if the budget named by `capped` ran out first."""

    node: str
    step: Step
    stamp: str
    window: Span | None = None
    result: Any = None
    capped: str | None = None
    calls: list[Call] = []


def apply(tree: Tree, outcome: Outcome) -> None:
    """Enter an outcome in the tree."""
    node, step, result = tree.nodes[outcome.node], outcome.step, outcome.result
    replaced = {step} if step in PLANNING else {call.step for call in node.calls} - set(PLANNING)
    # A cap on depth or nodes shaped the plan, so only planning again lifts it.
    if step in node.stamps and (step in PLANNING or node.capped in ("calls", "tokens")):
        node.capped = None
    node.calls = [call for call in node.calls if call.step not in replaced] + outcome.calls
    node.stamps[step] = outcome.stamp
    node.capped = outcome.capped or node.capped
    tree.usage += sum((call.usage for call in outcome.calls), Usage())

    if step == "retrieve_exemplars":
        node.exemplars = result or []
    elif step == "check_if_perceptual":
        node.perceptual = result is not False
        if not node.perceptual and node.depth >= tree.budget.max_depth:
            node.perceptual, node.capped = True, "depth"
        if node.perceptual:
            node.stamps.pop("split_question", None)
            _split(tree, node, Plan())
    elif step == "split_question":
        _split(tree, node, Plan.model_validate(result or {}))
    else:
        conclusion = Conclusion.model_validate(result or {"status": "unanswered"})
        node.record(conclusion)
        node.window = outcome.window
        by_words = node.quotes or node.status == "not_found" or tree.strategy == "text"
        node.reading = tree.reading if by_words else None
        if conclusion.more and not node.extended:
            node.extended = True
            if _fits(tree, node, len(conclusion.more)):
                add_children(tree, node, conclusion.more)


def add_children(tree: Tree, node: Node, parts: Sequence[Part]) -> list[Node]:
    """Append `parts`, numbered on from the last child. Their anchors name siblings by those numbers."""
    first = max((child.number for child in tree.children(node)), default=0) + 1
    asked = {_wording(above.question) for above in tree.nodes.values() if f"{node.id}.".startswith(f"{above.id}.")}
    children = []
    for number, part in enumerate(parts, first):
        child = Node(id=f"{node.id}.{number}", parent=node.id, **part.model_dump())
        if child.kind == "reason":
            # Splitting a question that is already being split would never end.
            child.planned = _wording(child.question) not in asked
            child.kind = "reason" if child.planned else "look"
        tree.nodes[child.id] = child
        children.append(child)
    mark_presumed(tree, node)
    return children


def mark_presumed(tree: Tree, node: Node) -> None:
    children = tree.children(node)
    named = {anchor.sibling for child in children for anchor in child.scope.anchors}
    for child in children:
        child.presumed = child.number in named


def prune(tree: Tree, node: Node) -> list[Node]:
    """Remove and return all that is below `node`."""
    return [tree.nodes.pop(below.id) for below in tree.walk(node)[1:]]


def _split(tree: Tree, node: Node, plan: Plan) -> None:
    earlier = {(old.kind, old.question): old for old in prune(tree, node) if not old.planned}
    parts = list(plan.parts)
    if parts and not _fits(tree, node, len(parts)):
        parts = []
    if _wants_direct_look(tree, node, Plan(parts=parts, rule=plan.rule)):
        parts.append(Part(question=node.question, options=node.options, direct=True))
    kind = "reason" if parts else "look"
    if kind != node.kind:
        node.stamps = {step: stamp for step, stamp in node.stamps.items() if step in PLANNING}
    node.kind, node.rule, node.extended = "reason" if parts else "look", plan.rule if parts else None, False
    for child in add_children(tree, node, parts):
        # A part that the new plan shares with the old one keeps its work; its stamp says if that still holds.
        if (old := earlier.get((child.kind, child.question))) and old.options == child.options:
            child.record(old)
            child.stamps, child.calls, child.window = dict(old.stamps), old.calls, old.window
            child.pinned, child.capped, child.reading = old.pinned, old.capped, old.reading


def _wants_direct_look(tree: Tree, node: Node, plan: Plan) -> bool:
    if tree.strategy != "tree" or node.parent or not (plan.parts and node.options) or tree.window.length > SHORT_CLIP:
        return False
    if len(tree.nodes) + len(plan.parts) >= tree.budget.max_nodes:
        return False
    # A few frames from all over say nothing of a stated time, and cannot replace a scan.
    return not any(part.scan or part.scope.relation == "stated" for part in plan.parts)


def _fits(tree: Tree, node: Node, count: int) -> bool:
    fits = len(tree.nodes) + count <= tree.budget.max_nodes
    node.capped = node.capped if fits else "nodes"
    return fits


def _wording(question: str) -> str:
    return "".join(filter(str.isalnum, question.casefold()))
