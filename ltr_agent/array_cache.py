"""Arrays that are slow to make, kept in a file."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


def cached_arrays(path: Path, digest: str, make: Callable[[], Arrays]) -> Arrays:
    """Those saved at `path` for `digest`; else they are made, and saved if that is possible."""
    # A missing, stale or damaged file fails in many ways, and is simply made again.
    with suppress(Exception), np.load(path) as cached:
        if cached["digest"] == digest:
            return dict(cached)
    arrays = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{uuid4().hex}.npz")
        np.savez(partial, allow_pickle=False, digest=digest, **arrays)
        partial.replace(path)
    return arrays
