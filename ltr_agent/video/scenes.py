"""A timeline parted where what it shows changes. Pure.

Unlike a shot, a scene goes on across a cut to another view of the same thing, and ends at a dissolve.
"""

import heapq
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ltr_agent.video.index import Timeline
from ltr_agent.video.pieces import Piece

# Neighbouring stretches are one scene if the cosine of their mean vectors is above this.
# On six spliced videos, these found all 116 joins to within a second, and 4 edges that were none.
ALIKE_ACROSS_CUT, ALIKE_WITHIN_SHOT = 0.85, 0.8
FEWEST_ROWS = 3


class Stretch(NamedTuple):
    """Rows `first` to `stop` of the timeline are its seconds."""

    start: float
    end: float
    first: int
    stop: int


def stretches(timeline: Timeline, pieces: Sequence[Piece], most: int) -> list[Stretch]:
    """At most `most` scenes, in order, covering the pieces."""
    alike = np.full(len(timeline.times), ALIKE_WITHIN_SHOT)
    starts = timeline.times - 0.5
    for before, piece in itertools.pairwise(pieces):
        starts[piece.first] = piece.start
        if before.shot != piece.shot:
            alike[piece.first] = ALIKE_ACROSS_CUT
        elif before.still != piece.still:
            alike[piece.first] = np.inf  # What passes a fixed camera can be too small to move the vector.
    firsts = joined(timeline.vectors, alike, most)
    edges = [pieces[0].start, *starts[firsts[1:]].tolist(), pieces[-1].end]
    rows = itertools.pairwise([*firsts, len(starts)])
    return [Stretch(*times, *bounds) for times, bounds in zip(itertools.pairwise(edges), rows, strict=True)]


def joined(vectors: NDArray[np.float32], alike: NDArray[np.float64], most: int) -> list[int]:
    """The first row of each run. Ward's method among neighbours: the join that loses least goes first.

    Runs that are less alike than `alike` asks at their border are joined only while there are too many,
    or if one is very short. Where it asks for infinity, a short run stands too.
    """
    count = len(vectors)
    sums = vectors.copy()
    stops, befores = {row: row + 1 for row in range(count)}, {row: row - 1 for row in range(count)}

    def border(row: int) -> tuple[bool, float, int, int, int]:
        first, stop = befores[row], stops[row]
        (one, left), (other, right) = (sums[first], row - first), (sums[row], stop - row)
        cosine = float(one @ other) / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-9)
        differs = bool(np.isinf(alike[row])) or (cosine < alike[row] and min(left, right) >= FEWEST_ROWS)
        return differs, (1 - cosine) * left * right / (left + right), first, row, stop

    borders = sorted(border(row) for row in range(1, count))
    while borders:
        differs, _, first, row, stop = heapq.heappop(borders)
        if stops.get(first) != row or stops.get(row) != stop:
            continue  # One side has grown since.
        if differs and len(stops) <= most:
            break
        sums[first] += sums[row]
        stops[first], befores[stop] = stops.pop(row), first
        for edge in (first, stop):
            if 0 < edge < count:
                heapq.heappush(borders, border(edge))
    return list(stops)


def telling_rows(timeline: Timeline, pieces: Sequence[Piece], stretch: Stretch, count: int) -> list[int]:
    """At most `count` rows that stand for a stretch, in order. Key frames come first, as other steps use them."""
    stirs = {key: piece.stir for piece in pieces for key in piece.keys if stretch.first <= key < stretch.stop}
    still = any(piece.still and piece.first <= stretch.first and stretch.stop <= piece.stop for piece in pieces)
    rows = list(stirs) if len(stirs) >= (1 if still else count) else list(range(stretch.first, stretch.stop))
    usual = timeline.vectors[stretch.first : stretch.stop].mean(axis=0)
    parts = np.array_split(rows, 1 if still else min(count, len(rows)))
    return [max(part.tolist(), key=lambda row: (stirs.get(row, 0), timeline.vectors[row] @ usual)) for part in parts]
