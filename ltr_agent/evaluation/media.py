"""Finding a row's video, and making a video of a still picture or a folder of frames."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from uuid import uuid4

import av
import numpy as np
from PIL import Image, ImageOps

from ltr_agent.errors import InputError
from ltr_agent.video.copies import PARTIAL, STILLS
from ltr_agent.video.download import is_url, local_path
from ltr_agent.video.files import SOUNDS, VIDEOS
from ltr_agent.video.sidecars import sidecar_of

MISSING = "There is no video"
PICTURES = {".bmp", ".jpeg", ".jpg", ".png", ".webp"}
FRAMES_A_SECOND = 3  # Of a folder of frames: the rate of TVQA's, which MVBench uses.


def videos_under(folder: Path) -> Iterator[Path]:
    """In a fixed order, leaving out hidden files and folders."""
    return (path for path in _files(folder, follow_links=False) if path.suffix.lower() in VIDEOS)


class Shelf:
    """The folder that rows name their videos in. With `search`, a name may lack its folders and extension."""

    def __init__(self, folder: Path, search: bool, subtitles: str | Path | None = None) -> None:
        self._folder, self._search = _existing(folder), search
        self._subtitles = _existing(Path(subtitles)).resolve() if subtitles else None

    def find(self, names: Sequence[str]) -> str:
        """The path for the first of `names` that is there. Raises InputError if none is, or several fit."""
        for name in names:
            if is_url(name):
                return name
            for path in _paths(self._folder, name):
                if os.path.isfile(path) or (not self._search and os.path.isdir(path)):  # noqa: PTH112, PTH113
                    return str(path)
            if found := self._search and self._fitting(PurePosixPath(name.replace("\\", "/"))):
                if len(found) > 1:
                    raise InputError(f"The video {name!r} could be {found[0]} or {found[1]}. Narrow --videos.")
                return str(found[0])
        raise InputError(f"{MISSING} {names[0]!r} in {self._folder}.")

    def subtitles(self, video: str, name: str) -> str:
        """The path of the file that a row names, else of the video's own in the folder of subtitles, else ""."""
        if not name:
            return str((self._subtitles and sidecar_of(self._subtitles / Path(video).name)) or "")
        folder = self._subtitles or self._folder
        if found := next(filter(os.path.isfile, _paths(folder, name)), None):
            return str(found)
        raise InputError(f"There is no subtitle file {name[:100]!r} in {folder}. Name a file, or leave the cell empty.")

    def _fitting(self, name: PurePosixPath) -> list[Path]:
        """Folders may be left out of the name or of the shelf, but never contradict each other."""
        stem = name.stem if name.suffix.lower() in VIDEOS | PICTURES else name.name
        found = []
        for path in self._by_stem.get(stem, ()):
            folders = reversed(path.relative_to(self._folder).parent.parts), reversed(name.parent.parts)
            if all(ours == theirs for ours, theirs in zip(*folders, strict=False)):
                found.append(path)
        exact = [path for path in found if path.name == name.name and path.is_file()]
        return exact or [path for path in found if path.suffix.lower() in VIDEOS - SOUNDS] or found

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, dict[Path, None]] = defaultdict(dict)
        for path in _files(self._folder, follow_links=True):
            if path.suffix.lower() in VIDEOS | PICTURES:
                found[path.stem][path] = None
            if path.suffix.lower() in PICTURES and path.parent != self._folder:
                found[path.parent.name][path.parent] = None
        return {stem: list(paths) for stem, paths in found.items()}


def version(video: str) -> list[tuple[int, int]]:
    """Differs once the file, or a frame in the folder, has been written to. Empty for a URL."""
    try:
        files = _pictures(Path(video)) or [Path(video)]
        return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
    except (OSError, ValueError):
        return []


def subtitles_version(video: str, subtitles: str) -> list[tuple[int, int]]:
    """Of the named file, else of the one beside the video. Empty if there is neither."""
    file = subtitles or (os.path.isfile(video) and sidecar_of(Path(video).resolve()))  # noqa: PTH113
    return version(str(file)) if file else []


def playable(video: str) -> str:
    """The video itself, its download, or one made in the cache from the picture or frames at that path."""
    if is_url(video):
        return str(local_path(video))
    pictures = _pictures(Path(video))
    if not pictures:
        return video
    digest = hashlib.sha256(repr((video, version(video))).encode()).hexdigest()[:24]
    made = STILLS.folder / f"{digest}.mkv"
    if not made.exists():
        partial = made.with_name(f"{PARTIAL}{uuid4().hex}.mkv")
        try:
            made.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            _encode(pictures if len(pictures) > 1 else pictures * FRAMES_A_SECOND, partial)
            partial.replace(made)
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"Cannot make a video of {video}: {error}") from None
        finally:
            partial.unlink(missing_ok=True)
        STILLS.shrink(made)
    return str(made)


def _existing(folder: Path) -> Path:
    if not folder.expanduser().is_dir():
        raise InputError(f"There is no folder {str(folder)!r}.")
    return folder.expanduser().absolute()


def _paths(folder: Path, name: str) -> list[Path]:
    """As written, and as written on Windows."""
    return [folder / os.path.expanduser(each) for each in (name, name.replace("\\", "/"))]  # noqa: PTH111


def _pictures(path: Path) -> list[Path]:
    files = sorted(path.iterdir(), key=lambda file: (len(file.name), file.name)) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in PICTURES and not file.name.startswith(".")]


def _encode(pictures: Sequence[Path], path: Path) -> None:
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("libx264", FRAMES_A_SECOND, {"crf": "12", "preset": "veryfast"})
        stream.codec_context.pix_fmt = "yuv444p"  # Takes odd sizes.
        for number, picture in enumerate(pictures):
            with Image.open(picture) as image:
                pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
            if not number:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def _files(folder: Path, follow_links: bool) -> Iterator[Path]:
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=follow_links):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
