"""Where an answer lies, learnt from labelled phrases by ridge regression."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ltr_agent import notation
from ltr_agent.array_cache import Arrays
from ltr_agent.evidence import Sense
from ltr_agent.exemplars.features import Skeletons, Vectors, marked, numbered, ridge, words_of
from ltr_agent.exemplars.files import Exemplar

LABELLED = Path(__file__).with_name("senses.txt")
SENSES: tuple[Sense, ...] = ("seen", "said", "written", "told")

# These were chosen on the tuning phrases of benchmarks/planning_senses.txt.
RIDGE = 0.4
FRAMING_USES = 3  # A word used in fewer phrases is topic.
# Above the first share, the picture is the likelier place. Above the second, no transcription is started for it.
EITHER_ABOVE, SEEN_ABOVE = 0.5, 0.77


def read_labelled(path: Path) -> dict[str, Sense]:
    labelled: dict[str, Sense] = {}
    for section in path.read_text("utf-8").split("\n= ")[1:]:
        name, *lines = section.splitlines()
        labelled |= {phrase: SENSES[SENSES.index(name)] for line in lines for phrase in line.split(" | ")}
    return labelled


def lessons(exemplars: Sequence[Exemplar]) -> dict[str, Sense]:
    """The labelled phrases, the exemplars' questions, and the parts of the visual ones."""
    visual = [notation.read(exemplar.plan) for exemplar in exemplars if exemplar.sense == "seen"]
    parts: dict[str, Sense] = {part.question: "seen" for draft in visual for part in draft.parts}
    return parts | {exemplar.question: exemplar.sense for exemplar in exemplars} | read_labelled(LABELLED)


def fit(labelled: Mapping[str, Sense], embedded: Vectors) -> Arrays:
    """What a SenseMap is made of, in a form that can be kept on disk."""
    return _fitted(tuple(labelled.items()), embedded.tobytes())


@lru_cache(1)  # A process may make many banks with the same embeddings.
def _fitted(pairs: tuple[tuple[str, Sense], ...], vectors: bytes) -> Arrays:
    texts, embedded = [text for text, _ in pairs], np.frombuffer(vectors, np.float32).reshape(len(pairs), -1)
    uses = Counter(word for text in texts for word in set(words_of(text)))
    skeletons = Skeletons.of(texts, {word for word in uses if uses[word] >= FRAMING_USES})
    features = skeletons.features(texts, embedded)
    targets = marked([[sense] for _, sense in pairs], numbered(SENSES))
    weights = ridge(features - features.mean(0), targets - targets.mean(0), RIDGE)
    base = targets.mean(0) - features.mean(0) @ weights
    return {"grams": np.array(list(skeletons.columns)), "rarity": skeletons.rarity, "weights": weights, "base": base}


class SenseMap:
    def __init__(self, fitted: Arrays) -> None:
        self._skeletons = Skeletons(numbered(fitted["grams"].tolist()), fitted["rarity"])
        self._weights, self._base = fitted["weights"], fitted["base"]

    def sense(self, text: str, embedded: Vectors) -> Sense:
        shares = self._skeletons.features([text], embedded)[0] @ self._weights + self._base
        seen, *worded = shares
        if seen > EITHER_ABOVE and seen >= max(worded):
            return "seen" if seen > SEEN_ABOVE else "either"
        return SENSES[1 + int(np.argmax(worded))]
