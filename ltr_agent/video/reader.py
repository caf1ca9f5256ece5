"""The frame on screen at any time of any ordinary video file."""

import functools
import hashlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from ltr_agent.errors import InputError
from ltr_agent.times import clock
from ltr_agent.video.container import FileState, file_state, moving_streams, open_container
from ltr_agent.video.decoders import DECODERS, PyAVDecoder
from ltr_agent.video.display import Display, fit, glimpse
from ltr_agent.video.frame import Frame
from ltr_agent.video.limits import check_resolution
from ltr_agent.video.packets import read_table
from ltr_agent.video.recent import Recent
from ltr_agent.video.sound import Sound

OPEN_VIDEOS = 32
# About 200 frames of 512x288; Pillow keeps four bytes a pixel.
RECENT_PIXELS = 30_000_000
WORKERS = min(os.cpu_count() or 1, 4)
GLIMPSE_SECONDS = 0.1

_recent = Recent[Image](RECENT_PIXELS, lambda image: image.width * image.height)


class Survey(NamedTuple):
    """The pictures asked for, and a tiny glimpse of every frame that was decoded on the way."""

    images: list[Image]
    glimpse_times: NDArray[np.float64]
    glimpses: NDArray[np.uint8]


class Video:
    """Made by `open_video`. Safe to share between threads.

    `fingerprint` names the pictures and their times, wherever the file is. `origin` is the first frame's
    time on the file's own clock, which sound and subtitles also use. `notice` says if the file is cut off.
    In a file with no picture, all of these go by the sound, and `size` is (0, 0).
    """

    def __init__(self, path: Path, decoder: str) -> None:
        self.path, self.decoder = path, decoder
        with open_container(path) as container:
            self.has_sound, self.has_subtitle_track = bool(container.streams.audio), bool(container.streams.subtitles)
            self.has_picture = bool(moving_streams(container)) or not self.has_sound
            opening = (container.start_time or 0) / av.time_base
            if self.has_picture:
                self._table = read_table(container, path)
        whole = self._table if self.has_picture else self.sound
        self.duration, self.origin = whole.duration, whole.origin
        if self.duration <= 0 and not self.has_picture:
            raise InputError(f"{path.name!r} has no frames and no sound.")
        self.lead_in = max(self.origin - opening, 0)  # How long a player plays before the first frame.
        self.size, self.fingerprint = self._look() if self.has_picture else ((0, 0), self.sound.fingerprint)
        self.notice = (
            f"{path.name!r} is cut off: only its first {clock(self.duration)} could be read." if whole.cut_off else None
        )

    @functools.cached_property
    def sound(self) -> Sound:
        """The main sound track, on the video's clock. Raises InputError if there is none."""
        return Sound(self.path, self._table.origin if self.has_picture else None)

    def check_picture(self) -> None:
        if not self.has_picture:
            raise InputError(f"{self.path.name!r} has sound but no picture. Ask about what is said in it.")

    def frames(self, times: Iterable[float], max_side: int | None = None) -> list[Frame]:
        """The frame on screen at each time, in the order asked. Past either end, the nearest frame."""
        self.check_picture()
        size = fit(self.size, max_side)
        asked = [(float(time), self._table.rank_at(time)) for time in times]
        images = {rank: image for _, rank in asked if (image := _recent.get((self.fingerprint, rank, size)))}
        missing = {rank for _, rank in asked} - images.keys()

        def keep(rank: int, frame: av.VideoFrame) -> None:
            if rank in missing:
                images[rank] = self._display.render(frame, size)
                _recent.put((self.fingerprint, rank, size), images[rank])

        self._decode(missing, keep)
        return [Frame(time, images[rank].copy()) for time, rank in asked]

    def survey(self, start: float, end: float, times: Sequence[float], max_side: int) -> Survey:
        """One pass over a stretch, for indexing. Memory grows with its length, so keep it short."""
        self.check_picture()
        table, size = self._table, fit(self.size, max_side)
        ranks = [table.rank_at(time) for time in times]
        wanted, first, last = set(ranks), table.rank_at(start), table.rank_at(end)
        # Reaching the end of each keyframe group decodes the frames that others refer to, a few each second.
        paced = map(table.rank_at, np.arange(start, end, GLIMPSE_SECONDS).tolist())
        group_ends = {table.key_for(rank): rank for rank in paced}
        images, glimpses = {}, {}

        def keep(rank: int, frame: av.VideoFrame) -> None:
            if rank in wanted:
                images[rank] = self._display.render(frame, size)
            if first <= rank <= last:
                glimpses[rank] = glimpse(frame)

        self._decode({first, last, *wanted, *group_ends.values()}, keep)
        seen = sorted(glimpses)
        return Survey([images[rank] for rank in ranks], table.times[seen], np.stack([glimpses[n] for n in seen]))

    def _look(self) -> tuple[tuple[int, int], str]:
        """The display size and the fingerprint."""
        path, table, decoder = self.path, self._table, self.decoder
        with closing(PyAVDecoder(path, table)) as opened:
            self._display = Display(opened.first(), table.pixel_aspect, upright=decoder == "decord")
        DECODERS[decoder](path, table).close()  # One that is missing or refuses the file says so now.
        size = self._display.size
        check_resolution(path, *size)
        return size, hashlib.sha256(table.digest + f"{size} {self._display.turn} {decoder}".encode()).hexdigest()[:32]

    def _decode(self, ranks: set[int], keep: Callable[[int, av.VideoFrame], None]) -> None:
        """Threads take keyframe groups in turn, each with its own decoder, and pass every frame to `keep`."""
        groups = deque(list(group) for _, group in itertools.groupby(sorted(ranks), self._table.key_for))

        def work() -> None:
            with closing(DECODERS[self.decoder](self.path, self._table)) as decoder:
                while groups:
                    try:
                        group = groups.popleft()
                    except IndexError:  # Another thread took the last one.
                        return
                    for rank, frame in decoder.decode(group):
                        keep(rank, frame)

        with ThreadPoolExecutor(WORKERS) as pool:
            try:
                for worker in [pool.submit(work) for _ in range(min(WORKERS, len(groups)))]:
                    worker.result()
            finally:
                groups.clear()


def open_video(path: str | Path, decoder: str = "pyav") -> Video:
    """Raises InputError if the file cannot be played. Opening an unchanged file again costs one `stat`."""
    if decoder not in DECODERS:
        raise InputError(f"There is no decoder {decoder!r}. Choose {' or '.join(DECODERS)}.")
    return _open(file_state(path), decoder)


@functools.lru_cache(OPEN_VIDEOS)
def _open(state: FileState, decoder: str) -> Video:
    return Video(state.path, decoder)
