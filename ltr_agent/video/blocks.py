"""From what was read at each change to blocks of text, each for as long as it stays on screen. Pure."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ltr_agent.evidence import Quote

# A line that is back within this many seconds, with this share of its page still in view, was only covered.
LONGEST_COVER, PAGE_IN_VIEW = 20.0, 1 / 3
# How alike a line is to itself with a pointer on it.
MISREAD = 0.9


@dataclass
class _Line:
    text: str
    start: float
    end: float


def blocks(readings: Sequence[Quote]) -> list[Quote]:
    """`readings` follow one another, and each holds a whole screen. Lines that come and go together make a block."""
    screens = [{_key(text): text for text in reading.text.splitlines()} for reading in readings]
    lines: list[_Line] = []
    showing: dict[str, _Line] = {}
    for number, (reading, screen) in enumerate(zip(readings, screens, strict=True)):
        covered = []
        if len(showing.keys() & screen.keys()) >= PAGE_IN_VIEW * len(showing):
            soon = _keys_soon(readings, screens, number)
            covered = [key for key in showing if key not in screen and key in soon]
        showing = {key: line for key, line in showing.items() if key in screen or key in covered}
        for key, text in screen.items():
            if key not in showing and not any(_what_is_left(key, whole) for whole in covered):
                showing[key] = _Line(text, reading.start, reading.end)
                lines.append(showing[key])
        for line in showing.values():
            line.end = reading.end
    together = defaultdict(list)
    for line in lines:
        together[line.start, line.end].append(line.text)
    return [
        Quote(start=start, end=end, text="\n".join(texts), source="screen")
        for (start, end), texts in sorted(together.items())
    ]


def _key(text: str) -> str:
    """Two readings of one line differ most in their spaces and stops. A changed letter or digit is a new line."""
    return "".join(text.casefold().split()).strip(".,:;·•")


def _keys_soon(readings: Sequence[Quote], screens: Sequence[dict[str, str]], number: int) -> set[str]:
    keys: set[str] = set()
    for later in range(number + 1, len(readings)):
        if readings[later].start - readings[number].start > LONGEST_COVER:
            break
        keys.update(screens[later])
    return keys


def _what_is_left(piece: str, whole: str) -> bool:
    """Whether `piece` is a covered line misread, or an end of it, give or take the letter that was cut through."""
    if re.findall(r"\d", piece) == re.findall(r"\d", whole) and SequenceMatcher(None, piece, whole).ratio() > MISREAD:
        return True
    return len(piece) < len(whole) and (whole.startswith(piece[:-1] or piece) or whole.endswith(piece[1:] or piece))
