"""A file's sound track, as the 16 kHz mono samples that speech models take."""

import hashlib
import itertools
from array import array
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.format import Flags
from numpy.typing import NDArray

from ltr_agent.errors import InputError
from ltr_agent.times import clock
from ltr_agent.video.container import open_container, sound_stream
from ltr_agent.video.limits import check_duration
from ltr_agent.video.packets import close_splices, fill_times, packets_of, stated_duration

RATE = 16_000
# A decoder needs a few packets before its output is right.
WARM_UP_SECONDS = 0.5
# Stored times are rounded, so samples follow on from each other unless the clock is further off than this.
DRIFT_SAMPLES = RATE // 10

Samples = NDArray[np.float32]


class Sound:
    """Made by one pass over the packets. Safe to share between threads.

    Times count from `origin` on the file's own clock; by default, from where the sound starts.
    `fingerprint` names the sound and its times, wherever the file is.
    """

    def __init__(self, path: Path, origin: float | None = None) -> None:
        self._path = path
        with open_container(path) as container:
            stream = sound_stream(container, path)
            tick, stated = float(stream.time_base or 0), stated_duration(stream)
            check_duration(path, stated or (container.duration or 0) / av.time_base)
            digest, stamps, length = hashlib.sha256(stream.codec_context.extradata or b""), array("d"), 0
            for packet in packets_of(container, stream):
                stamps.append(np.nan if packet.pts is None else packet.pts)
                length = packet.duration or length
                digest.update(packet)
            step = length * tick or 0.02
            seconds = fill_times(np.array(stamps) * tick, step)
            if Flags.ts_discont in Flags(container.format.flags):
                seconds = close_splices(seconds, max(step, 0.02))
            self.origin = (stream.start_time or 0) * tick if origin is None else origin
            digest.update(f"{stream.codec_context.name} {stream.codec_context.sample_rate}".encode())
        self._times = np.maximum.accumulate(seconds) - self.origin
        self.duration = round(float(self._times[-1]) + step, 6) if stamps else 0.0
        check_duration(path, self.duration)
        self.cut_off = stated - self.duration > 0.5
        digest.update(self._times.tobytes())
        self.fingerprint = digest.hexdigest()[:32]

    def stretches(self, starts: Iterable[float], seconds: float) -> Generator[Samples, None, None]:
        """The `seconds` from each of the ascending `starts`, with zeros where there is no sound.

        Each is decoded afresh, so it is the same whichever others are asked for. Packets are skipped, never
        sought: that is exact in every format, and costs little beside transcribing.
        """
        with open_container(self._path) as container:
            stream = sound_stream(container, self._path)
            stream.codec_context.thread_count = 1
            packets = zip(self._times, packets_of(container, stream), strict=False)
            held = list(itertools.islice(packets, 1))
            with suppress(av.FFmpegError):  # Opus drops the start of whatever it is given first.
                for _, packet in held:
                    stream.codec_context.decode(packet)

            def between(start: float, end: float) -> "Iterator[tuple[float, av.Packet[Any]]]":
                earlier, held[:] = held.copy(), []
                for time, packet in itertools.chain(earlier, packets):
                    if time >= end - WARM_UP_SECONDS:
                        held.append((time, packet))
                    if time >= end + WARM_UP_SECONDS:
                        return
                    if time >= start - WARM_UP_SECONDS:
                        yield time, packet

            for start in starts:
                yield self._decode(stream.codec_context, between(start, start + seconds), start, seconds)

    def _decode(
        self,
        codec: av.AudioCodecContext,
        packets: "Iterable[tuple[float, av.Packet[Any]]]",
        start: float,
        seconds: float,
    ) -> Samples:
        samples = np.zeros(round(seconds * RATE), np.float32)
        # A broadcast may change its channels or rate at any frame.
        resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        place, failed, decoded = -len(samples) - RATE, 0, 0
        codec.flush_buffers()
        for time, packet in packets:
            if abs((due := round((time - start) * RATE)) - place) > DRIFT_SAMPLES:
                place = due
            failed += 1
            with suppress(av.FFmpegError):
                for frame in codec.decode(packet):
                    if (kind := (frame.format.name, frame.layout.name, frame.rate)) not in resamplers:
                        resamplers[kind] = av.AudioResampler("flt", "mono", RATE)
                    for mono in resamplers[kind].resample(frame):
                        part = mono.to_ndarray()[0, max(-place, 0) : max(len(samples) - place, 0)]
                        samples[max(place, 0) :][: len(part)] = part
                        place += mono.samples
                    decoded += 1
                failed -= 1
        if failed > 1 and not decoded:
            raise InputError(f"{self._path.name!r} is damaged: its sound cannot be decoded from {clock(start)}.")
        return np.nan_to_num(samples, copy=False).clip(-1, 1)
