"""Vectors that are slow to make, kept in a file."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import numpy as np

from ltr_agent.video.clip import Vectors


def cached_vectors(path: Path, digest: str, make: Callable[[], Vectors]) -> Vectors:
    """Those saved at `path` under `digest`; else they are made, and saved if that is possible."""
    # A missing, stale or damaged file fails in many ways, and is simply made again.
    with suppress(Exception), np.load(path) as cached:
        return np.asarray(cached[digest], np.float32)
    vectors = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid4().hex}.npz")
        np.savez(partial, allow_pickle=False, **{digest: vectors})
        partial.replace(path)
    return vectors
