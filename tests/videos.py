"""Video files for tests, written with PyAV alone."""

from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw


def write_video(path, images, fps=10, *, codec="libx264", pix_fmt="yuv420p", options=None, **muxing):
    """Encode PIL images or RGB arrays, one a frame, and return the path.

    `options` go to the encoder. `muxing` may hold `ticks` (each frame's time, in frames), `prepare`
    (called with the stream before anything is written) and options of the container.
    """
    ticks, prepare = muxing.pop("ticks", None), muxing.pop("prepare", None)
    quick = {"preset": "veryfast", "crf": "18"} if codec == "libx264" else {}
    with av.open(f"file:{path}", "w", container_options=muxing) as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), quick | (options or {}))
        stream.codec_context.pix_fmt = pix_fmt
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            if not number:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
                if prepare:
                    prepare(stream)
            frame.pts = ticks[number] if ticks else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(path)


def numbered(number, size=(128, 96)):
    """A red picture with a white top-left corner, and `number` in binary along the bottom."""
    width, height = size
    image = Image.new("RGB", size, "red")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 23, 23), "white")
    for bit in range(8):
        cell = (width * bit // 8, height * 3 // 4, width * (bit + 1) // 8, height)
        draw.rectangle(cell, "white" if number >> bit & 1 else "black")
    return image


def number_of(image):
    """Read back what `numbered` drew."""
    grey = image.convert("L")
    cells = [grey.getpixel((image.width * (2 * bit + 1) // 16, image.height * 15 // 16)) for bit in range(8)]
    return sum((cell > 110) << bit for bit, cell in enumerate(cells))


def write_sound(path, samples, codec="aac", *, rate=16000, start=0):
    """Encode 16 kHz mono float samples at `rate`, the first of them at `start` seconds, and return the path."""
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, rate, layout="mono", bit_rate=32000)
        for first in range(0, len(samples), 16000):
            frame = av.AudioFrame.from_ndarray(np.float32(samples[None, first : first + 16000]), "fltp", "mono")
            frame.rate, frame.time_base, frame.pts = 16000, Fraction(1, 16000), first + round(start * 16000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return Path(path)


def join_tracks(path, *sources, shift=0, prepare=None):
    """One file with the first stream of each source, `shift` seconds later. `prepare` is given the new streams."""
    with ExitStack() as stack:
        files = [stack.enter_context(av.open(f"file:{source}")) for source in sources]
        container = stack.enter_context(av.open(f"file:{path}", "w"))
        streams = [container.add_stream_from_template(file.streams[0]) for file in files]
        if prepare:
            prepare(*streams)
        for file, stream in zip(files, streams, strict=True):
            for packet in file.demux(file.streams[0]):
                if packet.size:
                    later = round(shift / packet.time_base)
                    packet.pts, packet.dts = packet.pts + later, None if packet.dts is None else packet.dts + later
                    packet.stream = stream
                    container.mux(packet)
    return Path(path)
