"""The prompt that the perceptual check and the split share, so that the split reads nothing new."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field

from ltr_agent.errors import InputError
from ltr_agent.evidence import VISUAL
from ltr_agent.exemplars import Exemplar
from ltr_agent.exemplars.files import key_of
from ltr_agent.models.request import Request
from ltr_agent.notation import opener_of
from ltr_agent.plan import Strategy
from ltr_agent.steps.kit import PAPER_FRAMES, PAPER_SIDE, Kit
from ltr_agent.video.frame import Frame
from ltr_agent.video.numbering import contact_sheet

RETRIEVED = 3
READ_IN_PROCESS = 2  # A planner in this process reads slowly, so the others only vote.
# Log odds for each unit of an exemplar's likeness above the floor. Chosen on benchmarks/planning_questions.txt.
VOTE_WEIGHT, VOTE_FLOOR = 22.0, 0.2
SHEET_FRAMES, SHEET_SIDE = 6, 512

SYSTEM = """\
You plan how to answer a question about a video. Never answer it. Reply with the plan alone.
If one glance at the video would answer the question, reply: simple
These lines say where the next line applies. Name what is seen, in the question's own words, or a stated time:
after: X
before: X
during: X
between: X; Y
at: TIME
These ask plain questions there:
look: Q
scan: Q (asked of every stretch, for lists and summaries)
reason: Q (needs a plan of its own)
Or end with one line that works out the answer from when things are seen:
count, duration, when or present: X
first, last, order, longest, shortest, most or absent: X; Y (or: each option)
precedes or follows: X; Y
For the cause or purpose of X, reply: why: X
A question about the future needs at least two looks."""
WORDS = """\
X may also be speech or text on screen, and Q may ask for them. Keep the words that show it: \
"she mentions the budget", "an error dialog", "What does he say?".
A fact that is stated (a date, an amount, a reason, who will do what) needs one look: reply simple."""

# An in-process planner is not shown what the options say: it reads every token slowly, and copies them.
QUESTION = """\
{{ question }}{{ " (options)" if options and brief }}
{% if options and not brief %}
Options: {{ options | map("truncate", 120) | join("; ") }}
{% endif %}"""

# The main forms. They never change, so a model reads them once.
FIXED = [
    Exemplar(question=question, options=options.split(), plan=plan)
    for question, options, plan in [
        ("What colour is the tractor?", "", "simple"),
        ("What happens right before the kite lands?", "", "before: the kite lands"),
        ("Which of these is shown last?", "sailing golf", "last: each option"),
        ("How many times does the seal clap?", "", "count: the seal claps"),
        ("What is the monk carrying at 2:10?", "", "at: 2:10\nlook: What is the monk carrying?"),
        ("Which of these is not shown?", "snow rain", "absent: each option"),
        ("What comes between the harvest and the feast?", "", "between: the harvest; the feast"),
        ("Why does the camper fold the tent?", "", "why: the camper folds the tent"),
        ("The scene with a monkey on a wall gives way to what?", "tag judo", "after: a monkey on a wall"),
        ("What leads into the part where a clown bows?", "", "before: a clown bows"),
        ("What is shown after we see a tram but before the clip of a lake?", "", "between: a tram; a lake"),
        ("Where is the pony while the vet unpacks?", "", "during: the vet unpacks\nlook: Where is the pony?"),
        ("Who is on deck during the storm?", "", "during: the storm\nlook: Who is on deck?"),
        ("Does he bow after he sings?", "", "follows: he bows; he sings"),
        ("Does she knock before she enters?", "", "precedes: she knocks; she enters"),
        ("Which of these is shown first?", "polo chess", "first: each option"),
        ("Which fruit did the person peel?", "orange pear", "simple"),
        ("What comes next after polishing boots?", "sweeping marching", "after: polishing boots"),
    ]
]


class Asked(BaseModel):
    question: str = Field(description="A question about a video.")
    options: list[str] | None = Field(None, description="The answers to choose from, if any.")


class Shown(Asked):
    video: str | None = Field(None, description="The video's path. A planner that sees is shown frames of it.")
    start: float | None = Field(None, description="The first second to consider.")
    end: float | None = Field(None, description="The last second to consider.")
    subtitles: str | None = Field(None, description="A subtitle file to use in place of the video's own speech.")
    strategy: Strategy = Field("tree", description='"paper" plans self-contained questions with no scopes.')
    exemplars: list[Exemplar] | None = Field(None, description="Nearest first. Left out, they are retrieved.")


def retrieve(kit: Kit, question: str, options: Sequence[str] | None) -> list[Exemplar]:
    return kit.exemplars.nearest(_one_line(question), options or (), RETRIEVED)


@dataclass
class Planning:
    """One question on its way to the planner."""

    kit: Kit
    shown: Shown

    @property
    def options(self) -> list[str]:
        return self.shown.options or []

    @cached_property
    def exemplars(self) -> list[Exemplar]:
        given = self.shown.exemplars
        return retrieve(self.kit, self.shown.question, self.options) if given is None else given

    @property
    def known(self) -> str | None:
        """The user's own plan for this very question."""
        key = key_of(self.shown.question, self.options)
        return next((each.plan for each in self.exemplars if each.own and each.key == key), None)

    @property
    def examples(self) -> list[Exemplar]:
        read = self.exemplars[:READ_IN_PROCESS] if self.kit.planner.scores else self.exemplars
        return [*FIXED, *reversed(read)]

    def request(self, **reply: Any) -> Request:
        return Request(
            system=self._system(),
            examples=[(self._turn(each.question, each.options), each.plan) for each in self.examples],
            text=self._turn(self.shown.question, self.options),
            frames=self._frames(),
            bias=self._votes() if self.kit.planner.scores else (),
            **reply,
        )

    def _system(self) -> str:
        """A planner in this process has read its opening once and for all, and goes by the exemplars anyway."""
        system = self.kit.prompt("split_question.system")
        if self.kit.planner.scores or self.kit.exemplars.sense(self.shown.question) in VISUAL:
            return system
        return f"{system}\n{self.kit.prompt('planning.words')}"

    def _votes(self) -> tuple[tuple[str, float], ...]:
        """A small planner leans to "simple" whatever it is shown, so each exemplar also votes for its first word."""
        rising = sorted(self.exemplars, key=lambda each: each.likeness)
        votes = {opener_of(each.plan): VOTE_WEIGHT * (each.likeness - VOTE_FLOOR) for each in rising}
        return tuple((word, vote) for word, vote in votes.items() if vote > 0)

    def _turn(self, question: str, options: Sequence[str]) -> str:
        options = [" ".join(option.split()) for option in options]
        return self.kit.prompt(
            "split_question", question=_one_line(question), options=options, brief=self.kit.planner.scores
        )

    def _frames(self) -> list[Frame]:
        if not self.shown.video or self.shown.strategy == "text" or not self.kit.planner.sees:
            return []
        footage = self.kit.footage(self.shown.video, self.shown.start, self.shown.end)
        if not footage.video.has_picture:
            return []
        if self.shown.strategy == "paper":
            return footage.uniform(PAPER_FRAMES, PAPER_SIDE)
        return [contact_sheet(footage.uniform(SHEET_FRAMES, SHEET_SIDE // 2), SHEET_SIDE, first=None)]


def _one_line(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty.")
    return " ".join(question.split())
