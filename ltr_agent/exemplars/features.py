"""What the regressions read of a phrase: its embedding, and its skeleton of framing words."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Skeletons:
    """`columns` numbers the words and word pairs of skeletons, such as "what happens after the _"."""

    columns: dict[str, int]
    rarity: Vectors

    @classmethod
    def of(cls, texts: Sequence[str], frame: Collection[str]) -> Self:
        """Words outside `frame` are masked."""
        counts = Counter(gram for text in texts for gram in _grams(text, frame))
        return cls(numbered(counts), np.sqrt(np.log(len(texts) / np.array(list(counts.values()), np.float32))))

    def features(self, texts: Sequence[str], embedded: Vectors) -> Vectors:
        skeletons = marked([_grams(text, self.columns) for text in texts], self.columns) * self.rarity
        return unit(np.hstack([unit(embedded), unit(skeletons)]))


def ridge(centred: Vectors, targets: Vectors, penalty: float) -> Vectors:
    """The matrix that maps features to targets."""
    kernel = centred @ centred.T + penalty * np.eye(len(centred), dtype=np.float32)
    return np.asarray(centred.T @ np.linalg.solve(kernel, targets), np.float32)


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w:]*\w", re.sub(r"\d+", "0", text.casefold().replace("n't", " not")))


def numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: column for column, name in enumerate(names)}


def marked(rows: Sequence[Collection[str]], columns: dict[str, int]) -> Vectors:
    marks = np.zeros((len(rows), len(columns)), np.float32)
    for row, names in zip(marks, rows, strict=True):
        row[[columns[name] for name in names if name in columns]] = 1
    return marks


def unit(rows: NDArray[np.floating]) -> Vectors:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9), np.float32)


def _grams(text: str, frame: Collection[str]) -> list[str]:
    masked = " ".join(word if word in frame else "_" for word in words_of(text))
    words = re.sub("_( _)+", "_", masked).split()
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(["^", *words, "$"]))]))
