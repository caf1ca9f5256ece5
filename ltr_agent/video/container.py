"""The one way a media file is opened: a regular file, in a format that cannot name another file or host."""

import stat
from pathlib import Path
from typing import NamedTuple

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard, Disposition, Stream
from av.video.stream import VideoStream

from ltr_agent.errors import InputError

# Left out on purpose: concat, hls, dash, imf and sdp open what they name, and image2 expands %d.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,gif,apng,mxf,nut,dv,rm,wtv,ivf,dhav,"
    "yuv4mpegpipe,h264,hevc,vvc,m4v,mpegvideo,obu,av1,mjpeg,mpjpeg,"
    "mp3,wav,w64,flac,aac,aiff,caf,amr,ac3,eac3"
)


class FileState(NamedTuple):
    """A file's resolved path, and a `stamp` that differs once the file has been written to or replaced."""

    path: Path
    stamp: tuple[int, ...]


def file_state(path: str | Path) -> FileState:
    """Raises InputError unless `path` is a regular file with something in it."""
    try:
        resolved = Path(path).expanduser().resolve()
        status = resolved.stat()
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot open {str(path)!r}: {getattr(error, 'strerror', error)}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{str(path)!r} is not a video: it is a folder, pipe or device.")
    if not status.st_size:
        raise InputError(f"{str(path)!r} is empty.")
    return FileState(resolved, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def open_container(path: Path) -> InputContainer:
    """Open a resolved path for demuxing."""
    try:
        return av.open(f"file:{path}", container_options={"protocol_whitelist": "file", "format_whitelist": FORMATS})
    except OSError as error:
        raise InputError(f"Cannot open {path.name!r}: {error.strerror}.") from None
    except av.FFmpegError:
        raise InputError(
            f"{path.name!r} is not a playable video: it is damaged, incomplete or another kind of file."
            " Playlists are not followed."
        ) from None


def moving_streams(container: InputContainer) -> list[VideoStream]:
    """Cover art and the pictures of an audio book's chapters are left out."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    return [each for each in container.streams.video if not each.disposition & stills]


def picture_stream(container: InputContainer, path: Path) -> VideoStream:
    """The main video stream, never cover art. The demuxer is told to drop every other stream."""
    moving = moving_streams(container)
    if not moving:
        raise InputError(f"{path.name!r} has no video or sound stream.")
    chosen = max(moving, key=lambda each: bool(each.disposition & Disposition.default))
    if chosen.codec_context is None:
        raise InputError(f"{path.name!r} uses a video codec that cannot be decoded.")
    keep_only(container, chosen)
    return chosen


def main_sound(container: InputContainer) -> AudioStream | None:
    """The sound track that a player would start with."""
    return max(container.streams.audio, key=lambda each: bool(each.disposition & Disposition.default), default=None)


def sound_stream(container: InputContainer, path: Path) -> AudioStream:
    """The main sound track. The demuxer is told to drop every other stream."""
    chosen = main_sound(container)
    if chosen is None or chosen.codec_context is None:
        raise InputError(f"{path.name!r} has no sound in a codec that can be decoded.")
    keep_only(container, chosen)
    return chosen


def keep_only(container: InputContainer, chosen: Stream) -> None:
    for stream in container.streams:
        stream.discard = Discard.default if stream is chosen else Discard.all
