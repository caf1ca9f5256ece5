"""Finding the subtitle file that lies beside a video."""

import bisect
import functools
import itertools
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from ltr_agent.video.files import VIDEOS

FORMATS = ("srt", "vtt", "ass", "ssa")
LISTED_FOLDERS = 64
# File systems stamp folders this coarsely, so one that has just changed may change again unseen.
SETTLE_SECONDS = 2

# What may stand between the video's name and the extension: ".en-US.forced", "_en", " (English)".
_SUFFIX = re.compile(r"(?:[-_](?:[a-z]{2}(?:[-_][a-z]{2,4})?|eng|english)| \([a-z ]{2,}\))?(?:\..*)?", re.IGNORECASE)
_ENGLISH = {"en", "eng", "english"}
_ENDINGS = tuple(f".{name}" for name in FORMATS)


def sidecar_of(video: Path) -> Path | None:
    """A regular file in the folder of `video`, a resolved path. Links that lead anywhere else are passed over."""
    folder, stem = video.parent, video.stem
    try:
        changed = folder.stat().st_mtime
        names = (_listing if abs(time.time() - changed) > SETTLE_SECONDS else _listing.__wrapped__)(folder, changed)
    except OSError:
        return None
    alike = itertools.takewhile(lambda name: name.startswith(stem), names[bisect.bisect(names, stem) :])
    suffixes = {name: name[len(stem) : name.rindex(".")] for name in alike if name.rindex(".") >= len(stem)}
    fitting = [name for name, suffix in suffixes.items() if _SUFFIX.fullmatch(suffix)]
    for name in sorted(fitting, key=lambda name: _rank(name, suffixes[name].replace(video.suffix, "", 1))):
        with suppress(OSError, RuntimeError):
            path = (folder / name).resolve()
            if path.parent == folder and path.is_file() and not _taken(video, suffixes[name]):
                return path
    return None


@functools.lru_cache(LISTED_FOLDERS)
def _listing(folder: Path, changed: float) -> list[str]:
    return sorted(name for name in os.listdir(folder) if name.lower().endswith(_ENDINGS))  # noqa: PTH208


def _rank(name: str, suffix: str) -> tuple[bool, bool, bool, int, str]:
    """Forced subtitles come last, since they hold only a few lines."""
    tags = set(re.findall(r"[^\W_]+", suffix.lower()))
    return "forced" in tags, bool(tags), not tags & _ENGLISH, FORMATS.index(name[-3:].lower()), name


def _taken(video: Path, suffix: str) -> bool:
    """Whether another video has more of the name: talk.2.srt is for talk.2.mp4, and talk.mkv.srt for talk.mkv."""
    stems = [video.stem + suffix[: dot.start()] for dot in re.finditer(r"(?<=.)(?:\.|$)", suffix)]
    endings = [spelled for ending in VIDEOS for spelled in (ending, ending.upper())]
    others = {stem + ending for stem in stems for ending in endings}
    others |= {stem for stem in stems if stem.endswith(tuple(endings))}
    return any(os.path.isfile(video.with_name(name)) for name in others - {video.name})  # noqa: PTH113
