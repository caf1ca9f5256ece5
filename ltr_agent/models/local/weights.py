"""A model's tensors, read one at a time from its safetensors files, and layers made of them."""

import copy
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from ltr_agent.models.local import int8

Layer = Callable[[Tensor], Tensor]

# Raise this when the arithmetic changes, so that nothing saved by the old one is read.
ARITHMETIC = 2
# A smaller matrix is quantized as quickly as it is read.
WORTH_SAVING = 2**19


class Weights:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype, quantize: bool) -> None:
        self.device, self.dtype, self.quantized = device, dtype, quantize
        self._streaming = False
        files = sorted(folder.glob("model*.safetensors"))
        self._stored = {name: (file, tensor) for file in files for name, tensor in load_file(file).items()}
        origin = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        self.identity = hashlib.sha256(repr((ARITHMETIC, quantize, origin)).encode()).hexdigest()[:16]

    def __contains__(self, name: str) -> bool:
        return name in self._stored

    def mapped(self, name: str) -> Tensor:
        """The tensor as stored. Only the pages that are read take memory, and only while it lives."""
        file: Any = safe_open(self._stored[name][0], "pt")
        tensor: Tensor = file.get_tensor(name)
        return tensor

    def tensor(self, name: str) -> Tensor:
        """For a small one: its pages stay in memory, which saves opening the file again."""
        return self._stored[name][1].to(self.device, self.dtype, copy=True)

    def saved(self, name: str) -> Path:
        """A file for something computed from these weights alone: beside the hub's downloads, as they are."""
        return Path(constants.HF_ASSETS_CACHE, "ltr-agent", self.identity, f"{name}.safetensors")

    def streamed(self) -> "Weights":
        """The same weights unquantized, for a single pass: each layer is read when called, and not kept."""
        weights = copy.copy(self)
        weights._streaming = True
        return weights

    def linear(self, *names: str, precise: bool = False) -> Layer:
        """The named layers as one, their outputs side by side."""
        if self._streaming and not precise:
            return lambda rows: self.linear(*names, precise=True)(rows)
        biases = [self.tensor(f"{name}.bias") for name in names if f"{name}.bias" in self]
        bias = torch.cat(biases) if biases else None
        if precise or not self.quantized or self._stored[f"{names[0]}.weight"][1].shape[1:].numel() % int8.BLOCK:
            return partial(functional.linear, weight=self._joined(names).to(self.device, self.dtype), bias=bias)
        file = self.saved(names[0])
        quantized = read_saved(file)
        if quantized is None:
            quantized = int8.quantize(self._joined(names))
            if quantized["levels"].numel() >= WORTH_SAVING:
                save(file, quantized)
        return int8.Int8Linear(**quantized, bias=bias)

    def _joined(self, names: tuple[str, ...]) -> Tensor:
        return torch.cat([self.mapped(f"{name}.weight").flatten(1) for name in names])


def read_saved(file: Path) -> dict[str, Tensor] | None:
    try:
        return load_file(file)
    except (OSError, SafetensorError):
        return None


def save(file: Path, tensors: dict[str, Tensor]) -> None:
    """Write the file whole or not at all. A full or read-only disk only costs computing it again."""
    unfinished = file.with_suffix(f".{os.getpid()}.part")
    with suppress(OSError, SafetensorError):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            save_file(tensors, unfinished)
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
