"""When each frame is shown and where decoding can start, from one pass over a file's packets.

Stated frame counts, rates and durations are often wrong, so no time is taken from them.
A packet's *number* is its place in the file; a frame's *rank* is its place on screen.
"""

import hashlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Stream
from av.video.stream import VideoStream
from numpy.typing import NDArray

from ltr_agent.errors import InputError
from ltr_agent.times import parse_time
from ltr_agent.video.container import picture_stream
from ltr_agent.video.limits import check_duration, check_resolution

# Matroska rounds times to a millisecond, so a frame due at 2/30 s is stored as starting just after it.
TIME_TOLERANCE = 0.0006
# FFmpeg's own threshold for a jump in a broadcast stream's clock that is a splice and not a pause.
SPLICE_SECONDS = 10
# H.264 and HEVC hold back at most this many frames.
MAX_REORDER = 16

Landmark = tuple[int | None, int]


@dataclass(frozen=True)
class PacketTable:
    """`times` and `numbers` go by rank. `timed` is False where frames are reordered but carry no times."""

    times: NDArray[np.float64]
    numbers: NDArray[np.int64]
    keys: NDArray[np.int64]
    key_times: NDArray[np.float64]
    landmarks: list[Landmark]
    timed: bool
    origin: float
    duration: float
    cut_off: bool
    pixel_aspect: float
    digest: bytes

    def rank_at(self, time: float) -> int:
        """The frame on screen at `time`: the first before the video begins, the last after it ends."""
        return max(int(self.times.searchsorted(time + TIME_TOLERANCE, "right")) - 1, 0)

    def key_for(self, rank: int) -> int:
        """The place in `keys` of the last keyframe from which this frame can be decoded."""
        number = self.numbers[rank] - (0 if self.timed else MAX_REORDER)
        key = int(self.keys.searchsorted(number, "right")) - 1
        # In an open group, frames shown before their keyframe refer to the group before.
        while key > 0 and self.key_times[key] > self.times[rank]:
            key -= 1
        return max(key, 0)


def packets_of(container: InputContainer, stream: Stream) -> "Iterator[av.Packet[Any]]":
    """Packets from the current position to the end, or to the first place that cannot be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def stamp_of(stream: VideoStream) -> "Callable[[av.Packet[Any]], int | None]":
    """Reads a packet's time as the file stores it. AVI has only decoding times; FFmpeg guesses the others."""
    return attrgetter("dts" if stream.container.format.name == "avi" else "pts")


def read_table(container: InputContainer, path: Path) -> PacketTable:
    """Raises InputError for a file that has no frames or is past a limit, before reading it if it says so."""
    stream = picture_stream(container, path)
    tick, stated = float(stream.time_base or 0), stated_duration(stream)
    check_resolution(path, stream.codec_context.width, stream.codec_context.height)
    check_duration(path, stated or (container.duration or 0) / av.time_base)
    digest = hashlib.sha256(stream.codec_context.extradata or b"")
    stamps, hidden, keys, landmarks = array("d"), [], [], []
    stamp, latest, last_length, damaged_end = stamp_of(stream), -np.inf, 0, False
    for number, packet in enumerate(packets_of(container, stream)):
        stored = stamp(packet)
        stamps.append(np.nan if stored is None else stored)
        digest.update(packet)
        if packet.is_keyframe:
            keys.append(number)
            landmarks.append((stored, packet.size))
        if packet.is_discard:
            hidden.append(number)
        if stored is not None and stored >= latest:
            latest, last_length = stored, packet.duration or 0
        damaged_end = packet.is_corrupt
    pixel_aspect = float(stream.sample_aspect_ratio or 1)
    step = 1 / float(stream.guessed_rate or 25)
    seconds = np.array(stamps) * tick
    timed = not stream.codec_context.has_b_frames or (
        not np.isnan(seconds).any() and bool((np.diff(seconds) < 0).any())
    )
    seconds = fill_times(seconds, step)
    if Flags.ts_discont in Flags(container.format.flags):
        seconds = close_splices(seconds, step)
    shown = np.ones(len(seconds), bool)
    shown[hidden] = False
    shown[-1:] &= not damaged_end
    if not timed:
        seconds.sort()
    if not keys:  # Some writers mark none. Decoding then always starts from the top.
        keys, landmarks = [0], [(None, 0)]
    elif keys[0]:  # A recording that starts in mid-group shows nothing until its first keyframe.
        shown &= seconds >= seconds[keys[0]]
    if not shown.any():
        raise InputError(f"{path.name!r} has no frames.")
    numbers = np.flatnonzero(shown)
    numbers = numbers[seconds[numbers].argsort(kind="stable")]
    origin = float(seconds[numbers[0]])
    times = seconds[numbers] - origin
    duration = round(float(times[-1]) + (last_length * tick or step), 6)
    check_duration(path, duration)
    digest.update(times.tobytes())
    return PacketTable(
        times=times,
        numbers=numbers,
        keys=np.array(keys),
        key_times=seconds[keys] - origin,
        landmarks=landmarks,
        timed=timed,
        origin=origin,
        duration=duration,
        cut_off=damaged_end or stated - duration > max(0.5, 3 * step),
        pixel_aspect=pixel_aspect,
        digest=digest.digest(),
    )


def close_splices(seconds: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    """Make times run on where the clock restarts, as it does in transport streams joined end to end."""
    jumps = np.diff(seconds)
    splices = np.flatnonzero((jumps > SPLICE_SECONDS) | (jumps < -MAX_REORDER * step)) + 1
    parts = np.split(seconds.copy(), splices)
    for before, part in pairwise(parts):
        part += before.max() + step - part.min()
    return np.concatenate(parts)


def fill_times(seconds: NDArray[np.float64], step: float) -> NDArray[np.float64]:
    """A packet without a time follows the one before it by a frame."""
    places = np.arange(len(seconds))
    known = np.maximum.accumulate(np.where(np.isnan(seconds), 0, places))
    filled: NDArray[np.float64] = np.nan_to_num(seconds)[known] + (places - known) * step
    return filled


def stated_duration(stream: Stream) -> float:
    """The stream's own claim, or 0. The container's covers sound too, and may be longer in a whole file."""
    tick, name = float(stream.time_base or 0), stream.container.format.name
    if name == "avi" and stream.type == "video":
        return stream.frames * tick
    if "matroska" in name:
        with suppress(InputError):
            return parse_time(stream.metadata.get("DURATION", "0")) - (stream.start_time or 0) * tick
    return (stream.duration or 0) * tick if name.startswith(("mov", "flac")) else 0
