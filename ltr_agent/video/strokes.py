"""Which seconds of a video are worth reading: those at which strokes have changed and then hold still. Pure.

The index's thumbnails are too coarse for this: a changed word hardly moves their colours.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Mask = NDArray[np.bool_]

# Pictures are compared at this size, at which the small print of a 1080p screen still has strokes.
SIDE = 960
# Out of 255: the step in brightness at a stroke's edge, and what compression does to a still pixel.
STROKE, NOISE = 28, 8
# A cell of 8x8 pixels has changed once this many of its edges have.
CELL, CELL_EDGES = 8, 6
# A pointer or a digit is narrower than this many cells in a row.
WORD_CELLS = 4
# A narrower change must last this many seconds. A stretch has a few reads for strokes that replace strokes, as a
# digit's do, and fewer for the rest, which are mostly a pointer at rest.
SMALL_SECONDS = 3
SMALL_READS = {True: 3, False: 1}


def worth_reading(pictures: Sequence[Grey], forced: Collection[int] = ()) -> list[int]:
    """Row 0, the `forced` rows, and each row whose text may differ from that of the last row chosen.

    `pictures` are a second apart. The last only shows what holds still in the one before it, and is never chosen.
    """
    still = [_still(now, later) for now, later in pairwise(pictures)]
    moved = [_cells(~each) for each in still]
    # A clock, or a speaker's face in a corner.
    restless = _widened(np.mean(moved, axis=0) > 0.5)
    chosen, spare = [0], SMALL_READS.copy()

    def changed(row: int) -> Mask:
        """Strokes that have come and hold still, or that held still and have gone."""
        last = chosen[-1]
        before, now = _edges(pictures[last]), _edges(pictures[row])
        was_still = still[last] | still[max(last - 1, 0)]  # It may have been read in its final second.
        held = (still[row] & (np.abs(now) > STROKE)) | (was_still & (np.abs(before) > STROKE))
        return _cells(held & (np.abs(now - before) > STROKE))

    for row in range(1, len(still)):
        if row in forced:
            chosen.append(row)
        elif row > 1 and not moved[row - 2].any() and not moved[row - 1].any() and not moved[row].any():
            continue
        elif _wide(cells := changed(row)):
            if row + 1 == len(still) or not _being_typed(cells, changed(row + 1)):
                chosen.append(row)
        elif (lasting := cells & ~restless & ~np.any(moved[row:][: SMALL_SECONDS - 1], axis=0)).any():
            replaced = bool((lasting & _inked(pictures[chosen[-1]]) & _inked(pictures[row])).any())
            if spare[replaced]:
                chosen.append(row)
                spare[replaced] -= 1
    return chosen


def alike(ours: Grey, theirs: Grey) -> bool:
    """Whether two pictures differ by no more than compression does."""
    return not _cells(np.abs(_edges(ours) - _edges(theirs)) > STROKE).any()


def _edges(picture: Grey) -> NDArray[np.int16]:
    levels = picture.astype(np.int16)
    return levels[:, 1:] - levels[:, :-1]


def _inked(picture: Grey) -> Mask:
    return _cells(np.abs(_edges(picture)) > STROKE)


def _still(now: Grey, later: Grey) -> Mask:
    """The edges whose two pixels both stay as they are."""
    same = np.maximum(now, later) - np.minimum(now, later) <= NOISE
    return same[:, 1:] & same[:, :-1]


def _cells(edges: Mask) -> Mask:
    padded = np.pad(edges, [(0, -side % CELL) for side in edges.shape]).view(np.uint8)
    strips = padded.reshape(len(padded) // CELL, CELL, -1).sum(axis=1, dtype=np.uint8)
    cells: Mask = strips.reshape(len(strips), -1, CELL).sum(axis=2) >= CELL_EDGES
    return cells


def _widened(cells: Mask) -> Mask:
    """A clock's minutes lie beside its seconds."""
    padded = np.pad(cells, [(1, 1), (WORD_CELLS, WORD_CELLS)])
    return np.asarray(sliding_window_view(padded, (3, 2 * WORD_CELLS + 1)).any(axis=(2, 3)), np.bool_)


def _wide(cells: Mask) -> bool:
    return bool(sliding_window_view(np.pad(cells, [(0, 0), (0, WORD_CELLS)]), WORD_CELLS, axis=1).all(axis=2).any())


def _being_typed(changed: Mask, later: Mask) -> bool:
    """Whether one line has changed, and a second `later` has grown."""
    rows = np.flatnonzero((changed | later).any(axis=1))
    return bool(rows[-1] - rows[0] < WORD_CELLS and later.any(axis=0).sum() > changed.any(axis=0).sum() + 1)
