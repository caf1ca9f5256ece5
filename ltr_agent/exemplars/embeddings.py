"""The default text embeddings."""

import threading
from functools import cache
from typing import TYPE_CHECKING

from langchain_core.embeddings import Embeddings

if TYPE_CHECKING:
    from ltr_agent.exemplars.bert import Bert

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
BATCH = 32
_BUSY = threading.Lock()


class MiniLM(Embeddings):
    """Mean-pooled, on the CPU, where one question takes a few milliseconds. Loaded once a process, on first use.

    `model` is the hub id or folder of a BERT sentence encoder.
    """

    def __init__(self, model: str = MODEL) -> None:
        self.model = model

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))  # So that a batch needs little padding.
        vectors: dict[int, list[float]] = {}
        with _BUSY:
            for first in range(0, len(texts), BATCH):
                batch = order[first : first + BATCH]
                vectors.update(zip(batch, _loaded(self.model).embed([texts[at] for at in batch]), strict=True))
        return [vectors[at] for at in range(len(texts))]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def answering(query: str, texts: list[str]) -> list[float]:
    """The log odds that each of a few English texts answers the query, from reading the two together."""
    with _BUSY:
        return _loaded(CROSS_ENCODER).rate(query, texts)


@cache
def _loaded(model: str) -> "Bert":
    from ltr_agent.exemplars.bert import Bert

    return Bert(model)
