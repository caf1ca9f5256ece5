"""Telling video and sound files in a folder by their names."""

from collections.abc import Iterable
from pathlib import Path

from ltr_agent.errors import InputError

SOUNDS = frozenset({
    ".aac", ".ac3", ".aif", ".aiff", ".amr", ".caf", ".flac", ".m4a", ".m4b", ".mka", ".mp3", ".oga", ".ogg", ".opus",
    ".wav", ".weba", ".wma",
})  # fmt: skip
# Whatever can be asked about, so sound files too.
VIDEOS = SOUNDS | frozenset({
    ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".gif", ".h264", ".hevc", ".ivf", ".m2ts", ".m4v", ".mkv", ".mov",
    ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".rm", ".ts", ".vob", ".webm", ".wmv", ".wtv", ".y4m",
})  # fmt: skip


def root_folders(roots: Iterable[str | Path]) -> list[Path]:
    """With links resolved. An empty name, as an unset variable gives, does not mean the working folder."""
    folders = []
    for root in roots:
        folders.append(Path(root).expanduser().resolve())
        if root == "" or not folders[-1].is_dir():
            raise InputError(f"The root {str(root)!r} is not a folder.")
    return folders
