"""A plan: the parts that a question splits into, and where in the video each one looks."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from ltr_agent.evidence import Sense
from ltr_agent.spans import Span, in_order
from ltr_agent.times import clock

Kind = Literal["locate", "look", "reason"]
Strategy = Literal["tree", "paper", "direct", "text"]
UNIFORM = ("paper", "direct")  # These look at frames from all over, and use no words.
Rule = Literal[
    "first", "last", "order", "precedes", "longest", "shortest", "duration", "when",
    "count", "most", "absent", "present",
]  # fmt: skip
# These rules take it for granted that what they compare is there.
PRESUMING = {"first", "last", "order", "precedes", "longest", "shortest", "duration", "when"}

MOMENT = 1.0  # "At 1:45" means this many seconds to each side.
SHORTEST = 0.2  # A scope shorter than this holds nothing to see.


class Anchor(BaseModel):
    """What an earlier sibling located. `sibling` counts from 1.

    `occurrence` counts from 1, or back from -1 for the last; None takes the best match.
    """

    sibling: int
    occurrence: int | None = None

    def pick(self, spans: Sequence[Span]) -> Span | None:
        if self.occurrence is None:
            return max(spans, key=lambda span: span.score, default=None)
        if not 0 < abs(self.occurrence) <= len(spans):
            return None
        return in_order(spans)[self.occurrence - (self.occurrence > 0)]

    def __str__(self) -> str:
        names = {None: "", 1: "first ", -1: "last "}
        return f"{names.get(self.occurrence, f'occurrence {self.occurrence} of ')}#{self.sibling}"


class Scope(BaseModel):
    """`between` has two anchors; `before`, `after` and `during` have one.

    `stated` has times: `start == end` is a moment, None leaves that side open, and a negative time
    counts back from the end.
    """

    relation: Literal["whole", "stated", "before", "after", "during", "between"] = "whole"
    anchors: list[Anchor] = []
    start: float | None = None
    end: float | None = None

    def resolve(self, parent: Span, whole: Span, located: Mapping[int, Sequence[Span]]) -> Span | None:
        """The seconds meant, or None if an anchor was not located. The span may be empty."""
        picked = [span for anchor in self.anchors if (span := anchor.pick(located.get(anchor.sibling, ())))]
        if len(picked) < len(self.anchors):
            return None
        start, end = parent.start, parent.end
        match self.relation:
            case "stated":
                start, end = (
                    edge if time is None else time + whole.end * (time < 0)
                    for time, edge in ((self.start, whole.start), (self.end, whole.end))
                )
                if start == end:
                    start, end = start - MOMENT, end + MOMENT
            case "before":
                end = picked[0].start
            case "after":
                start = picked[0].end
            case "during":
                start, end = picked[0].start, picked[0].end
            case "between":
                earlier, later = in_order(picked)
                start, end = earlier.end, later.start
        start = min(max(start, whole.start), whole.end)
        return Span(start=start, end=min(max(start, end), whole.end))

    def __str__(self) -> str:
        if self.relation != "stated":
            return f"{self.relation} {' and '.join(map(str, self.anchors))}" if self.anchors else ""
        start, end = (
            name if time is None else "-" * (time < 0) + clock(abs(time))
            for time, name in ((self.start, "start"), (self.end, "end"))
        )
        return f"at {start}" if start == end else f"from {start} to {end}"


class Part(BaseModel):
    """One sub-question. For `locate`, `question` describes the thing to find."""

    kind: Kind = "look"
    question: str
    scope: Scope = Scope()
    options: list[str] = []
    scan: bool = False  # A look that goes through its whole scope and lists timed findings.
    sense: Sense | None = None  # Where to search. None: its own words say.
    stands_for: int | None = None  # The parent's option that this part looks for.
    added: bool = False  # Added after planning, as a side question: its answer is not the parent's.
    direct: bool = False  # The parent's own question, asked outright, to weigh the other parts against.


class Plan(BaseModel):
    """With a `rule`, code works out the answer from the located spans. No parts: the question is perceptual."""

    parts: list[Part] = []
    rule: Rule | None = None
