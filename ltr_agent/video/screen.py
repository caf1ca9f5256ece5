"""The text that a video shows, with its times. Read where the picture has changed, then kept on disk."""

import hashlib
import threading
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from ltr_agent.errors import missing_extra
from ltr_agent.evidence import Quote
from ltr_agent.folders import cache_folder
from ltr_agent.progress import report
from ltr_agent.video import strokes
from ltr_agent.video.blocks import blocks
from ltr_agent.video.chunks import ChunkFolder
from ltr_agent.video.footage import Footage
from ltr_agent.video.index import rows_within, sample_times
from ltr_agent.video.ocr import MAX_SIDE, Ocr, RapidOcr
from ltr_agent.video.reader import Video
from ltr_agent.video.shots import changes, find_cuts

__all__ = ["Ocr", "ScreenText"]

# Part of every file's name: raise it when what is read changes.
VERSION = 1
STRETCH_SECONDS = 60
# A window up to this long is read every SHORT_STEP seconds, even where nothing holds still.
SHORT_SECONDS, SHORT_STEP = 12, 3
# A screen that comes back, as when a dialog closes, is not read again if it is among the last few.
REMEMBERED = 4

_Known = deque[tuple[strokes.Grey, str]]


class ScreenText:
    """Safe to share between threads, and its folder between processes."""

    def __init__(self, ocr: Ocr | None = None, max_megabytes: float = 2000) -> None:
        self.ocr, self._given = ocr or RapidOcr(), ocr is not None
        self.max_bytes = round(max_megabytes * 1e6)
        self._disk = ChunkFolder(cache_folder() / "index")
        self._reading = threading.Lock()

    @property
    def available(self) -> bool:
        return self._given or RapidOcr.installed()

    def read(self, footage: Footage) -> list[Quote]:
        """Each block of text that appears together, for as long as it stays within the window, in time order."""
        video, window = footage.video, footage.window
        if not video.has_picture:
            return []
        if not self.available:
            raise missing_extra("ocr", "Reading text on screen")
        times = sample_times(video.duration)
        rows = rows_within(times, window.start, window.end)
        if short := rows.stop - rows.start <= SHORT_SECONDS:
            stretches = [range(rows.start, rows.stop)]
        else:
            firsts = range(rows.start - rows.start % STRETCH_SECONDS, rows.stop, STRETCH_SECONDS)
            stretches = [range(first, min(first + STRETCH_SECONDS, len(times))) for first in firsts]
        return [
            each.model_copy(update={"start": max(each.start, window.start), "end": min(each.end, window.end)})
            for each in blocks(self._readings(video, stretches, short))
            if each.start < window.end and each.end > window.start
        ]

    def _readings(self, video: Video, stretches: list[range], short: bool) -> list[Quote]:
        prefix = hashlib.sha256(f"screen {VERSION} {self.ocr.name} {video.fingerprint} {short}".encode()).hexdigest()
        names = {rows: f"{prefix[:32]}-{rows.start}-{rows.stop}" for rows in stretches}
        found = {rows: self._disk.read_quotes(name) for rows, name in names.items()}
        due, label = [rows for rows in stretches if found[rows] is None], f"Reading the text in {video.path.name}"
        recent = _Known(maxlen=REMEMBERED)
        for done, rows in enumerate(due):
            report(label, done, len(due))
            # Look again under the lock: sibling nodes ask for the same window at the same moment.
            with self._reading:
                if (screens := self._disk.read_quotes(names[rows])) is None:
                    screens = self._screens(video, rows, short, recent, partial(report, label, done, len(due)))
                    self._disk.write_quotes(names[rows], screens)
            found[rows] = screens
        if due:
            self._disk.shrink(self.max_bytes)
            report(label, len(due), len(due))
        return [screen for screens in found.values() for screen in screens or ()]

    def _screens(self, video: Video, rows: range, short: bool, recent: _Known, tell: Callable[[], None]) -> list[Quote]:
        """All that is on screen at each change within the seconds `rows`, until the next change."""
        end = min(rows.stop + 1, video.duration)
        times = [min(row + 0.5, video.duration) for row in range(rows.start, rows.stop + 1)]
        survey = video.survey(rows.start, end, times, strokes.SIDE)
        pictures = [np.asarray(image.convert("L")) for image in survey.images]
        cuts = find_cuts(survey.glimpse_times[1:], changes(survey.glimpses))
        forced = {*np.searchsorted(times, cuts).tolist(), *(range(0, len(rows), SHORT_STEP) if short else ())}
        chosen, texts = strokes.worth_reading(pictures, forced), []
        for row in chosen:
            text = next((text for picture, text in recent if strokes.alike(picture, pictures[row])), None)
            if text is None:
                tell()  # A listener may cancel.
                text = "\n".join(self.ocr.read(video.frames([times[row]], MAX_SIDE)[0].image))
                recent.append((pictures[row], text))
            texts.append(text)
        last = video.duration <= rows.stop + 0.5  # What is left has no sample of its own.
        edges = [*(rows.start + row for row in chosen), video.duration if last else rows.stop]
        return [
            Quote(start=start, end=stop, text=text, source="screen")
            for start, stop, text in zip(edges, edges[1:], texts, strict=False)
        ]
