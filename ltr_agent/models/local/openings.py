"""The keys and values of how prompts open, kept on disk so that a new process need not compute them."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from ltr_agent.models.local.llama import Llama, Span
from ltr_agent.models.local.prefixes import Prefixes, Segment, Symbol
from ltr_agent.models.local.weights import Weights, read_saved, save
from ltr_agent.video.copies import Copies

# Prompts whose first tokens agree this far share a file; a shorter opening is not worth one.
NAMING_TOKENS = 128
LARGEST_FILE = 500_000_000
FILES = Copies("openings", 1_500_000_000)


class Openings:
    def __init__(self, weights: Weights, prefixes: Prefixes, build: Callable[[Weights], Llama]) -> None:
        self._weights, self._prefixes, self._build = weights, prefixes, build

    def recall(self, symbols: Sequence[Symbol]) -> None:
        """Put in the prefix cache whatever is on disk of this prompt's opening."""
        known = self._prefixes.find(symbols[:NAMING_TOKENS])[1]
        if known < NAMING_TOKENS <= len(symbols) and (saved := read_saved(file := self._file(symbols))):
            self._insert(opening := saved["tokens"].tolist(), saved["memory"])
            self._prefixes.hold(opening)
            with suppress(OSError):
                os.utime(file)
        elif not known and self._weights.quantized and isinstance(symbols[0], int):
            self._insert(symbols[:1], self._first_token(symbols[0]))

    def keep(self, segment: Segment, symbols: Sequence[Symbol]) -> None:
        """Save the opening `symbols` of the prompt that `segment` completed, if they were mostly new."""
        count = min(len(symbols), LARGEST_FILE // segment.memory[:, :, :, 0].nbytes)
        if count < NAMING_TOKENS or segment.start > count // 2:
            return
        self._prefixes.hold(symbols[:count])
        file = self._file(symbols)
        memory = torch.cat(segment.history(count), 3).cpu()
        save(file, {"tokens": torch.tensor(symbols[:count]), "memory": memory})
        FILES.shrink(file)

    def _first_token(self, token: int) -> Tensor:
        """Its memory from the unquantized weights.

        Every later token attends mostly to this one, so its rounding errors bias them all: on the default
        vision model they were half of int8's divergence from float32.
        """
        file = self._weights.saved(f"token-{token}")
        if saved := read_saved(file):
            return saved["memory"]
        llama = self._build(self._weights.streamed())
        segment = Segment(None, 0, [token], llama.allocate(1))
        llama(llama.embed([token]), [Span(segment, 0, 1, wanted=0)])
        save(file, {"memory": segment.memory})
        return segment.memory

    def _insert(self, symbols: Sequence[Symbol], memory: Tensor) -> None:
        segment = self._prefixes.add(symbols)
        try:
            segment.memory.copy_(memory[:, :, :, segment.start :])
        except BaseException:
            self._prefixes.drop(segment)
            raise

    def _file(self, symbols: Sequence[Symbol]) -> Path:
        name = hashlib.sha256(repr((self._weights.identity, self._weights.dtype, symbols[:NAMING_TOKENS])).encode())
        return FILES.folder / f"{name.hexdigest()[:16]}.safetensors"
