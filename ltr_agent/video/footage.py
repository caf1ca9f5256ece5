"""A window of a video, with its index: what a step looks at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ltr_agent.errors import InputError
from ltr_agent.spans import Span, merge
from ltr_agent.times import clock, parse_time
from ltr_agent.video.core import core_rows
from ltr_agent.video.frame import Frame, without_bars
from ltr_agent.video.index import Timeline, VideoIndex
from ltr_agent.video.matching import matches
from ltr_agent.video.pieces import Piece, pieces
from ltr_agent.video.reader import Video


@dataclass
class Footage:
    video: Video
    window: Span
    index: VideoIndex
    trim: bool = False  # Take black bars off the frames that are chosen.
    subtitles: Path | None = None  # In place of the video's own.

    @cached_property
    def timeline(self) -> Timeline:
        return self.index.cover(self.video, self.window.start, self.window.end)

    @cached_property
    def pieces(self) -> list[Piece]:
        around = self.index.cover(self.video, self.window.start - 1, self.window.end + 1)
        return pieces(self.timeline, self.window, edited=bool(around.cuts))

    def within(self, span: Span) -> "Footage":
        return replace(self, window=span)

    def matches(self, phrases: Sequence[str]) -> NDArray[np.float64]:
        return matches(self.timeline, self.index.encoder, phrases)

    def frames(self, rows: Sequence[int], side: int) -> list[Frame]:
        return self.at(self.times(rows), side)

    def times(self, rows: Sequence[int]) -> list[float]:
        return [float(time) for time in self.timeline.times[list(rows)].clip(self.window.start, self.window.end)]

    def at(self, times: Sequence[float], side: int) -> list[Frame]:
        frames = self.video.frames(times, side)
        return [Frame(time, without_bars(image)) for time, image in frames] if self.trim else frames

    def core(self, phrases: Sequence[str], count: int, side: int) -> list[Frame]:
        """The frames to show a model that is asked about `phrases`."""
        return self.frames(core_rows(self.timeline, self.pieces, self.matches(phrases).max(axis=0), count), side)

    def around(self, times: Sequence[float]) -> list[Span]:
        """The stretches that frames at these times stand for."""
        shown = (p for p in self.pieces if any(p.start <= time <= p.end for time in times))
        return merge(Span(start=piece.start, end=piece.end) for piece in shown)

    def uniform(self, count: int, side: int) -> list[Frame]:
        """The middle frames of `count` equal stretches. Needs no index."""
        times = self.window.start + (np.arange(count) + 0.5) * self.window.length / count
        return self.video.frames(times.round(3).tolist(), side)


def window_of(video: Video, start: float | str | None, end: float | str | None) -> Span:
    """The part of the video from `start` to `end`. An end past the video's own is taken as that."""
    first = 0.0 if start is None else parse_time(start)
    last = video.duration if end is None else parse_time(end)
    if first >= video.duration:
        raise InputError(f"The window starts at {clock(first)}, but the video ends at {clock(video.duration)}.")
    if last <= first:
        raise InputError(f"The window must end after it starts, not run from {clock(first)} to {clock(last)}.")
    return Span(start=first, end=min(last, video.duration))
