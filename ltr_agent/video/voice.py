"""Where a voice is heard, by Silero's voice activity detector.

Its network is run here from the package's weights: importing the package limits all of torch to one thread,
and its own loop takes a call for each 32 ms. A test holds this to its figures.
"""

import functools
from importlib.metadata import distribution

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from ltr_agent.video.sound import RATE, Samples

TICK = 512  # Samples to one probability.
TICK_SECONDS = TICK / RATE
CONTEXT = 64
BLOCK_TICKS = 1024
# Silero's own thresholds: a voice starts above the first and lasts until it falls below the second.
STARTS, LASTS = 0.5, 0.35
SHORTEST_TICKS = 6
# Soft beginnings and ends of words lie just outside what is detected.
MARGIN_TICKS = 10
PAUSE_TICKS = 15
# Quiet recordings are raised to this peak, by at most this gain.
PEAK, MAX_GAIN = 0.5, 50

Ticks = NDArray[np.int64]


class Voice:
    """`samples` has a row for each tick, and `voiced` says whether someone speaks in it."""

    def __init__(self, samples: Samples) -> None:
        gain = np.clip(PEAK / max(float(np.abs(samples).max(initial=0)), 1e-9), 1, MAX_GAIN)
        self.samples = np.pad(samples * gain, (0, TICK - len(samples) % TICK)).astype(np.float32).reshape(-1, TICK)
        chances = voice_chances(self.samples)
        self.voiced = np.zeros(len(chances), bool)
        for first, stop in np.flatnonzero(np.diff(chances > LASTS, prepend=False, append=False)).reshape(-1, 2):
            self.voiced[first:stop] = stop - first >= SHORTEST_TICKS and chances[first:stop].max() > STARTS
        self.present = bool(self.voiced.any())
        loudness = self.samples.std(axis=1)
        # The detector stays near 1 through a breath, so loudness decides where it hears no pause.
        busy = chances + loudness / max(loudness.max(), 1e-9)
        # Of two pauses, the longer one is likelier to end a sentence.
        self._activity = _around(busy, PAUSE_TICKS // 2) + _around(busy, 2 * PAUSE_TICKS) / 10

    def ticks(self) -> Ticks:
        """The ticks that are worth transcribing."""
        return np.flatnonzero(_around(self.voiced, MARGIN_TICKS) > 0)

    def best_pause(self) -> int:
        """The sample at which cutting is least likely to part a word."""
        return int(self._activity.argmin()) * TICK

    def parted(self, ticks: Ticks, earliest: int, latest: int) -> tuple[Ticks, Ticks]:
        """`ticks` cut in two at the best pause between two places in it."""
        place = earliest + int(self._activity[ticks[earliest : latest + 1]].argmin())
        return ticks[:place], ticks[place:]


def voice_chances(ticks: Samples) -> NDArray[np.float32]:
    """The probability of a voice in each row of TICK samples."""
    weights, memory = _network()
    rows = torch.from_numpy(ticks)
    context = functional.pad(rows[:-1, -CONTEXT:], (0, 0, 1, 0))
    chances, state = [], None
    with torch.inference_mode():
        for block in torch.split(torch.cat([context, rows], 1), BLOCK_TICKS):
            padded = functional.pad(block[:, None], (0, CONTEXT), "reflect")
            real, imaginary = functional.conv1d(padded, weights["stft_conv.weight"], stride=128).chunk(2, 1)
            features = torch.hypot(real, imaginary)
            for number, stride in enumerate((1, 2, 2, 1), 1):
                layer = weights[f"conv{number}.weight"], weights[f"conv{number}.bias"]
                features = functional.conv1d(features, *layer, stride=stride, padding=1).relu()
            features, state = memory(features[:, :, 0], state)
            chances.append(features.relu() @ weights["final_conv.weight"].flatten() + weights["final_conv.bias"])
    return torch.cat(chances).sigmoid().numpy()


@functools.cache
def _network() -> tuple[dict[str, Tensor], torch.nn.LSTM]:
    weights = load_file(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")))
    memory = torch.nn.LSTM(128, 128)
    memory.load_state_dict({name: weights[f"lstm_cell.{name.removesuffix('_l0')}"] for name in memory.state_dict()})
    return weights, memory


def _around(values: NDArray[np.generic], reach: int) -> NDArray[np.float64]:
    """The sum of each value and those within `reach` of it. The first and last stand in beyond the ends."""
    return np.convolve(np.pad(values.astype(np.float64), reach, "edge"), np.ones(2 * reach + 1), "valid")
