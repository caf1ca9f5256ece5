"""Core frames (VideoEspresso): the few that are relevant, cover a scope and do not repeat each other. Pure."""

import itertools
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ltr_agent.video.index import Timeline
from ltr_agent.video.pieces import Piece

# Two frames show the same thing if no thumbnail cell differs by this much, out of 255.
DUPLICATE_LEVELS = 12
# Below this many seconds a frame, a few frames cover the scope, and relevance only tilts the choice.
DENSE_SECONDS = 8
TILT = 0.25

T = TypeVar("T")


def core_rows(timeline: Timeline, pieces: Sequence[Piece], relevance: NDArray[np.float64], count: int) -> list[int]:
    """At most `count` rows, in order. `relevance` holds log odds for each row.

    The rows lie at even steps of summed relevance, so they spread out when nothing stands out. Where there
    are enough pieces, their key frames are used, since other nodes have paid for those.
    """
    first, seconds = pieces[0].first, pieces[-1].stop - pieces[0].first
    relevance = relevance[first : first + seconds]
    weights = np.exp((relevance - relevance.max()) * (1 if seconds > count * DENSE_SECONDS else TILT))
    steps = (np.arange(count) + 0.5) / count * weights.sum()
    rows = [first + int(row) for row in (relevance.argmax(), *weights.cumsum().searchsorted(steps))]
    if 2 * sum(len(piece.keys) for piece in pieces) >= count:
        stops = np.array([piece.stop for piece in pieces])
        holding = stops.searchsorted(rows, side="right")
        rows = [min(pieces[n].keys, key=lambda key: abs(key - row)) for n, row in zip(holding, rows, strict=True)]
        # Something that passes a fixed camera can be too small for the index to recognise.
        rows += [piece.key for piece in sorted(pieces, key=lambda piece: -piece.stir)[:count] if piece.stir]
    else:
        rows = [*(key for piece in pieces for key in piece.keys), *rows]
    kept: list[int] = []
    for row in rows:
        cells = timeline.thumbnails[row].astype(np.int16)
        if len(kept) < count and all(np.abs(cells - timeline.thumbnails[n]).max() >= DUPLICATE_LEVELS for n in kept):
            kept.append(row)
    return sorted(kept)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly from the first to the last."""
    return [items[n] for n in sorted({round(place) for place in np.linspace(0, len(items) - 1, count)}) if items]


def chunks(timeline: Timeline, pieces: Sequence[Piece], alike: float, most: int) -> list[Sequence[Piece]]:
    """At most `most` runs of pieces, parted at cuts, at motion and where the cosine falls below `alike`."""
    keys = timeline.vectors[[piece.key for piece in pieces]]
    change = alike - (keys[1:] * keys[:-1]).sum(axis=1)
    for number, (one, other) in enumerate(itertools.pairwise(pieces)):
        if one.shot != other.shot or bool(one.stir) != bool(other.stir):
            change[number] = max(change[number], 0) + 0.01
    edges = sorted(int(number) + 1 for number in np.argsort(-change, kind="stable")[: most - 1] if change[number] > 0)
    return [pieces[first:stop] for first, stop in zip([0, *edges], [*edges, len(pieces)], strict=True)]
