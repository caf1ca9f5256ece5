"""Matching the English names of things, one or many. Pure."""

import functools
import re
from collections.abc import Sequence

LONGEST_TERM = 4  # In words.
_PLURALS = {
    "people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse", "knives": "knife",
    "shelves": "shelf", "leaves": "leaf", "feet": "foot", "teeth": "tooth", "geese": "goose", "buses": "bus",
}  # fmt: skip
# Not the plurals of glass and short.
_ONLY_PLURAL = {"glasses", "shorts"}


def words_of(name: str) -> tuple[str, ...]:
    """In lower case and the singular, so that "Hot-dogs" and "hot dog" are equal."""
    return tuple(map(_singular, re.findall(r"[^\W_]+", name.casefold())))


def mentioned(text: str, terms: Sequence[str]) -> list[str]:
    """The terms in `text`, in its order. The longest wins, so a hot dog is no dog."""
    known, found = _by_words(tuple(terms)), []
    for clause in re.split(r"[.,;:?!]", text):
        words = words_of(clause)
        while words:
            length = next((n for n in range(LONGEST_TERM, 0, -1) if words[:n] in known), None)
            if length:
                found.append(known[words[:length]])
            words = words[length or 1 :]
    return list(dict.fromkeys(found))


def _singular(word: str) -> str:
    if word in _PLURALS or word in _ONLY_PLURAL:
        return _PLURALS.get(word, word)
    word = re.sub(r"(?:(?<=ch|sh|ss)|(?<=x))es$|(?<=\w[^su])s$", "", word)
    return re.sub(r"(?<=\w\w)ie$", "y", word)  # Of puppies, and of cookie and cookies alike.


@functools.lru_cache(4)
def _by_words(terms: tuple[str, ...]) -> dict[tuple[str, ...], str]:
    return {words_of(term): term for term in reversed(terms)}
