"""How close sentences are in meaning. Each is embedded once."""

from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings
from numpy.typing import NDArray

from ltr_agent.exemplars.embeddings import MULTILINGUAL, MiniLM, answering
from ltr_agent.exemplars.features import Vectors, unit
from ltr_agent.languages import is_english
from ltr_agent.video.core import spread
from ltr_agent.video.recent import Recent

REMEMBERED_BYTES = 40_000_000  # About a day of speech.
SAMPLE = 20
# The cross-encoder's log odds beside a cosine. It put the right one of 45 sentences first for 24 queries, not 20.
REREAD, ODDS_WEIGHT = 16, 0.06


class Meanings:
    """Without `embeddings`, a multilingual model takes over for texts that are not in English."""

    def __init__(self, embeddings: Embeddings | None) -> None:
        self._english, self._foreign = embeddings or MiniLM(), embeddings or MiniLM(MULTILINGUAL)
        self._known = Recent[NDArray[np.float32]](REMEMBERED_BYTES, lambda vector: vector.nbytes)

    def reranked(self, query: str, texts: Sequence[str], scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """`scores`, after a closer reading of the best texts. The highest score stays as it was."""
        if self._english is self._foreign or len(texts) < 2 or not _in_english(texts):
            return scores
        best = np.argsort(-scores)[:REREAD]
        read = ODDS_WEIGHT * np.array(answering(query, [texts[number] for number in best]))
        moved = scores + read.min()
        moved[best] = scores[best] + read
        lifted: NDArray[np.float64] = moved + scores.max() - moved.max()
        return lifted

    def cosines(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        english = self._english is self._foreign or _in_english(texts)
        model = self._english if english else self._foreign
        vectors = {text: vector for text in texts if (vector := self._known.get((english, text))) is not None}
        new = [text for text in dict.fromkeys(texts) if text not in vectors]
        for text, vector in zip(new, unit(np.array(model.embed_documents(new))) if new else (), strict=True):
            vectors[text] = vector.copy()  # A row would keep its whole batch in memory.
            self._known.put((english, text), vectors[text])
        asked: Vectors = unit(np.array([model.embed_query(query)]))[0]
        return np.array([vectors[text] for text in texts]) @ asked


def _in_english(texts: Sequence[str]) -> bool:
    return is_english(" ".join(spread(texts, SAMPLE)))
