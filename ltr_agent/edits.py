"""A user's corrections. Each gives a new tree, in which only what depends on the change is due. Pure."""

import re
import string
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from ltr_agent.errors import InputError
from ltr_agent.growth import add_children, mark_presumed, prune
from ltr_agent.plan import Part, Scope
from ltr_agent.scopes import read_scope
from ltr_agent.seed import checked_text
from ltr_agent.spans import Span, in_order, parse_span
from ltr_agent.tree import PLANNING, Answer, Budget, Node, Tree
from ltr_agent.usage import Usage

NOTHING = {"none", "no", "never", "not found", "nowhere"}
ANCHORS = {"whole": 0, "stated": 0, "before": 1, "after": 1, "during": 1, "between": 2}  # By a scope's relation.
KINDS = {"look": "look", "scan": "look", "locate": "locate", "find": "locate", "reason": "reason"}
_ONLY_TIMES = re.compile(r"(?:[\d\s:.,s\u2013-]|to)+")


class Edit(BaseModel):
    """`spans` are what a locate node found ([] for nothing), or the one stretch where another node looks.

    `add` gives the node a sub-question; `remove` takes the node itself away.
    """

    model_config = ConfigDict(extra="forbid")

    node: str
    answer: str | None = None
    question: str | None = None
    spans: list[Span] | None = None
    add: Part | None = None
    remove: bool = False


def new_part(question: str, kind: str = "look", span: Span | None = None, scope: str | None = None) -> Part:
    """A sub-question as a user words it. `scope` is in the plan notation."""
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. Choose from: {', '.join(KINDS)}.")
    if span and scope:
        raise InputError("Give the sub-question a span or a scope, not both.")
    where = Scope(relation="stated", start=span.start, end=span.end) if span else read_scope(scope or "")
    if scope and where == Scope():
        raise InputError(f"{scope!r} is not a scope. Write it as 'after #1', 'between #1 and #2' or 'before 1:30'.")
    fields = {"kind": KINDS[kind], "question": checked_text(question, "question"), "scan": kind == "scan"}
    return Part.model_validate(fields | {"scope": where})


def forked(tree: Tree, budget: Budget) -> Tree:
    """A copy under `budget`, in which the work that a budget cut short is due again."""
    tree = _restarted(tree)
    tree.budget = budget
    for node in tree.nodes.values():
        if node.capped:
            node.stamps, node.capped = {}, None
    return tree


def edited(tree: Tree, edit: Edit) -> Tree:
    """The tree after `edit`. The given one is not changed."""
    if edit == Edit(node=edit.node):
        raise InputError("The edit changes nothing. Give an answer, a question or a span.")
    if edit.remove and edit != Edit(node=edit.node, remove=True):
        raise InputError("A node cannot be both changed and removed.")
    tree = _restarted(tree)
    node = tree.node(edit.node)
    if above := next((each for each in tree.walk() if each.pinned and node.id.startswith(f"{each.id}.")), None):
        raise InputError(
            f"Node {above.id} has an answer that you gave, so a change below it would do nothing. "
            "To unpin it, give it its own question again."
        )
    if edit.question is not None:
        _reword(tree, node, checked_text(edit.question, "question"))
    if edit.spans is not None:
        _move(tree, node, edit.spans)
    if edit.add:
        _add(tree, node, edit.add)
    if edit.answer is not None:
        _answer(tree, node, checked_text(edit.answer, "answer"))
    if edit.remove:
        _remove(tree, node)
    return tree


def option_named(text: str, options: Sequence[str]) -> int | None:
    """The option that `text` is, whatever its case and punctuation; else the one that its letter names."""
    if text in options:
        return options.index(text)
    letters = string.ascii_lowercase[: len(options)]
    for names in (options, letters, map("{} {}".format, letters, options)):
        for index, name in enumerate(names):
            if _words(name) == _words(text):
                return index
    return None


def _restarted(tree: Tree) -> Tree:
    """A copy for a new run, whose usage counts only new work."""
    return tree.model_copy(update={"usage": Usage()}, deep=True)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold()) or [text]


def _reopen(node: Node) -> None:
    """Drop the answer and its stamp together: a stamp left behind could vouch for an answer that is gone."""
    node.record(Answer())
    node.stamps = {step: stamp for step, stamp in node.stamps.items() if step in PLANNING}
    node.pinned, node.capped = False, None


