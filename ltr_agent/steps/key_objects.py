"""The things that an answer rests on, and the frames that show them (VideoEspresso's evidence).

A capable model names them before its answer, in the same call. For a small one the index does it, with no call.
"""

import re
from collections.abc import Sequence

import numpy as np

from ltr_agent.evidence import KeyObject
from ltr_agent.steps.kit import Kit
from ltr_agent.tree import Answer
from ltr_agent.video.footage import Footage
from ltr_agent.video.nouns import mentioned

PROMPTS = {
    "answer_leaf.objects": """\
Before the answer, write one line with up to {{ most }} things in view that it rests on, named in English, \
and the frames that show each. The frames count from 0 to {{ last }}. Use this form:
Key objects: name (frame, frame); name (frame)"""
}
MOST, LONGEST_NAME = 4, 60
TOKENS = 60  # What that line may take.
# The index's log odds against everyday scenes, one of which may be the thing itself. Cars seen from above
# scored -2.3 to -1.5, and absent things mostly under -3.
SEEN = -2.5

HEADING = re.compile(r"(?:^[\W_]*?(?:key )?|[*_]*\bkey )objects?[*_ ]*[:\uff1a][*_ ]*", re.IGNORECASE | re.MULTILINE)
_NUMBERS = r"(?:[\d\s,#&\uff0c\u3001\u2013-]|frames?|and|to)"
_ITEM = re.compile(rf"([^;:,()\[\]\n\uff08\uff1a\uff1b]{{1,200}})[(\[\uff08]({_NUMBERS}+)[)\]\uff09]", re.IGNORECASE)
_ONLY_ITEMS = re.compile(rf"(?:[^:\uff1a]{{0,30}}[:\uff1a])?(?:{_ITEM.pattern}[;,.\uff1b\s]*)+", re.IGNORECASE)
_BULLET = re.compile(r"\s*[-*\u2022]\s.*\d")
_ANSWER = re.compile(r"[*_]*\banswer[*_]*:[*_ ]*", re.IGNORECASE)


def split_off(reply: str, times: Sequence[float]) -> tuple[list[KeyObject], str]:
    """The objects that a reply names in frames at `times`, and the rest of it."""
    listed, rest, listing = [], [], False
    for number, line in enumerate(reply.strip().splitlines()):
        if heading := HEADING.search(line):
            items, *answer = _ANSWER.split(line[heading.end() :], maxsplit=1)
            listed.append(items)
            rest += [line[: heading.start()], *answer]
            listing = not answer and not items.strip()
        elif (listing and _BULLET.match(line)) or ((listing or not number) and _ONLY_ITEMS.fullmatch(line)):
            listed.append(line)  # Under the heading, or with one in the question's language.
        else:
            rest.append(line)
            listing = listing and not line.strip()
    frames: dict[str, set[int]] = {}
    for name, numbers in _ITEM.findall("\n".join(listed)):
        name = " ".join(name.strip(' -*_.`"\u2022').casefold().split())
        if (shown := _numbers(numbers, len(times))) and 0 < len(name) <= LONGEST_NAME:
            frames.setdefault(name, set()).update(shown)
    objects = [KeyObject(name=name, frames=[times[n] for n in sorted(shown)]) for name, shown in frames.items()]
    text = "\n".join(rest).strip()
    label = _ANSWER.match(text)
    return objects[:MOST], text[label.end() :].strip() if label else text


def named(kit: Kit, footage: Footage, question: str, answer: Answer) -> list[KeyObject]:
    """The vocabulary's objects that the question or the answer mentions, and that the index sees in its frames."""
    if answer.status != "done" or not answer.frames:
        return []
    terms = mentioned(f"{answer.answer or ''}. {question}", kit.vocabulary.objects)[:MOST]
    if not terms:
        return []
    rows = [int(np.abs(footage.timeline.times - time).argmin()) for time in answer.frames]
    seen = footage.matches(terms)[:, rows] > SEEN
    return [
        KeyObject(name=term, frames=sorted({time for time, there in zip(answer.frames, row, strict=True) if there}))
        for term, row in zip(terms, seen, strict=True)
        if row.any()
    ]


def _numbers(text: str, count: int) -> set[int]:
    """Of the frames that exist, those that "0, 2-4" names."""
    ranges = re.findall(r"(\d{1,9})(?:\s*(?:[-\u2013]|to)\s*(\d{1,9}))?", text)
    return {n for n in range(count) for first, last in ranges if int(first) <= n <= int(last or first)}
