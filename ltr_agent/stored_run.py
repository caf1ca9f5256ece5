"""A run as it stands, for reading. It needs no LangGraph and, but for boxes, no model and no video."""

from typing import TYPE_CHECKING, Any

from ltr_agent.errors import InputError
from ltr_agent.evidence import KeyObject, Quote
from ltr_agent.plan import Part, Plan
from ltr_agent.spans import Span
from ltr_agent.store.record import Record
from ltr_agent.tree import ROOT, Node, Task, Tree, due
from ltr_agent.usage import Usage

if TYPE_CHECKING:
    from ltr_agent.exemplars import Exemplar
    from ltr_agent.video.detector import Box, Detector


class StoredRun:
    """`status` is done, not_found, unanswered or capped once finished; else paused, running or failed."""

    def __init__(self, record: Record) -> None:
        self.record = record

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def status(self) -> str:
        return self.record.status

    @property
    def finished(self) -> bool:
        return self.record.finished

    @property
    def error(self) -> str | None:
        return self.record.error

    @property
    def tree(self) -> Tree:
        return self.record.tree

    @property
    def question(self) -> str:
        return self.tree.root.question

    @property
    def answer(self) -> str | None:
        return self.tree.root.answer if self.finished else None

    @property
    def option(self) -> int | None:
        return self.tree.root.option if self.finished else None

    @property
    def confidence(self) -> float | None:
        return self.tree.root.confidence if self.finished else None

    @property
    def evidence(self) -> list[Span]:
        return self.tree.root.evidence if self.finished else []

    @property
    def quotes(self) -> list[Quote]:
        return self.tree.root.quotes if self.finished else []

    @property
    def nodes(self) -> list[Node]:
        """Parents before their children."""
        return self.tree.walk()

    @property
    def due(self) -> list[Task]:
        """What the next step will do."""
        return [] if self.finished else due(self.tree)

    @property
    def usage(self) -> Usage:
        """This run's own work. `seconds` is wall time."""
        return self.tree.usage.model_copy(update={"seconds": round(self.record.seconds, 3)})

    def boxes(self, node_id: str = ROOT, time: float | None = None) -> list["Box"]:
        """Where the node's key objects are in their frames, or in the one at `time`.

        This needs the video, and runs the detector of the settings. What that cannot name gets no box.
        """
        objects = [
            KeyObject(name=each.name, frames=[frame for frame in each.frames if time in (None, frame)])
            for each in self.tree.node(str(node_id)).objects
        ]
        if not objects:
            return []
        from ltr_agent.viewer.pictures import video_of

        return self._detector().boxes(video_of(self.tree), objects)

    def _detector(self) -> "Detector":
        from ltr_agent.settings import Settings
        from ltr_agent.video.detector import Detector

        return Detector(Settings().detector)

    def to_dict(self) -> dict[str, Any]:
        """The run as `--json` prints it. Prompts and replies are left to the export."""
        inner = {"calls", "stamps", "reading", "exemplars"}
        return {
            "id": self.id,
            "status": self.status,
            "question": self.question,
            "answer": self.answer,
            "option": self.option,
            "confidence": self.confidence,
            "evidence": [span.model_dump() for span in self.evidence],
            "quotes": [quote.model_dump() for quote in self.quotes],
            "error": self.error,
            "notice": self.tree.notice,
            "video": self.tree.video,
            "subtitles": self.tree.subtitles,
            "strategy": self.tree.strategy,
            "model": self.record.model.name,
            "planner": self.record.planner.name,
            "origin": self.record.origin,
            "nodes": [node.model_dump(exclude=inner) | {"usage": node.usage.model_dump()} for node in self.nodes],
            "usage": self.usage.model_dump(),
        }

    def __repr__(self) -> str:
        return f"Run(id={self.id!r}, status={self.status!r}, answer={self.answer or self.error!r})"

    def _repr_html_(self) -> str:
        from ltr_agent.viewer.export import notebook_html

        return notebook_html(self.record)

    def save_exemplar(self, node_id: str = ROOT) -> list["Exemplar"]:
        """Keep how the node, and each planned node below it, is split, so that like questions are planned that way.

        Answers and spans belong to this video, and are not kept.
        """
        from ltr_agent.exemplars import ExemplarBank
        from ltr_agent.notation import write
        from ltr_agent.repair import plan_from

        tree, top = self.tree, self.tree.node(node_id)
        if top.kind == "locate":
            raise InputError(f"Node {top.id} only locates, so it has no plan. Save its parent, {top.parent}.")
        if top.kind == "reason" and not tree.children(top):
            raise InputError(f"Node {top.id} is not planned yet, so there is no plan to save.")
        split = [node for node in tree.walk(top) if node is top or (node.planned and tree.children(node))]
        # Read as a planner's reply would be, which drops times that the question does not state.
        plans = [plan_from(write(_plan(tree, node), node.options), node.question, node.options) for node in split]
        return [ExemplarBank().save(node.question, node.options, plan) for node, plan in zip(split, plans, strict=True)]


def _plan(tree: Tree, node: Node) -> Plan:
    children = tree.children(node)
    places = {child.number: place for place, child in enumerate(children, 1)}  # A removal leaves a gap.
    parts = [Part.model_validate(child.model_dump()) for child in children]
    for part in parts:
        for anchor in part.scope.anchors:
            anchor.sibling = places[anchor.sibling]
    return Plan(parts=parts, rule=node.rule)
