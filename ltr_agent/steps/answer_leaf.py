"""Answer a perceptual question from a few frames of its scope, and its words."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from langchain_core.tools import BaseTool, tool
from pydantic import Field

from ltr_agent.evidence import VISUAL, Sense
from ltr_agent.models.ledger import current_ledger
from ltr_agent.notation import WHAT_HAPPENS
from ltr_agent.passages import asks_for_picture, asks_for_speech
from ltr_agent.plan import UNIFORM
from ltr_agent.spans import Span
from ltr_agent.steps import describing, key_objects, reading, scanning, sifting, word_scanning
from ltr_agent.steps.asking import Asking, chosen, softmax, unanswered
from ltr_agent.steps.describing import Described
from ltr_agent.steps.kit import PAPER_FRAMES, PAPER_SIDE, Kit, Viewed
from ltr_agent.steps.reading import room
from ltr_agent.steps.scoring import SHOT_CAPTION, SHOT_INDEX, captioning
from ltr_agent.steps.words import MATCH, STRONG, Near, Words, as_notes, gather
from ltr_agent.tree import Answer
from ltr_agent.video.footage import Footage
from ltr_agent.video.frame import Frame
from ltr_agent.video.matching import pooled

PROMPTS = (
    scanning.PROMPTS
    | sifting.PROMPTS
    | {"answer_leaf.speech": "If only what is said in the video could answer this, reply only: need: speech"}
)
_NEEDS_SPEECH = re.compile(r"^\W*need:\W*speech", re.IGNORECASE | re.MULTILINE)
DIRECT_FRAMES = 16
FRAMES, NEAR_FRAMES, WORDED_FRAMES = 6, 3, 2
GUESS = 0.25  # The confidence of an option that the picture suggests, where it should have been heard.
FULL_SIDE = 2048  # For small print. Hosts scale anything larger down.
# "After X" means the moments next to X: this long, or up to a cut if one comes after SHORTEST_NEAR.
NEAR_SECONDS, SHORTEST_NEAR = 4.0, 2.0
# A lull is skipped, up to this many seconds, if the question matches what follows better by these log odds.
LONGEST_LULL, STANDS_OUT = 120.0, 2.0


class Look(Viewed):
    near: Near = Field(None, description="Look only at the moments next to this edge.")
    sense: Sense | None = Field(None, description="Where the answer lies. By default, the question says.")
    scan: bool = Field(False, description="Ask it of every stretch, and list the findings with their times.")
    item_schema: dict[str, Any] | None = Field(None, description="The JSON Schema of one finding of a scan.")


def create(kit: Kit) -> BaseTool:
    @tool(args_schema=Look)
    def answer_leaf(**arguments: Any) -> dict[str, Any]:
        """Answer a simple question about what is seen, said or written in a stretch of a video, with its times."""
        look = Look(**arguments)
        footage = kit.eye(look.strategy).footage(look.video, look.start, look.end, look.subtitles)
        if look.strategy in UNIFORM:
            return _uniformly(kit, footage, look).model_dump()
        sense = kit.sense(footage, look.question, look.sense)
        if sense == "said" and footage.video.has_picture and not (look.sense or asks_for_speech(look.question)):
            sense = "told"  # Slides, too, can say what a lecture is about.
        return Leaf(kit, footage, look, sense).answer().model_dump()

    return answer_leaf


def _uniformly(kit: Kit, footage: Footage, look: Look) -> Answer:
    """One call on frames from all over: the baseline, and the LTR paper's leaf."""
    count, side = (PAPER_FRAMES, PAPER_SIDE) if look.strategy == "paper" else (DIRECT_FRAMES, kit.model.frame_side)
    asking = Asking(kit, look.question, footage.uniform(count, side))
    answer = asking.letter(look.options) if look.options else asking.words(verify=False)
    answer.evidence = [footage.window] if answer.status == "done" else []
    return answer


