"""Answer a question from its sub-questions and their evidence frames, then check the answer against them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from langchain_core.tools import BaseTool, tool
from pydantic import Field

from ltr_agent.growth import Conclusion
from ltr_agent.models.ledger import current_ledger
from ltr_agent.occurrences import likelihood
from ltr_agent.plan import Part, Rule
from ltr_agent.rules import missing, work_out
from ltr_agent.spans import in_order, merge
from ltr_agent.steps.asking import Asking, chosen, softmax, unanswered
from ltr_agent.steps.kit import PAPER_FRAMES, PAPER_SIDE, Kit, Viewed
from ltr_agent.steps.words import as_notes
from ltr_agent.tree import Answer, Finding
from ltr_agent.video.core import spread
from ltr_agent.video.footage import Footage
from ltr_agent.video.frame import Frame

PROMPTS = {
    "aggregate_answers.finding": """\
{% if kind == "locate" %}
"{{ question }}": {{ answer }}
{% else %}
{{ question }}{{ " (" ~ times ~ ")" if times }} {{ answer }}
{% endif %}
{{ "The user says so, which settles it." if pinned }}""",
    "aggregate_answers.more": (
        'If this and the frames are not enough, reply only with up to two lines "need: a simple question".'
    ),
    "aggregate_answers.pick": "The answer has been worked out. Pick the option that says it.\n{{ answer }}",
    "aggregate_answers.conflict": 'The answer "{{ answer }}" conflicts with what is seen. Look again.',
}
FRAMES = 4
QUOTES = 4  # Of each child.
# A parent's frames only back up what its children saw in full, so a host gets them smaller.
HOSTED_SIDE = 336
# The check's log odds below which an answer is worked out again.
CONFLICT = -1.0
# The share of a direct look in the mix with the tree's conclusion.
DIRECT_SHARE = 0.4
_NEED = re.compile(r"^\W*need:\W*(\w.*)$", re.IGNORECASE | re.MULTILINE)


class Gathered(Viewed):
    findings: list[Finding] = Field(description="The sub-questions, each with its answer and evidence.")
    rule: Rule | None = Field(None, description="Work the answer out from the times of the located findings.")
    may_add: bool = Field(False, description="If evidence is lacking, `more` may hold further sub-questions.")


def create(kit: Kit) -> BaseTool:
    @tool(args_schema=Gathered)
    def aggregate_answers(**arguments: Any) -> dict[str, Any]:
        """Answer a question about a video from its answered sub-questions, and check it against their frames."""
        given = Gathered(**arguments)
        footage = kit.eye(given.strategy).footage(given.video, given.start, given.end)
        answer = Parent(kit, footage, given).conclude()
        if answer.status == "done":
            quotes = (quote for finding in given.findings if not finding.direct for quote in finding.quotes)
            answer.quotes = sorted({*answer.quotes, *quotes}, key=lambda quote: (quote.start, quote.text))
        return answer.model_dump()

    return aggregate_answers


@dataclass
class Parent:
    kit: Kit
    footage: Footage
    given: Gathered

    @cached_property
    def options(self) -> list[str]:
        return self.given.options or []

    @cached_property
    def parts(self) -> list[Finding]:
        return [finding for finding in self.given.findings if not finding.direct]

    @cached_property
    def looks(self) -> list[Finding]:
        return [part for part in self.parts if part.kind != "locate" and part.status == "done"]

    @cached_property
    def reads(self) -> bool:
        """Whether it works from its children's words alone, with no frames."""
        if self.given.strategy == "paper":
            return False
        worded = [bool(part.quotes and not part.frames) for part in self.looks or self.parts]
        unseen = self.kit.blind(self.given.strategy) or not self.footage.video.has_picture
        return unseen or (any(worded) and (self.kit.small or all(worded)))

    def _asking(self, frames: Sequence[Frame], notes: list[str]) -> Asking:
        return Asking(self.kit.using(self.kit.reader) if self.reads else self.kit, self.given.question, frames, notes)

    def conclude(self) -> Answer:
        direct = next((each for each in self.given.findings if each.direct and each.status == "done"), None)
        if direct and direct.pinned:
            return _answer_of(direct)
        absent = [part for part in self.parts if part.presumed and part.status == "not_found"]
        if absent and not any(part.pinned for part in self.looks):
            return missing(absent)
        answer = self._ruled() if self.given.rule else self._reasoned()
        if answer.status == "done" and answer.confidence and not any(part.pinned for part in self.looks):
            # A look at the wrong seconds can be sure of itself.
            anchors = (part.confidence or 1 for part in self.parts if part.presumed)
            answer.confidence = min([answer.confidence, *anchors])
        if not direct or answer.status == "not_found" or isinstance(answer, Conclusion):
            return answer
        if answer.status != "done":
            return _answer_of(direct)
        # A direct look cannot tell when something was said.
        if any(part.pinned or part.quotes for part in self.parts) or not len(answer.scores) == len(direct.scores) > 0:
            return answer
        return self._mixed(answer, direct, DIRECT_SHARE)

    def _ruled(self) -> Answer:
        located = [part for part in self.parts if part.kind == "locate" and not part.presumed]
        if failed := [part for part in self.parts if part.kind == "locate" and part.status == "unanswered"]:
            # Nothing was ruled out, so a count of none or a "no" would be made up.
            return unanswered(failed[0].answer) if failed[0].answer else self._reasoned()
        answer = work_out(self.given.rule, located, self.options) if self.given.rule else None
        if answer is None:
            return self._reasoned()
        if answer.status == "done" and self.options and answer.option is None:
            answer = self._as_option(answer, f"{self.given.rule}: {answer.answer}")
        if answer.status == "done" and not answer.evidence:
            answer.evidence = [self.footage.window.model_copy(update={"note": "examined"})]
        return answer

    def _reasoned(self) -> Answer:
        sought = [part for part in self.parts if part.kind != "locate"] or self.parts
        if sought and all(part.status == "not_found" for part in sought):
            return missing(sought)
        # Parts that a budget left undone give no reason; then one look of the parent's own is the best there is.
        if all(part.status != "done" for part in sought) and (reasons := [p.answer for p in sought if p.answer]):
            return unanswered(reasons[0])

        answered = [part for part in self.parts if part.status == "done"]
        sole, asking = self._sole_look(), self._asking([], [])
        if sole and (sole.scan or sole.pinned or (self.reads and asking.kit.small)):
            answer = _answer_of(sole)
        elif sole and asking.kit.small:
            # A small model only loses the answer by saying it again.
            asking = replace(
                asking, question=sole.question, frames=self._frames(), notes=as_notes(self.kit, sole.quotes)
            )
            answer = self._checked(asking, _answer_of(sole))
        else:
            quotes = as_notes(asking.kit, [quote for part in answered for quote in part.quotes[:QUOTES]])
            asking = self._asking(self._frames(), [*quotes, *map(self._note, answered)])
            answer = self._checked(asking, self._asked(asking, self.given.may_add))
        if answer.status != "done":
            return answer
        if self.options and answer.option is None:
            answer = self._as_option(
                answer, answer.answer or "", asking.frames if self.given.strategy == "paper" else []
            )
        shown = [span for part in self.looks or answered for span in part.evidence]
        anchors = [span for part in answered if part.presumed for span in part.evidence]
        answer.evidence = in_order([*merge(shown), *anchors]) or [self.footage.window]
        return answer

    def _sole_look(self) -> Finding | None:
        """The one look that asks the parent's own question, of the right seconds."""
        looks = [part for part in self.parts if part.kind != "locate"]
        sole = self.given.strategy != "paper" and len(looks) == 1 and looks[0].options == self.options
        return looks[0] if sole and looks[0].status == "done" and not looks[0].added else None

    def _as_option(self, answer: Answer, words: str, frames: Sequence[Frame] = ()) -> Answer:
        if not current_ledger().affords(1):
            return answer
        note = self.kit.prompt("aggregate_answers.pick", answer=words)
        return _in_place_of(answer, self._asking(frames, [note]).letter(self.options))

    def _asked(self, asking: Asking, may_add: bool) -> Answer:
        if self.given.strategy == "paper":
            return asking.words("one or two sentences", tokens=64, verify=False)
        if may_add and not asking.kit.small and not any(part.pinned for part in self.parts):
            asking = replace(asking, notes=[*asking.notes, self.kit.prompt("aggregate_answers.more")], escape=_NEED)
        answer = asking.choice(self.options) if self.options else asking.words("one sentence", 64, verify=False)
        if asking.escape and (needs := _NEED.findall(answer.answer or "")):
            return Conclusion(status="unanswered", more=[Part(question=need, added=True) for need in needs[:2]])
        return answer

    def _checked(self, asking: Asking, answer: Answer) -> Answer:
        """A conflict is fed back once. The answer that it overturns is kept."""
        if not (answer.status == "done" and self.kit.settings.check and current_ledger().affords(1)):
            return answer
        odds = asking.check(answer.answer or "")
        if odds is None:
            return unanswered() if answer.confidence is None else answer
        if answer.confidence is None:
            answer.confidence = likelihood(odds)
        if odds > CONFLICT or not current_ledger().affords(1):
            return answer
        conflict = self.kit.prompt("aggregate_answers.conflict", answer=answer.answer)
        again = self._asked(replace(asking, notes=[*asking.notes, conflict]), may_add=False)
        if asking.kit.small and again.scores and answer.scores:
            again = self._mixed(answer, again, 0.5)
        if again.status != "done" or again.answer == answer.answer:
            return answer.model_copy(update={"confidence": min(answer.confidence, 0.5)})
        return again.model_copy(
            update={"overturned": [answer.answer], "confidence": min(again.confidence or 0.5, 0.65)}
        )

    def _mixed(self, answer: Answer, other: Answer, share: float) -> Answer:
        logs = np.log(np.array([answer.scores, other.scores]) + 1e-3)
        mixed = _in_place_of(answer, chosen(self.options, softmax((1 - share) * logs[0] + share * logs[1]), []))
        # Two looks at the same video are not independent witnesses.
        mixed.confidence = min(mixed.confidence or 0, max(answer.confidence or 0, other.confidence or 0))
        if mixed.option != answer.option:
            mixed.evidence, mixed.frames = other.evidence or answer.evidence, other.frames
        return mixed

    def _frames(self) -> list[Frame]:
        if self.given.strategy == "paper":
            return self.footage.uniform(PAPER_FRAMES, PAPER_SIDE)
        if self.reads:
            return []
        side = self.kit.model.frame_side if self.kit.model.scores else HOSTED_SIDE
        times = {time for part in self.looks or self.parts for time in _times_of(part)}
        if not times:
            return self.footage.core([self.given.question], FRAMES, side)
        # A small model has these frames cached as a whole, so leaving some out would cost more.
        return self.footage.at(spread(sorted(times), 2 * FRAMES if self.kit.small else FRAMES), side)

    def _note(self, part: Finding) -> str:
        times = "" if self.kit.small or part.scan else ", ".join(map(str, part.evidence[:4]))
        values = part.model_dump(include={"kind", "question", "answer", "pinned"})
        return self.kit.prompt("aggregate_answers.finding", times=times, **values)


def _times_of(part: Finding) -> list[float]:
    return part.frames or [span.middle for span in part.evidence]


def _answer_of(finding: Finding) -> Answer:
    return Answer(**finding.model_dump(include=set(Answer.model_fields) - {"overturned"}))


def _in_place_of(answer: Answer, picked: Answer) -> Answer:
    """`picked`, resting on the evidence of `answer`."""
    if picked.status != "done":
        return picked
    return answer.model_copy(update=picked.model_dump(include={"answer", "option", "scores", "confidence"}))
