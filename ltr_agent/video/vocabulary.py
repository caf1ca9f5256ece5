"""The terms that frames are matched against (VidIL's visual tokens), and their vectors."""

import hashlib
import json
import re
import threading
from functools import cached_property
from pathlib import Path

import numpy as np

from ltr_agent.array_cache import cached_arrays
from ltr_agent.errors import InputError
from ltr_agent.folders import cache_folder
from ltr_agent.progress import report
from ltr_agent.text_files import lines_of
from ltr_agent.video.clip import FrameEncoder, Vectors

BUILT_IN = Path(__file__).with_name("vocabulary.txt")
# How a term of each kind is put to the encoder.
KINDS = {"objects": "a photo of {}", "events": "a video of {}", "attributes": "a photo of something {}"}
MAX_TERMS, LONGEST_TERM = 50_000, 100
BATCH = 100


class Vocabulary:
    """The built-in terms, or those of `file` in their place. Read on first use, and safe to share between threads."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = Path(file or BUILT_IN).expanduser()
        self._vectors: dict[tuple[str, str], Vectors] = {}
        self._encoding = threading.Lock()

    @cached_property
    def terms(self) -> dict[str, list[str]]:
        """By kind."""
        return _read(self._file)

    @property
    def objects(self) -> list[str]:
        return self.terms["objects"]

    @property
    def events(self) -> list[str]:
        return self.terms["events"]

    @property
    def attributes(self) -> list[str]:
        return self.terms["attributes"]

    def vectors(self, kind: str, encoder: FrameEncoder) -> Vectors:
        """A row for each term of a kind that has some."""
        with self._encoding:
            if (kind, encoder.name) not in self._vectors:
                texts = [KINDS[kind].format(term) for term in self.terms[kind]]
                name = hashlib.sha256(json.dumps([encoder.name, texts]).encode()).hexdigest()[:32]
                path = cache_folder() / "vocabulary" / f"{name}.npz"
                kept = cached_arrays(path, name, lambda: {"vectors": _encoded(encoder, texts, kind)})
                self._vectors[kind, encoder.name] = kept["vectors"]
            return self._vectors[kind, encoder.name]


def _encoded(encoder: FrameEncoder, texts: list[str], kind: str) -> Vectors:
    parts = []
    for first in range(0, len(texts), BATCH):
        parts.append(encoder.texts(texts[first : first + BATCH]))
        report(f"Learning the vocabulary's {kind}", min(first + BATCH, len(texts)), len(texts))
    return np.concatenate(parts, dtype=np.float32)


def _read(path: Path) -> dict[str, list[str]]:
    headings = ", ".join(f"[{kind}]" for kind in KINDS)
    terms: dict[str, dict[str, None]] = {kind: {} for kind in KINDS}
    kind = None
    for number, line in enumerate(lines_of(path, "the vocabulary"), 1):
        if heading := re.fullmatch(r"\[\s*(.*?)\s*\]", line):
            kind = heading[1].casefold()
        if not line or line.startswith("#") or (heading and kind in terms):
            continue
        if kind not in terms:
            raise InputError(f"{path}, line {number}: terms go under a heading, one of {headings}.")
        listed = [" ".join(term.split()) for term in line.split(",") if term.strip()]
        if any(len(term) > LONGEST_TERM for term in listed):
            raise InputError(f"{path}, line {number}: a term is over {LONGEST_TERM} characters. Part them with commas.")
        terms[kind].update(dict.fromkeys(listed))
    count = sum(map(len, terms.values()))
    if count > MAX_TERMS:
        raise InputError(f"The vocabulary {path} is over the limit of {MAX_TERMS:,} terms.")
    if not count:
        raise InputError(f"The vocabulary {path} has no terms. List some under {headings}.")
    return {kind: list(listed) for kind, listed in terms.items()}