@dataclass
class Leaf:
    kit: Kit
    footage: Footage
    look: Look
    sense: Sense

    @cached_property
    def options(self) -> list[str]:
        return self.look.options or []

    @cached_property
    def words(self) -> Words:
        return gather(self.kit, self.footage, self.look.question, self.sense, self.look.original)

    def answer(self) -> Answer:
        kit, look, words = self.kit, self.look, self.words
        if not self.footage.video.has_picture and self._needs_picture():
            return unanswered(f"{self.footage.video.path.name!r} has no picture, and its words do not say.")
        if look.scan and words.quotes and self.sense not in VISUAL:
            return word_scanning.scan(words, look.item_schema)
        # A capable model can tell for itself whether the words hold the answer.
        capable = self.sense == "said" and words.quotes and not kit.using(kit.reader).small
        worded, pictured = capable or words.bear_on(self.options, self.sense), self.footage.video.has_picture
        if self.sense == "said" and not worded and not (self.options and pictured):
            return reading.nothing(words)
        if look.scan:
            return scanning.scan(kit, self.footage, look.question, look.item_schema, words.quotes, look.strategy)
        if worded and (kit.small or kit.blind(look.strategy) or not pictured):
            return reading.answer(words, self.options, look.near)
        answer = self._looked(_next_to(self.footage, look) if look.near else self.footage)
        if answer.status == "unanswered" and _NEEDS_SPEECH.search(answer.answer or ""):
            return replace(self, sense="said").answer()
        if self.sense == "said" and not worded:
            answer.confidence = min(answer.confidence or 0, GUESS)
        return answer

    def _needs_picture(self) -> bool:
        question, words = self.look.question, self.words
        if self.kit.exemplars.sense(question) not in VISUAL:
            return False
        return asks_for_picture(question) or not (words.general or words.best >= MATCH)

    def _looked(self, footage: Footage) -> Answer:
        kit, look, options = self.kit, self.look, self.options
        phrases, count = [look.question, *options], NEAR_FRAMES if look.near else FRAMES
        described, frames, notes = None, [], []
        if kit.blind(look.strategy):
            described = describing.describe(kit.eye(look.strategy), footage, phrases, count)
            kit, notes = kit.using(kit.reader), [described.text]
        scene = kit.small and options and self.words.general and any(piece.whole for piece in footage.pieces)
        if scene and (answer := _recognised(kit, footage, options, described)):
            return answer
        if not described:
            frames = self._frames(footage, phrases, count)
        times = described.frames if described else [frame.time for frame in frames]
        # A small model is misled by words that have nothing to do with the question.
        quotes = [] if kit.small and self.words.best < STRONG else self.words.shown(room(kit), options, look.near)
        asking = Asking(kit, look.question, frames, [*notes, *as_notes(kit, quotes)], names_objects=True)
        if self.sense == "seen" and footage.video.has_sound and not (kit.small or self.words.quotes):
            asking = replace(asking, notes=[*notes, kit.prompt("answer_leaf.speech")], escape=_NEEDS_SPEECH)
        answer = asking.choice(options) if options else asking.words("one short sentence")
        if answer.status == "done":
            answer.frames, answer.evidence = times, footage.around(times)
            answer.objects = answer.objects or key_objects.named(kit, footage, look.question, answer)
        return reading.resting_on(answer, self.words, quotes)

    def _frames(self, footage: Footage, phrases: list[str], count: int) -> list[Frame]:
        kit, words = self.kit, self.words
        small_print = not kit.small and (self.sense == "written" or any(q.source == "screen" for q in words.quotes))
        side = FULL_SIDE if small_print else kit.model.frame_side
        if not words.bear_on(self.options, self.sense) or words.general:
            return footage.core(phrases, min(count, WORDED_FRAMES) if small_print else count, side)
        best = (words.quotes[number] for number in np.argsort(-words.relevance)[:WORDED_FRAMES])
        return footage.at(sorted({quote.span.middle for quote in best}), side)


def _recognised(kit: Kit, footage: Footage, options: list[str], described: Described | None) -> Answer | None:
    """Options for what a whole shot shows describe themselves, so they are judged as things to find are."""
    frames = [] if described else footage.core(options, NEAR_FRAMES, kit.model.frame_side)
    views: list[tuple[list[Frame], str | None]] = [([], None), *(([frame], None) for frame in frames)]
    views = [([], ""), ([], described.text)] if described else views
    if not current_ledger().affords(len(views) * len(options)):
        return None
    replies = kit.model.ask([captioning(kit, option, *view) for option in options for view in views])
    scores = np.reshape([reply.log_probability for reply in replies], (len(options), len(views)))
    # The empty view says how likely the words are by themselves.
    gain = scores[:, 1:].mean(axis=1) - scores[:, 0]
    odds = SHOT_INDEX * pooled(footage.matches(options)) + SHOT_CAPTION * gain
    answer = chosen(options, softmax(odds), described.frames if described else [frame.time for frame in frames])
    answer.evidence = footage.around(answer.frames)
    return answer


def _next_to(footage: Footage, look: Look) -> Footage:
    """The first shot or few seconds from an edge. Before a fixed camera, what comes next may follow a lull."""
    window, forwards = footage.window, look.near == "start"
    start = window.start if forwards else max(window.start, window.end - LONGEST_LULL)
    ahead = footage.within(Span(start=start, end=min(window.end, start + LONGEST_LULL)))
    pieces = ahead.pieces if forwards else ahead.pieces[::-1]
    event = next((number for number, piece in enumerate(pieces) if not piece.still), 0)
    if event and pieces[event].shot == pieces[0].shot:
        match = ahead.matches([look.question])[0]
        if look.question == WHAT_HAPPENS or match[pieces[event].rows].max() > match[pieces[0].rows].max() + STANDS_OUT:
            pieces = pieces[event:]
    taken = [pieces[0]]
    for piece in pieces[1:]:
        seconds, other = sum(each.end - each.start for each in taken), piece.shot != taken[-1].shot
        if seconds >= (SHORTEST_NEAR if other else NEAR_SECONDS) or (not other and piece.still != taken[-1].still):
            break
        taken.append(piece)
    return footage.within(Span(start=min(taken).start, end=max(taken).end))