def _pin(node: Node, answer: Answer) -> None:
    _reopen(node)
    node.record(answer)
    node.pinned, node.confidence = True, 1.0


def _reword(tree: Tree, node: Node, question: str) -> None:
    if question == node.question and not node.pinned:
        return
    _reopen(node)
    if question != node.question and node.planned:
        prune(tree, node)
        node.stamps, node.kind, node.perceptual, node.rule = {}, "reason", None, None
    for child in tree.children(node):
        if child.direct:
            _reword(tree, child, question)
    node.sense = node.sense if question == node.question else None
    node.question = question


def _answer(tree: Tree, node: Node, text: str) -> None:
    if node.kind == "locate" and text.casefold().strip(" .") in NOTHING:
        _move(tree, node, [])
    elif node.kind == "locate" and _ONLY_TIMES.fullmatch(text):
        _move(tree, node, [parse_span(piece) for piece in text.split(",")])
    elif node.kind == "locate" and not node.evidence:
        raise InputError(f"Node {node.id} locates and has no span. Answer it with one, as 0:10-0:15, or with 'none'.")
    else:
        evidence = node.evidence or [node.window or tree.window]
        answer = Answer(status="done", answer=text, evidence=evidence, frames=node.frames)
        if (option := option_named(text, node.options)) is not None:
            answer.answer, answer.option = node.options[option], option
            answer.scores = [float(index == option) for index in range(len(node.options))]
        _pin(node, answer)


def _within(tree: Tree, span: Span) -> Span:
    inside = Span(start=max(span.start, tree.window.start), end=min(span.end, tree.window.end))
    if not inside.length > 0:
        raise InputError(f"The span from {span.start:g} to {span.end:g} seconds is not within the run's {tree.window}.")
    return inside


def _move(tree: Tree, node: Node, spans: Sequence[Span]) -> None:
    inside = [_within(tree, span) for span in in_order(spans)]
    if node.kind == "locate":
        text = ", ".join(map(str, inside)) or f'Not found: "{node.question}".'
        _pin(node, Answer(status="done" if inside else "not_found", answer=text, evidence=inside))
    elif len(inside) != 1:
        raise InputError(f"Node {node.id} looks at one stretch of the video, so give it exactly one span.")
    else:
        _reopen(node)
        node.scope, node.window = Scope(relation="stated", start=inside[0].start, end=inside[0].end), inside[0]
        if node.parent:
            mark_presumed(tree, tree.nodes[node.parent])


def _add(tree: Tree, node: Node, part: Part) -> None:
    if node.kind == "locate":
        raise InputError(f"Node {node.id} only locates. Add the sub-question to its parent, {node.parent}.")
    if node.planned and "split_question" not in node.stamps and not node.perceptual:
        raise InputError(f"Node {node.id} is not planned yet. Step until it is, then add the sub-question.")
    scope, located = part.scope, {child.number for child in tree.children(node) if child.kind == "locate"}
    if len(scope.anchors) != ANCHORS[scope.relation] or any(each.sibling not in located for each in scope.anchors):
        named = ", ".join(f"#{number}" for number in sorted(located)) or "none"
        raise InputError(f"The scope must name a locate node under node {node.id}, or two for 'between': {named}.")
    if scope.start is not None and scope.end is not None and 0 <= scope.start < scope.end:
        _within(tree, Span(start=scope.start, end=scope.end))
    _reopen(node)
    # A rule would pass over any finding but spans, and over the spans that become an anchor.
    anchored = all(tree.nodes[f"{node.id}.{anchor.sibling}"].presumed for anchor in scope.anchors)
    node.kind, node.rule = "reason", node.rule if part.kind == "locate" and anchored else None
    question = checked_text(part.question, "question")
    add_children(tree, node, [part.model_copy(update={"question": question, "added": True})])


def _remove(tree: Tree, node: Node) -> None:
    if node.parent is None:
        raise InputError("The root cannot be removed.")
    parent = tree.nodes[node.parent]
    prune(tree, node)
    del tree.nodes[node.id]
    siblings = tree.children(parent)
    for sibling in siblings:
        if any(anchor.sibling == node.number for anchor in sibling.scope.anchors):
            sibling.scope = Scope()
    mark_presumed(tree, parent)
    if not siblings:
        parent.kind, parent.rule = "look", None
        if not parent.pinned:
            _reopen(parent)
