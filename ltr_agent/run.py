"""One question's reasoning: step it, correct it, fork it."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, get_args

from pydantic import BaseModel

from ltr_agent.compare import Row, compare
from ltr_agent.edits import Edit, edited, forked, new_part
from ltr_agent.errors import InputError
from ltr_agent.models.caller import Model
from ltr_agent.seed import budget, check_video
from ltr_agent.spans import Span, parse_span
from ltr_agent.store.record import Record
from ltr_agent.stored_run import StoredRun
from ltr_agent.times import parse_time
from ltr_agent.tree import Step, Task, Tree
from ltr_agent.video.download import local_path
from ltr_agent.video.reader import open_video

if TYPE_CHECKING:
    from ltr_agent.reasoner import Reasoner
    from ltr_agent.video.detector import Detector

SpanLike = Span | Sequence[float | str] | str


class Run(StoredRun):
    """A run with the models to go on with it. `step` and `finish` advance it; every change makes a new run."""

    def __init__(self, reasoner: "Reasoner", record: Record, schema: type[BaseModel] | None = None) -> None:
        super().__init__(record)
        self.reasoner, self._schema = reasoner, schema

    @property
    def items(self) -> list[Any]:
        """The findings in the schema given to `ask`; plain dicts for a loaded run."""
        found = self.tree.root.items
        return [self._schema.model_validate(item) for item in found] if self._schema else found

    def step(self) -> Self:
        """Do the tasks that are due now, and pause."""
        return self._advance(lambda done: True)

    def finish(
        self,
        break_on: Collection[str] | str = (),
        break_below: float | None = None,
        watch: Callable[["Run"], None] | None = None,
    ) -> Self:
        """Go on to the end; or pause before a tool named in `break_on`, or after a confidence under `break_below`.

        At least one step is taken, so calling again goes on from a break. `watch` is called after each step.
        """
        tools = {break_on} if isinstance(break_on, str) else set(break_on)
        if unknown := sorted(tools - set(get_args(Step))):
            raise InputError(f"There is no tool {unknown[0]!r}. Choose from: {', '.join(get_args(Step))}.")
        if break_below is not None and not 0 <= break_below <= 1:
            raise InputError(f"A confidence runs from 0 to 1, so there is no breaking below {break_below}.")

        def pauses(done: list[Task]) -> bool:
            if watch:
                watch(self)
            answered = [self.tree.nodes[task.node] for task in done if task.window]
            # A model that states no confidence is not in doubt; one with no usable reply is.
            sure = [0 if node.status == "unanswered" else node.confidence for node in answered]
            doubtful = any(each < (break_below or 0) for each in sure if each is not None)
            return doubtful or (bool(tools) and any(task.step in tools for task in self.due))

        return self._advance(pauses)

    def edit(
        self,
        node_id: str,
        answer: str | None = None,
        question: str | None = None,
        span: SpanLike | Sequence[SpanLike] | None = None,
        *,
        finish: bool | None = None,
    ) -> "Run":
        """A new run with the node changed; this one stays. Only what depends on the node is worked out again.

        `span` is (start, end) or "0:10-0:15"; a locate node also takes a list of them, [] for "not there".
        Unless `finish` says otherwise, the new run is finished if this one is, and paused if not.
        """
        if not isinstance(answer, str | None) or not isinstance(question, str | None):
            raise InputError("An answer or a question must be text.")
        spans = None if span is None else _spans(span)
        return self.apply(Edit(node=str(node_id), answer=answer, question=question, spans=spans), finish=finish)

    def add(
        self,
        parent_id: str,
        question: str,
        kind: str = "look",
        span: SpanLike | None = None,
        scope: str | None = None,
        *,
        finish: bool | None = None,
    ) -> "Run":
        """A new run in which the node has one more sub-question: a look, a scan, a locate or a reason.

        It looks within `span`, or within a `scope` such as "after #1", where 1 ends a locate sibling's id.
        """
        part = new_part(question, kind, None if span is None else parse_span(span), scope)
        return self.apply(Edit(node=str(parent_id), add=part), finish=finish)

    def remove(self, node_id: str, *, finish: bool | None = None) -> "Run":
        """A new run without the node. Siblings that were scoped by it look at their parent's whole scope."""
        return self.apply(Edit(node=str(node_id), remove=True), finish=finish)

    def apply(self, edit: Edit, *, finish: bool | None = None) -> "Run":
        return self._branch(self.reasoner.matching(self.record), edited(self.tree, edit), finish)

    def fork(
        self,
        planner: Model | None = None,
        model: Model | None = None,
        *,
        video: str | Path | None = None,
        finish: bool | None = True,
    ) -> "Run":
        """A new run with another planner or model, under today's budgets. `video` is the file's new path or URL."""
        reasoner = self.reasoner.matching(self.record, model, planner)
        tree = forked(self.tree, budget(reasoner.settings))
        if video is not None:
            tree.video = str(open_video(local_path(video), reasoner.settings.decoder).path)
        return self._branch(reasoner, tree, finish)

    def compare(self, other: StoredRun) -> list[Row]:
        """This run's nodes beside the other's, with what differs."""
        return compare(self.tree, other.tree)

    def _detector(self) -> "Detector":
        from ltr_agent.video.detector import Detector

        return Detector(self.reasoner.settings.detector, self.reasoner.steps.kit.index.encoder)

    def _branch(self, reasoner: "Reasoner", tree: Tree, finish: bool | None) -> "Run":
        check_video(tree, self.reasoner.settings.decoder, self.id)
        run = Run(reasoner, reasoner.record(tree, origin=self.id, owner=self.record.owner), self._schema)
        return run.finish() if (self.finished if finish is None else finish) else run

    def _advance(self, pauses: Callable[[list[Task]], bool]) -> Self:
        if self.finished:
            return self
        from ltr_agent.advancing import advance

        self.reasoner = self.reasoner.matching(self.record)
        with self.reasoner.store.working_on(self.id) as self.record:
            if not self.finished:
                check_video(self.tree, self.reasoner.settings.decoder, self.id)
                advance(self.reasoner.graph, self.reasoner.store, self.record, pauses)
        return self


def _spans(given: Any) -> list[Span]:
    if not isinstance(given, Span | Sequence) or (isinstance(given, list | tuple) and None in given):
        raise InputError(f"{given!r} is not a span. Give its start and end, as (10, 15).")
    if isinstance(given, Span | str) or (given and _is_time(given[0])):
        return [parse_span(given)]
    return [span for each in given for span in _spans(each)]


def _is_time(value: object) -> bool:
    try:
        parse_time(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return isinstance(value, int | float)
    return True
