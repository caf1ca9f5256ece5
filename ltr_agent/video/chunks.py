"""The index's files. Each is written whole or not at all, and the least recently used go first."""

import io
import os
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from ltr_agent.errors import InputError
from ltr_agent.evidence import Quote

# Only files named like this are ever deleted, whatever else the folder holds.
SUFFIX = ".ltr-index"

_QUOTES = TypeAdapter(list[Quote])


class Chunk(NamedTuple):
    """A vector and a thumbnail a second, and how much the picture changed at each of `change_times`."""

    vectors: NDArray[np.float32]
    thumbnails: NDArray[np.uint8]
    change_times: NDArray[np.float64]
    changes: NDArray[np.float64]


class ChunkFolder:
    """Needs no lock: two processes that make the same chunk write the same thing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, name: str) -> Chunk | None:
        """None if the chunk is missing or damaged."""
        try:
            with np.load(io.BytesIO(self.read_bytes(name))) as arrays:
                return Chunk(*(arrays[field] for field in Chunk._fields))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, name: str, chunk: Chunk) -> None:
        arrays = io.BytesIO()
        np.savez(arrays, **chunk._asdict())
        self.write_bytes(name, arrays.getvalue())

    def read_quotes(self, name: str) -> list[Quote] | None:
        """None if the chunk is missing or damaged."""
        try:
            return _QUOTES.validate_json(self.read_bytes(name))
        except ValueError:
            return None

    def write_quotes(self, name: str, quotes: list[Quote]) -> None:
        self.write_bytes(name, _QUOTES.dump_json(quotes))

    def read_bytes(self, name: str) -> bytes:
        """Empty if the file is missing."""
        path, data = self._folder / f"{name}{SUFFIX}", b""
        with suppress(OSError):
            data = path.read_bytes()
            # The kernel's own clock for files ticks too slowly to order uses.
            os.utime(path, ns=(time.time_ns(),) * 2)
        return data

    def write_bytes(self, name: str, data: bytes) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            # What a killed process leaves has the same suffix, so it is counted and in time deleted.
            with tempfile.NamedTemporaryFile(dir=self._folder, suffix=SUFFIX, delete=False) as file:
                file.write(data)
            with suppress(FileNotFoundError):  # Another process has just cleared the cache.
                Path(file.name).replace(self._folder / f"{name}{SUFFIX}")
        except OSError as error:
            raise InputError(
                f"Cannot write the video index in {self._folder}: {error.strerror}. LTR_HOME moves it."
            ) from None

    def size(self) -> int:
        return sum(size for _, size, _ in self._files())

    def shrink(self, max_bytes: float) -> None:
        """Keep the most recently used files that fit."""
        kept = 0
        for _, size, path in sorted(self._files(), reverse=True):
            kept += size
            if kept > max_bytes or not max_bytes:
                path.unlink(missing_ok=True)

    def _files(self) -> list[tuple[int, int, Path]]:
        files = []
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        return files
