"""What is said in a video, and when: from its subtitles, or else from its sound."""

import functools
import hashlib
import logging
import math
import os
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ltr_agent.errors import InputError
from ltr_agent.evidence import Quote
from ltr_agent.folders import cache_folder
from ltr_agent.progress import report
from ltr_agent.video.chunks import ChunkFolder
from ltr_agent.video.container import FileState, file_state
from ltr_agent.video.reader import OPEN_VIDEOS, Video
from ltr_agent.video.sidecars import sidecar_of
from ltr_agent.video.sound import RATE, Samples

if TYPE_CHECKING:
    from ltr_agent.video.whisper import Recognizer

# Part of every chunk's name: raise it when what a chunk holds changes.
VERSION = 1
# A chunk starts at the best pause in the EDGE_SECONDS after a multiple of CHUNK_SECONDS, so no word is cut.
CHUNK_SECONDS = 120
EDGE_SECONDS = 10
SILENT_PEAK = 1e-4

_log = logging.getLogger(__name__)


class Transcriber(Protocol):
    """Turns sound into timed words. Change `name` when its words change: transcripts are kept under it."""

    @property
    def name(self) -> str: ...

    def transcribe(self, samples: Samples) -> list[Quote]:
        """For 16 kHz mono samples from -1 to 1. Times count from the first sample."""


class Whisper:
    """A Whisper model, by hub id or folder, run in this process. It is loaded when a voice is first heard."""

    def __init__(self, model: str = "openai/whisper-base") -> None:
        self.name, self._model = f"whisper:{model}", model
        self._recognizer: Recognizer | None = None
        self._busy = threading.Lock()

    def transcribe(self, samples: Samples) -> list[Quote]:
        from ltr_agent.video.voice import Voice

        voice = Voice(samples)
        if not voice.present:
            return []
        with self._busy:
            if self._recognizer is None:
                from ltr_agent.video.whisper import Recognizer

                self._recognizer = Recognizer(self._model)
            return self._recognizer.sentences(voice)


class Speech:
    """Safe to share between threads, and its folder, which is the index's, between processes."""

    def __init__(self, transcriber: Transcriber, folder: Path | None = None, max_megabytes: float = 2000) -> None:
        self.transcriber = transcriber
        self._disk, self._max_bytes = ChunkFolder(Path(folder or cache_folder() / "index")), max_megabytes * 1e6
        self._transcribing = threading.Lock()

    def subtitled(self, video: Video, subtitles: Path | None = None) -> list[Quote] | None:
        """The words of the file given, else of one beside the video, else of a text track. Never transcribes.

        A file that was only found, and cannot be read, counts as none here, since it must not stop a question
        about the picture. `heard` names its fault.
        """
        try:
            return _subtitled(video, subtitles)
        except InputError as error:
            if subtitles:
                raise
            _log.info("%s", error)
            return None

    def heard(self, video: Video, start: float, end: float, subtitles: Path | None = None) -> list[Quote]:
        """The quotes that overlap the window, in order. Only the chunks that it touches are transcribed."""
        quotes = _subtitled(video, subtitles)
        if quotes is None:
            quotes = self._transcribed(video, start, end) if video.has_sound else []
        return [quote for quote in quotes if quote.start < end and quote.end > start]

    def version(self, video: Video, subtitles: Path | None = None) -> str:
        """A digest of the subtitle file that is used, or "" if none is."""
        if subtitles:
            return _digest(_state(subtitles))
        with suppress(InputError):
            if found := sidecar_of(video.path):
                return _digest(_state(found))
        return ""

    def source(self, video: Video, subtitles: Path | None = None) -> str | None:
        """Where `heard` takes its words from: a file's name, "the subtitle track" or the transcriber's name."""
        if file := subtitles or sidecar_of(video.path):
            return Path(file).name
        if self.subtitled(video):
            return "the subtitle track"
        return self.transcriber.name if video.has_sound else None

    def _transcribed(self, video: Video, start: float, end: float) -> list[Quote]:
        named = f"speech {VERSION} {self.transcriber.name} {video.sound.fingerprint} {video.duration}"
        prefix = hashlib.sha256(named.encode()).hexdigest()[:32]
        last = max(math.ceil((video.duration - 2 * EDGE_SECONDS) / CHUNK_SECONDS) - 1, 0)
        low, high = (int(np.clip(time / CHUNK_SECONDS, 0, last)) for time in (start - EDGE_SECONDS, end - 1e-3))
        found = {number: self._disk.read_quotes(f"{prefix}-{number}") for number in range(low, high + 1)}
        if due := [number for number, quotes in found.items() if quotes is None]:
            label = f"Transcribing {video.path.name}"
            with closing(_chunks(video, due, last)) as chunks:
                for done, number in enumerate(due):
                    report(label, done, len(due))
                    found[number] = self._make(f"{prefix}-{number}", *next(chunks))
            self._disk.shrink(self._max_bytes)
            report(label, len(due), len(due))
        return [quote for quotes in found.values() for quote in quotes or ()]

    def _make(self, name: str, start: float, samples: Samples) -> list[Quote]:
        # Look again under the lock: sibling nodes ask for the same window at the same moment.
        with self._transcribing:
            if (quotes := self._disk.read_quotes(name)) is None:
                silent = np.abs(samples).max(initial=0) < SILENT_PEAK
                quotes = _placed([] if silent else self.transcriber.transcribe(samples), start, len(samples) / RATE)
                self._disk.write_quotes(name, quotes)
        return quotes


