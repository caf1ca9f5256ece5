"""The built-in exemplars and the user's, in a faiss index, and where an answer lies."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings

from ltr_agent import notation
from ltr_agent.array_cache import Arrays, cached_arrays
from ltr_agent.evidence import VISUAL, Sense
from ltr_agent.exemplars import files as storage
from ltr_agent.exemplars import senses
from ltr_agent.exemplars.embeddings import MiniLM
from ltr_agent.exemplars.features import Vectors
from ltr_agent.exemplars.files import Exemplar, key_of
from ltr_agent.exemplars.kinds import KindSpace
from ltr_agent.exemplars.senses import SenseMap
from ltr_agent.folders import cache_folder
from ltr_agent.plan import Plan

CANDIDATES = 200
# Added to the cosine of a user's exemplar: enough to lead those of its kind, too little to reach another kind.
OWN_BONUS = 0.1


class ExemplarBank:
    """The built-in exemplars, then those in `files`, then those saved. A later one replaces an earlier one
    for the same question. Nothing is read until it is needed, and a file is read again when it changes.
    """

    def __init__(self, embeddings: Embeddings | None = None, files: Sequence[str | Path] = ()) -> None:
        self._embeddings = MiniLM() if embeddings is None else embeddings
        self._files = [Path(file).expanduser() for file in files]
        self._busy = threading.Lock()
        self._versions: object = None
        self._own: dict[Path, list[Exemplar]] = {}
        self._vectors: dict[str, Vectors] = {}
        self._spaces: dict[bool, KindSpace] = {}
        self._shelves: dict[bool, tuple[list[Exemplar], Any]] = {}

    def nearest(self, question: str, options: Sequence[str] = (), count: int = 3) -> list[Exemplar]:
        """Exemplars of the same kind as the question, nearest first.

        If their plans all open alike, the last gives way to the nearest that does not, so there is a choice.
        """
        with self._busy:
            self._refresh()
            embedded = np.array([self._embeddings.embed_query(question)], np.float32)
            visual = self._senses.sense(question, embedded) in VISUAL
            exemplars, index = self._shelf(visual)
            query = self._spaces[visual].place([question], embedded)
            scores, rows = index.search(query, min(max(count, CANDIDATES), len(exemplars)))
        hits = zip(scores[0], (exemplars[row] for row in rows[0]), strict=True)
        found = [(float(score) + OWN_BONUS * each.own, each) for score, each in hits]
        key = key_of(question, options)
        found.sort(key=lambda hit: (hit[1].key == key, hit[0]), reverse=True)
        ranked = [
            each.model_copy(update={"likeness": round(score, 2)})
            for score, each in found
            if options or notation.EACH_OPTION not in each.plan
        ]
        chosen = ranked[:count]
        openers = {notation.opener_of(each.plan) for each in chosen}
        if len(chosen) > 2 and len(openers) == 1:
            chosen[-1] = next((each for each in ranked if notation.opener_of(each.plan) not in openers), chosen[-1])
        return chosen

    def sense(self, text: str) -> Sense:
        """Where the answer to a question, or a thing to find, lies. In doubt it is "either"."""
        with self._busy:
            return self._senses.sense(text, np.array([self._embeddings.embed_query(text)], np.float32))

    def save(self, question: str, options: Sequence[str], plan: Plan) -> Exemplar:
        """Keep a plan, so that this question and others like it are planned that way from now on."""
        return storage.save(question, options, notation.write(plan, options))

    @cached_property
    def _built_in(self) -> list[Exemplar]:
        return storage.read_file(storage.BUILT_IN)

    @cached_property
    def _senses(self) -> SenseMap:
        def fitted() -> Arrays:
            labelled = senses.lessons(self._built_in)
            return senses.fit(labelled, self._embedded(list(labelled)))

        texts = [path.read_text("utf-8") for path in (storage.BUILT_IN, senses.LABELLED)]
        return SenseMap(self._kept("senses", [senses.RIDGE, senses.FRAMING_USES, texts], fitted))

    def _refresh(self) -> None:
        saved = storage.saved_file()
        paths = [*self._files, *([saved] if saved.exists() else [])]
        versions = [(path, _version(path)) for path in paths]
        if versions == self._versions:
            return
        # Read first, so that a faulty file is reported before any model loads.
        self._own = {path: storage.read_file(path) for path in paths}
        self._embed(self._built_in, "built-in")
        for path, exemplars in self._own.items():
            self._embed(exemplars, str(path.resolve()))
        self._shelves, self._versions = {}, versions

    def _shelf(self, visual: bool) -> tuple[list[Exemplar], Any]:
        """Exemplars with their index. Those about words are kept from a visual question, which may read alike:
        "When is the launch?" is one look, and "When is the cake cut?" is a search.
        """
        import faiss

        if visual not in self._shelves:
            built_in = [each for each in self._built_in if each.sense == "seen" or not visual]
            if visual not in self._spaces:
                self._spaces[visual] = KindSpace(built_in, self._vectors_of(built_in))
            exemplars = list({each.key: each for each in chain(built_in, *self._own.values())}.values())
            placed = self._spaces[visual].place([each.question for each in exemplars], self._vectors_of(exemplars))
            index = faiss.IndexFlatIP(placed.shape[1])
            index.add(placed)
            self._shelves[visual] = exemplars, index
        return self._shelves[visual]

    def _vectors_of(self, exemplars: Sequence[Exemplar]) -> Vectors:
        return np.stack([self._vectors[each.question] for each in exemplars])

    def _embed(self, exemplars: Sequence[Exemplar], source: str) -> None:
        if questions := [each.question for each in exemplars]:
            kept = self._kept(source, questions, lambda: {"vectors": self._embedded(questions)})
            self._vectors.update(zip(questions, kept["vectors"], strict=True))

    def _embedded(self, texts: list[str]) -> Vectors:
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, np.array(self._embeddings.embed_documents(new), np.float32), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def _kept(self, source: str, inputs: object, make: Callable[[], Arrays]) -> Arrays:
        """Only what comes of a MiniLM is kept on disk: nothing says which model another object holds."""
        if not isinstance(self._embeddings, MiniLM):
            return make()
        path = cache_folder() / "exemplars" / f"{_digest(source)}.npz"
        return cached_arrays(path, _digest([self._embeddings.model, inputs]), make)


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # Reading it names the cause.
    return status.st_ino, status.st_mtime_ns, status.st_size


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
