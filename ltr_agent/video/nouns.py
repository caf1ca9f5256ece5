"""Matching the English names of things, one or many. Pure."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

LONGEST_TERM = 4  # In words.
_PLURALS = {
    "people": "person", "men": "man", "women": "woman", "children": "child", "mice": "mouse", "knives": "knife",
    "shelves": "shelf", "leaves": "leaf", "feet": "foot", "teeth": "tooth", "geese": "goose", "buses": "bus",
}  # fmt: skip
# Not the plurals of glass and short.
_ONLY_PLURAL = {"glasses", "shorts"}
COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "grey")
_SHADES = {"gray": "grey", "silver": "grey", "violet": "purple"}
_DETERMINERS = {"a", "an", "the", "some", "one", "two", "three", "four", "five", "several"}
# Other names for the labels of common detectors, and kinds of them. A word with a second meaning has no place here.
_KINDS_OF = {
    "person": "man, woman, boy, girl, child, kid, baby, lady, guy, human, adult, pedestrian, cyclist, worker",
    "car": "automobile, sedan, hatchback, suv, taxi",
    "bicycle": "bike",
    "motorcycle": "motorbike",
    "airplane": "aeroplane, plane, aircraft",
    "truck": "lorry, pickup truck",
    "boat": "ship, sailboat, yacht, canoe, kayak",
    "dog": "puppy",
    "cat": "kitten",
    "couch": "sofa",
    "tv": "television",
    "cell phone": "phone, mobile phone, smartphone, cellphone",
    "refrigerator": "fridge",
    "bottle": "water bottle, plastic bottle, glass bottle, wine bottle",
    "cup": "mug, coffee cup",
    "sports ball": "ball, soccer ball, tennis ball",
    "dining table": "table",
    "potted plant": "houseplant",
    "donut": "doughnut",
    "remote": "remote control",
}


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


def without_colour(name: str) -> tuple[str, str]:
    """("red", "car") from "the red car". The colour is empty if the name opens with none."""
    words = list(itertools.dropwhile(_DETERMINERS.__contains__, name.casefold().split()))
    colour = _SHADES.get(words[0], words[0]) if words[1:] else ""
    return (colour, " ".join(words[1:])) if colour in COLOURS else ("", " ".join(words))


def label_for(noun: str, labels: Iterable[str]) -> str | None:
    """The label that the whole of `noun` is, or is a kind of. A car park is no car, nor a toy car."""
    words, known = words_of(noun), _by_words(tuple(labels))
    wider = (label for label, kinds in _KINDS_OF.items() if words in map(words_of, kinds.split(",")))
    return known.get(words) or next((known[words_of(label)] for label in wider if words_of(label) in known), None)


def _singular(word: str) -> str:
    if word in _PLURALS or word in _ONLY_PLURAL:
        return _PLURALS.get(word, word)
    word = re.sub(r"(?:(?<=ch|sh|ss)|(?<=x))es$|(?<=\w[^su])s$", "", word)
    return re.sub(r"(?<=\w\w)ie$", "y", word)  # Of puppies, and of cookie and cookies alike.


@functools.lru_cache(4)
def _by_words(terms: tuple[str, ...]) -> dict[tuple[str, ...], str]:
    return {words_of(term): term for term in reversed(terms)}