def _chunks(video: Video, numbers: list[int], last: int) -> Generator[tuple[float, Samples], None, None]:
    """The start and samples of each chunk. The last runs on to the video's end."""
    cells = sorted({cell for number in numbers for cell in (number, number + 1)})
    before = np.zeros(0, np.float32)
    with closing(video.sound.stretches([cell * CHUNK_SECONDS for cell in cells], CHUNK_SECONDS)) as stretches:
        for cell, samples in zip(cells, stretches, strict=True):
            if cell - 1 in numbers:
                offset = (cell - 1) * CHUNK_SECONDS * RATE
                first = _edge(before) if cell > 1 else 0
                stop = len(before) + _edge(samples) if cell <= last else round(video.duration * RATE) - offset
                yield (offset + first) / RATE, np.concatenate([before, samples])[first:stop]
            before = samples


def _edge(samples: Samples) -> int:
    from ltr_agent.video.voice import Voice

    return Voice(samples[: EDGE_SECONDS * RATE]).best_pause()


def _placed(quotes: Iterable[Quote], origin: float, length: float) -> list[Quote]:
    """In order, and moved by `origin`. What lies outside the first `length` seconds is cut off."""
    return [
        quote.model_copy(
            update={"start": round(max(quote.start, 0) + origin, 3), "end": round(min(quote.end, length) + origin, 3)}
        )
        for quote in sorted(quotes, key=lambda quote: quote.start)
        if quote.end > 0 and quote.start < length and quote.text.strip()
    ]


def _subtitled(video: Video, subtitles: Path | None) -> list[Quote] | None:
    path = subtitles or sidecar_of(video.path)
    if not path and not video.has_subtitle_track:
        return None
    quotes = _read(video, _state(path) if path else None)
    return list(quotes) if quotes or path else None


def _state(path: Path) -> FileState:
    if not os.path.isfile(os.path.expanduser(path)):  # noqa: PTH111, PTH113
        raise InputError(f"There is no subtitle file {str(path)!r}.")
    return file_state(path)


@functools.lru_cache(OPEN_VIDEOS)
def _read(video: Video, file: FileState | None) -> list[Quote]:
    """A file's times are a player's; a track's are on the video's own clock."""
    from ltr_agent.video.cues import spoken
    from ltr_agent.video.subtitles import file_cues, track_cues

    cues, zero = (file_cues(file.path), video.lead_in) if file else (track_cues(video.path), video.origin)
    moved = (cue._replace(start=cue.start - zero, end=cue.end - zero) for cue in cues)
    return _placed(spoken(moved), 0, video.duration)


@functools.lru_cache(OPEN_VIDEOS)
def _digest(file: FileState) -> str:
    from ltr_agent.video.subtitles import file_digest

    return file_digest(file.path)
