"""The cues of a subtitle file, or of a text track inside a video."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import pysubs2
import webencodings
from av.container import InputContainer
from av.stream import Disposition
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle
from pysubs2.formats import autodetect_format
from pysubs2.formats.subrip import SubripFormat
from pysubs2.formats.webvtt import WebVTTFormat

from ltr_agent.errors import InputError
from ltr_agent.video.container import keep_only, main_sound, open_container
from ltr_agent.video.cues import Cue
from ltr_agent.video.packets import packets_of
from ltr_agent.video.sidecars import FORMATS

# Word-timed automatic captions take about 0.5 MB an hour.
MAX_BYTES = 30_000_000

_TIMINGS = {"srt": SubripFormat.TIMESTAMP, "vtt": WebVTTFormat.TIMESTAMP}
_WORD_TIME = re.compile(r"<(?:\d+:)?\d\d:\d\d[.,]\d+>")
_TIMING_LINE = re.compile(r"\s*-?\d+:[\d:.,\s]*-+ ?>")


def file_digest(path: Path) -> str:
    return hashlib.sha256(_content(path)).hexdigest()[:32]


def file_cues(path: Path) -> list[Cue]:
    """The format is told from the content, whatever the extension. No error quotes the content."""
    try:
        text, _ = webencodings.decode(_content(path), "utf-8", errors="strict")
    except UnicodeDecodeError:
        raise InputError(f"The subtitles {path.name!r} are not UTF-8 or UTF-16 text. Save them as UTF-8.") from None
    # pysubs2 takes any line with two times in it for the start of a cue.
    text = _WORD_TIME.sub("", re.sub(r"\r{1,2}\n|\r", "\n", text))
    events: list[pysubs2.SSAEvent] = []
    with suppress(pysubs2.Pysubs2Error):
        if (kind := autodetect_format(text)) in FORMATS:
            events = _events(_cues_alone(text, kind, path) if kind in _TIMINGS else text, kind, path)
    if not events:
        raise InputError(f"{path.name!r} holds no SRT, VTT or ASS cues. Save it as one of those, in UTF-8.")
    if kind in _TIMINGS:
        return [Cue(event.start / 1000, event.end / 1000, event.text.replace(r"\N", "\n")) for event in events]
    return [Cue(each.start / 1000, each.end / 1000, each.plaintext, each.name) for each in events if each.is_text]


def track_cues(video: Path) -> list[Cue]:
    """From the best text track, on the file's own clock. Empty if there is none."""
    cues = []
    with open_container(video) as container:
        if (stream := _text_track(container)) is None:
            return []
        keep_only(container, stream)
        tick = float(stream.time_base or 0)
        for packet in packets_of(container, stream):
            start = (packet.pts or 0) * tick
            cues += [Cue(start, start + (packet.duration or 0) * tick, *said) for said in _texts(stream, packet)]
    return cues


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"The subtitles {path.name!r} are over the limit of {MAX_BYTES / 1e6:g} MB.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the subtitles {path.name!r}: {error.strerror}.") from None


def _cues_alone(text: str, kind: str, path: Path) -> str:
    """pysubs2 would read a bad time, or WebVTT's notes and cue names, as more words of the cue before."""
    kept, inside = [], False
    for number, line in enumerate(text.split("\n"), 1):
        if _TIMING_LINE.match(line):
            if len(_TIMINGS[kind].findall(line)) != 2:
                raise InputError(f"Line {number} of {path.name!r} has a time that is not {kind.upper()}'s. Correct it.")
            # It also drops a cue's last line if that is a number, as SRT's next cue number would be.
            kept += ["", "0"] if kind == "vtt" else []
            inside = True
        elif kind == "vtt" and not line and not _TIMING_LINE.match(kept[-1] if kept else ""):
            inside = False
        if inside:
            kept.append(line)
    return "\n".join([*kept, "", "0", ""])


def _events(text: str, kind: str, path: Path) -> list[pysubs2.SSAEvent]:
    try:
        return pysubs2.SSAFile.from_string(text, kind, keep_html_tags=True).events
    except (ValueError, TypeError, IndexError):
        raise InputError(f"{path.name!r} has a malformed time or style. Save it again as SRT, VTT or ASS.") from None


def _text_track(container: InputContainer) -> SubtitleStream | None:
    """One in the sound's language, else the default one, else the first. Forced tracks hold only a few lines."""
    sound = main_sound(container)

    def usable(stream: SubtitleStream) -> bool:
        title = next((value for key, value in stream.metadata.items() if key.lower() == "title"), "")
        partial = stream.disposition & (Disposition.forced | Disposition.comment) or "forced" in title.lower()
        return stream.codec_context is not None and stream.codec_context.codec.text_sub and not partial

    def merit(stream: SubtitleStream) -> tuple[bool, bool]:
        matches = sound is not None and sound.language not in (None, "und") and sound.language == stream.language
        return matches, bool(stream.disposition & Disposition.default)

    return max(filter(usable, container.streams.subtitles), key=merit, default=None)


def _texts(stream: SubtitleStream, packet: "av.Packet[Any]") -> list[tuple[str, str]]:
    """Each text in the packet, with its speaker."""
    if stream.codec_context.name in ("srt", "subrip", "webvtt"):  # FFmpeg's decoders drop voices.
        return [(_WORD_TIME.sub("", bytes(packet).decode(errors="replace")), "")]
    texts = []
    with suppress(av.FFmpegError, ValueError):
        for decoded in stream.decode(packet):
            if isinstance(decoded, AssSubtitle):
                _, _, _, name, _, _, _, _, text = decoded.ass.decode(errors="replace").split(",", 8)
                if (event := pysubs2.SSAEvent(text=text)).is_text:
                    texts.append((event.plaintext, name))
    return texts
