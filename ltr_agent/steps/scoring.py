"""Judging pieces with a small model in this process, whose logits say more than its words.

Its yes or no tells the frames of one shot apart, even where the index misses a hand. Between shots it adds nothing
to the index, but how readily the model would caption a frame with the query does.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mean

from ltr_agent.models.request import Request
from ltr_agent.steps.judging import Probes
from ltr_agent.steps.kit import Kit
from ltr_agent.video.frame import Frame
from ltr_agent.video.pieces import Piece

PROMPTS = {
    "locate_segment.caption": "What is happening? Answer in one short sentence.",
    "locate_segment.caption_opening": "The video shows",
    "answer_leaf.described": "Notes on a video:\n{{ described or '(none)' }}\nWhat is happening?",
}
# All for the default models. Among short shots: a logistic fit on 60 spliced clips, whose bias is raised until
# about one absent activity in six is found.
SHOT_INDEX, SHOT_CAPTION, SHOT_BIAS = 0.78, 0.35, -0.7
FEWEST_SHOTS = 4
# Within a long shot, from ten home videos and two fixed cameras: the index's weight beside the yes or no, the score
# above which a piece is sure, and how far short of the shot's best a piece's score and gain may fall.
PART_INDEX, PART_SURE, PART_FALL, GAIN_FALL = 0.4, 2.7, 1.5, 4.0
# The same videos: a thing is there if its caption's gain and its best piece's score sum to more than this.
PRESENT = 1.2
CAPTIONED_A_SHOT = 2


@dataclass
class Scores(Probes):
    """`gains` say how much likelier the query is as a piece's caption than it is with no picture."""

    gains: dict[Piece, float] = field(default_factory=dict)

    @cached_property
    def _shots(self) -> set[Piece]:
        """The short shots, if there are enough to compare."""
        whole = {piece for piece in self.footage.pieces if piece.whole}
        return whole if len(whole) >= FEWEST_SHOTS else set()

    @cached_property
    def _unprompted(self) -> float:
        return self.kit.model.ask_one(captioning(self.kit, self.query, [])).log_probability

    def calls(self, pieces: Sequence[Piece]) -> int:
        return 1 + super().calls([*pieces, *(piece for piece in pieces if piece not in self._shots)])

    def look(self, pieces: Sequence[Piece]) -> None:
        super().look([piece for piece in pieces if piece not in self._shots])
        self.said.update((piece, 0.0) for piece in pieces if piece in self._shots)
        best = [
            piece
            for shot in self._by_shot()
            for rank, piece in enumerate(shot)
            if piece in pieces and (rank < CAPTIONED_A_SHOT or self._margin(piece, shot[0]) > 0)
        ]
        scores = self.each(best, lambda frame: captioning(self.kit, self.query, [frame]))
        self.gains.update((piece, score - self._unprompted) for piece, score in scores.items())

    def odds(self) -> Mapping[Piece, float]:
        odds = {}
        shots = sorted(self._shots & self.said.keys(), key=lambda piece: (self.prior(piece), piece))
        # Some phrases suit any picture, so the shots that the index thinks less of set the level.
        level = mean(self.gains[piece] for piece in shots[: (2 * len(shots) + 2) // 3]) if shots else 0.0
        for piece in shots:
            caption = SHOT_CAPTION * (self.gains[piece] - level) + min(self.gains[piece], 0) / 2
            odds[piece] = SHOT_INDEX * self.prior(piece) + caption + SHOT_BIAS
        for shot in self._by_shot():
            if shot[0] not in odds:
                peak, gain = self._score(shot[0]), max(self.gains[piece] for piece in shot if piece in self.gains)
                for piece in shot:
                    margin = min(self._margin(piece, shot[0]), self.gains.get(piece, gain) - gain + GAIN_FALL)
                    # The last term only ranks the pieces that pass.
                    odds[piece] = min((gain + peak - PRESENT) / 2, 2 * margin) + (self._score(piece) - peak) / 50
        return odds

    def _score(self, piece: Piece) -> float:
        return PART_INDEX * self.prior(piece) + self.said[piece]

    def _margin(self, piece: Piece, best: Piece) -> float:
        return self._score(piece) - min(self._score(best), PART_SURE) + PART_FALL

    def _by_shot(self) -> list[list[Piece]]:
        """The pieces seen in each shot, best first."""
        shots = defaultdict(list)
        for piece in sorted(self.said, key=self._score, reverse=True):
            shots[piece.shot].append(piece)
        return list(shots.values())


def captioning(kit: Kit, phrase: str, frames: Sequence[Frame], described: str | None = None) -> Request:
    """Scores how readily the model would describe the frames, or what is `described`, with `phrase`."""
    scored = kit.prompt("locate_segment.caption_opening"), phrase.strip(" .?") or phrase
    text = kit.prompt("answer_leaf.described", described=described) if described is not None else None
    return kit.request(text or kit.prompt("locate_segment.caption"), frames, scored=scored)
