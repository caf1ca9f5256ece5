"""From subtitle cues as they are shown to the words that were said, and who said them. Pure."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from ltr_agent.evidence import Quote
from ltr_agent.video.sentences import SENTENCE_END

# Rolling captions hold the old line for an instant before the next one appears.
INSTANT = 0.1
# A speaker's unfinished sentence runs on into a cue that starts within this many seconds.
RUN_ON_SECONDS = 2

_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
_TAG = re.compile(
    r"<rt>[^<>]*|</?(?:[bcisuvp]|br|div|em|font|lang|r[pt]|ruby|span|strong)(?:[\s./][^<>]*)?>|\{\\[^{}]*\}",
    re.IGNORECASE,
)
_UNSEEN = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\u2669-\u266c]")
_TURN = re.compile(r"^(?:>>+|[-\u2013\u2014](?![\d-]))\s*")
_NAME = r"[^\W\d_][\w.'\u2019#-]{0,30}(?: [\w.'\u2019#-]{1,30}){0,3}"
_LABEL = re.compile(rf"\[?({_NAME})\]?(?: ?[(\[][^()\[\]]*[)\]])?(?::(?: |$)|\uff1a)")
_BRACKETED_NAME = re.compile(rf"\[(?=[A-Z][a-z])({_NAME})\] (?=\w)")
_SOUND = re.compile(
    r"(?<!\w)\[[^\[\]]{2,200}\]|\u3010[^\u3010\u3011]*\u3011"  # Square brackets, unless they index something.
    r"|^[(\uff08][^()\uff08\uff09]*[)\uff09]|^\*[^*]*\*$"
    r"|\((?:LAUGH\w*|APPLAUSE|[A-Z ]{3,30}ING|[Ll]augh\w*|[Aa]pplause)\)"  # Other round ones hold asides and acronyms.
)


class Cue(NamedTuple):
    """`text` still has its line breaks, tags and entities."""

    start: float
    end: float
    text: str
    speaker: str = ""


class _Line(NamedTuple):
    voice: str
    text: str


def spoken(cues: Iterable[Cue]) -> list[Quote]:
    """In order, one quote for each speaker's turn in a cue."""
    ordered = sorted(cues, key=lambda cue: cue.start)
    shown = _unrolled([(cue, lines) for cue in ordered if (lines := _lines(cue))])
    names = _names([lines for _, lines in shown])
    quotes: list[Quote] = []
    for cue, lines in shown:
        for speaker, text in _turns(lines, names):
            if speaker is None and quotes and cue.start - quotes[-1].end < RUN_ON_SECONDS:
                speaker = "" if SENTENCE_END.search(quotes[-1].text) else quotes[-1].speaker
            end = max(cue.end, cue.start + INSTANT)
            quotes.append(Quote(start=cue.start, end=end, text=text, speaker=speaker or ""))
    return quotes


def _lines(cue: Cue) -> list[_Line]:
    parts = [cue.speaker, *_VOICE.split(cue.text)]
    voices = zip(parts[::2], parts[1::2], strict=True)
    return [_Line(_plain(voice), text) for voice, said in voices for text in map(_plain, said.splitlines()) if text]


def _plain(text: str) -> str:
    return " ".join(_UNSEEN.sub("", html.unescape(_TAG.sub("", re.sub(r"(?i)<br ?/?>", " ", text)))).split())


def _unrolled(shown: Sequence[tuple[Cue, list[_Line]]]) -> list[tuple[Cue, list[_Line]]]:
    """Without the lines that a cue only keeps on screen from the one before."""
    kept = list(shown[:1])
    for (before, old), (cue, lines) in pairwise(shown):
        said_twice = lines == old and cue.start >= before.end and cue.end - cue.start > INSTANT
        repeated = 0
        if cue.start - before.end < INSTANT and not said_twice:
            repeated = next((n for n in range(min(len(old), len(lines), 8), 0, -1) if old[-n:] == lines[:n]), 0)
        if lines[repeated:]:
            kept.append((cue, lines[repeated:]))
    return kept


def _names(cues: Sequence[Sequence[_Line]]) -> set[str]:
    """The labels that name speakers. "Remember:" looks like one, so it takes capitals, recurring or company."""
    found = (_LABEL.match(_TURN.sub("", line.text)) for lines in cues for line in lines)
    counts = Counter(label[1] for label in found if label and not any(word[0].islower() for word in label[1].split()))
    usual = counts.total() > 1 and 3 * counts.total() >= len(cues)
    return {name for name, count in counts.items() if usual or count > 2 or name.isupper()}


def _turns(lines: Sequence[_Line], names: set[str]) -> list[tuple[str | None, str]]:
    """A speaker of None may be the one from the cue before; "" is someone else, unnamed."""
    turns: list[tuple[str | None, list[str]]] = []
    for voice, text in lines:
        speaker = voice or None
        if dash := _TURN.match(text):
            speaker, text = voice, text[dash.end() :]
        label = _LABEL.match(text)
        if not (label and label[1] in names and voice in ("", label[1])):
            label = _BRACKETED_NAME.match(text) if dash else None
        if label:
            speaker, text = label[1], text[label.end() :]
        if not turns or dash or speaker not in (None, turns[-1][0]):
            turns.append((speaker, []))
        turns[-1][1].append(text)
    said = [(speaker, " ".join(_SOUND.sub("", " ".join(texts).strip()).split())) for speaker, texts in turns]
    return [(speaker, text) for speaker, text in said if any(map(str.isalnum, text))]
