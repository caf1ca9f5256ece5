"""From a recognizer's tokens to timed sentences. Pure."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltr_agent.evidence import Quote

# A longer silence ends a quote; half of it does unless the next word is in lower case.
PAUSE_SECONDS = 2.5
# A longer quote is parted at a comma or pause.
MAX_SECONDS = 15

SENTENCE_END = re.compile(r"[.!?\u2026\u3002\uff01\uff1f\u061f\u0964][\"'\u201d\u2019\u00bb)]*$")
_SHORTENED = re.compile(r"\s*(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|vs|[A-Z])\.")
_CLAUSE_END = (",", ";", ":", "\uff0c", "\u3001", "\u060c")


class Word(NamedTuple):
    """`text` has the space before it, in languages that have spaces."""

    start: float
    end: float
    text: str


def align(scores: NDArray[np.float32]) -> list[int]:
    """Share the columns out among the rows, in order, for the highest sum. Row n gets those from edge n to n + 1."""
    totals = np.pad(scores.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    best, gains = totals[0], []
    for row in totals[1:]:
        gains.append(best - row)
        best = row + np.maximum.accumulate(gains[-1])
    edges = [scores.shape[1]]
    for gain in reversed(gains):
        edges.append(int(gain[: edges[-1] + 1].argmax()))
    return [0, *reversed(edges)]


def sentences(words: Sequence[Word]) -> list[Quote]:
    quotes, first = [], 0
    for stop in range(1, len(words) + 1):
        if stop == len(words) or _ends(words[stop - 1], words[stop]):
            quotes += _quotes(words[first:stop])
            first = stop
    return quotes


def _ends(word: Word, following: Word) -> bool:
    stops = SENTENCE_END.search(word.text) and not _SHORTENED.fullmatch(word.text)
    pause, runs_on = following.start - word.end, following.text.lstrip()[:1].islower()
    return pause > PAUSE_SECONDS or (not runs_on and (bool(stops) or pause > PAUSE_SECONDS / 2))


def _quotes(words: Sequence[Word]) -> list[Quote]:
    start, end = words[0].start, words[-1].end
    if end - start <= MAX_SECONDS or len(words) == 1:
        text = "".join(word.text for word in words).strip()
        return [Quote(start=start, end=end, text=text)] if any(map(str.isalnum, text)) else []

    def merit(place: int) -> float:
        before, after = words[place - 1], words[place]
        off_centre = abs(after.start - (start + end) / 2) / (end - start)
        return after.start - before.end + 0.5 * before.text.endswith(_CLAUSE_END) - 2 * off_centre

    place = max(range(1, len(words)), key=merit)
    return _quotes(words[:place]) + _quotes(words[place:])
