"""The built-in exemplars and the user's, in one faiss index."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from langchain_core.embeddings import Embeddings

from ltr_agent import notation
from ltr_agent.evidence import Sense
from ltr_agent.exemplars import files as storage
from ltr_agent.exemplars import senses
from ltr_agent.exemplars.embeddings import MiniLM
from ltr_agent.exemplars.features import Vectors
from ltr_agent.exemplars.files import Exemplar, key_of
from ltr_agent.exemplars.kinds import KindSpace
from ltr_agent.exemplars.senses import Arrays, SenseMap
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
        self._placed: dict[str, Vectors] = {}
        self._exemplars: list[Exemplar] = []
        self._index: Any = None

    def nearest(self, question: str, options: Sequence[str] = (), count: int = 3) -> list[Exemplar]:
        """Exemplars of the same kind as the question, nearest first.

        If their plans all open alike, the last gives way to the nearest that does not, so there is a choice.
        """
        with self._busy:
            self._refresh()
            query = self._space.place([question], np.array([self._embeddings.embed_query(question)], np.float32))
            scores, rows = self._index.search(query, min(max(count, CANDIDATES), len(self._exemplars)))
            found = [(float(score), self._exemplars[row]) for score, row in zip(scores[0], rows[0], strict=True)]
        key = key_of(question, options)
        found.sort(key=lambda hit: (hit[1].key == key, hit[0] + OWN_BONUS * hit[1].own), reverse=True)
        ranked = [
            each.model_copy(update={"likeness": round(score + OWN_BONUS * each.own, 2)})
            for score, each in found
            if options or notation.EACH_OPTION not in each.plan
        ]
        chosen = ranked[:count]
        openers = {notation.opener_of(each.plan) for each in chosen}
        if len(chosen) > 2 and len(openers) == 1:
            chosen[-1] = next((each for each in ranked if notation.opener_of(each.plan) not in openers), chosen[-1])
        return chosen

    def sense(self, text: str) -> Sense:
        """Where the answer to a question, or a thing to find, lies. In doubt it is "seen"."""
        with self._busy:
            return self._senses.sense(text, np.array([self._embeddings.embed_query(text)], np.float32))

    def save(self, question: str, options: Sequence[str], plan: Plan) -> Exemplar:
        """Keep a plan, so that this question and others like it are planned that way from now on."""
        return storage.save(question, options, notation.write(plan, options))

    @cached_property
    def _built_in(self) -> list[Exemplar]:
        return storage.read_file(storage.BUILT_IN)

    @cached_property
    def _space(self) -> KindSpace:
        questions = [exemplar.question for exemplar in self._built_in]
        embedded = self._embedded(questions, "built-in")
        space = KindSpace(self._built_in, embedded)
        self._placed.update(zip(questions, space.place(questions, embedded), strict=True))
        return space

    @cached_property
    def _senses(self) -> SenseMap:
        def fitted() -> Arrays:
            labelled = senses.lessons(self._built_in)
            return senses.fit(labelled, np.array(self._embeddings.embed_documents(list(labelled)), np.float32))

        texts = [path.read_text("utf-8") for path in (storage.BUILT_IN, senses.LABELLED)]
        return SenseMap(self._kept("senses", [senses.RIDGE, senses.FRAMING_USES, texts], fitted))

    def _refresh(self) -> None:
        import faiss

        saved = storage.saved_file()
        paths = [*self._files, *([saved] if saved.exists() else [])]
        versions = [(path, _version(path)) for path in paths]
        if versions == self._versions:
            return
        # Read first, so that a faulty file is reported before any model loads.
        own = {path: storage.read_file(path) for path in paths}
        space = self._space
        for path, exemplars in own.items():
            if new := [each.question for each in exemplars if each.question not in self._placed]:
                placed = space.place(new, self._embedded(new, str(path.resolve())))
                self._placed.update(zip(new, placed, strict=True))
        latest = {each.key: each for exemplars in (self._built_in, *own.values()) for each in exemplars}
        self._exemplars = list(latest.values())
        vectors = np.stack([self._placed[each.question] for each in self._exemplars])
        self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)
        self._versions = versions

    def _embedded(self, questions: list[str], source: str) -> Vectors:
        def embedded() -> Arrays:
            return {"vectors": np.array(self._embeddings.embed_documents(questions), np.float32)}

        return self._kept(source, questions, embedded)["vectors"]

    def _kept(self, source: str, inputs: object, make: Callable[[], Arrays]) -> Arrays:
        """Only what comes of a MiniLM is kept on disk: nothing says which model another object holds."""
        if not isinstance(self._embeddings, MiniLM):
            return make()
        path = cache_folder() / "exemplars" / f"{_digest(source)}.npz"
        digest = _digest([self._embeddings.model, inputs])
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


def _version(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None  # Reading it names the cause.
    return status.st_ino, status.st_mtime_ns, status.st_size


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
