"""Timed words as sentences, and the ones to show a model that is asked about them. Pure."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ltr_agent.evidence import Quote
from ltr_agent.video.core import spread
from ltr_agent.wording import content

# Captions with no punctuation are parted at a pause, or once they reach this many characters.
PAUSE_SECONDS, LONG_SENTENCE = 1.5, 240
# The share of a neighbour's score that a sentence takes, from the third before it to the third after it.
_BESIDE = (0.75, 0.88, 0.95, 1, 0.9, 0.75, 0)
_END = r"(?<!\b[A-Z])(?<!\b[DM][rs])(?<!\bMrs)(?<!\bSt)[.!?][\"')\u201d]?|[\u3002\uff01\uff1f]"
_SENTENCE = re.compile(rf"\S.*?(?:(?:{_END})(?=\s|$|(?<=[\u3002\uff01\uff1f]))|$)", re.DOTALL)
_FINISHED = re.compile(rf"(?:{_END})$")
# Words about the telling are in a question, and not in what is told.
_TELLING = content(
    "say says said mention talk speak spoken speaker speech discuss tell told narrator narration narrate presenter "
    "hear heard according about explain describe refer"
)
_SHOWING = content("screen show shown see seen visible picture footage display appear activity look watch scene shot")
_VAGUE = _SHOWING | content(
    "voice state bring brought come topic subject main point word video recording clip audio lecture text read "
    "written write going here moment part bit while as just right summarise summarize summary list every all learn "
    "find cover play thing can get"
)


def sentences(cues: Sequence[Quote]) -> list[Quote]:
    """Cues are cut to fit a screen. A sentence that ends inside one gets its share of the time, by length."""
    found: list[Quote] = []
    for part in (part for cue in cues for part in _parted(cue)):
        last = found[-1] if found else None
        if (
            last
            and last.speaker == part.speaker
            and part.start - last.end < PAUSE_SECONDS
            and len(last.text) < LONG_SENTENCE
            and not _FINISHED.search(last.text)
        ):
            found[-1] = last.model_copy(update={"end": max(last.end, part.end), "text": f"{last.text} {part.text}"})
        else:
            found.append(part)
    return found


def _parted(cue: Quote) -> Iterator[Quote]:
    pace = (cue.end - cue.start) / max(len(cue.text), 1)
    for match in _SENTENCE.finditer(cue.text):
        start, end = (round(cue.start + pace * place, 2) for place in match.span())
        yield cue.model_copy(update={"start": start, "end": end, "text": " ".join(match[0].split())})


def topic(text: str) -> set[str]:
    """The stems that say what a question is about. "What does she say?" has none."""
    return content(text) - _TELLING - _VAGUE


def asks_for_speech(text: str) -> bool:
    """Whether it says so in as many words."""
    return bool(content(text) & _TELLING - {"about"})


def asks_for_picture(text: str) -> bool:
    """Whether it says so in as many words."""
    return bool(content(text) & _SHOWING)


def subject(text: str) -> str:
    """From "she mentions the budget" to "the budget"."""
    kept = [word for word in text.split() if not content(word) & _TELLING]
    return re.sub(r"(?i)\b(?:the )?(?:he|she|they|we|someone) ", "", " ".join(kept)) or text


def gist(text: str) -> str:
    """From "What action items are mentioned?" to "action items"."""
    words = text.strip(" ?.!").split()
    telling = [number for number, word in enumerate(words) if topic(word)]
    return " ".join(words[telling[0] : telling[-1] + 1]) if telling else text


def coverage(wanted: set[str], texts: Sequence[str]) -> NDArray[np.float64]:
    """The share of the `wanted` stems that each text holds. A stem counts for more, the fewer texts hold it."""
    held = [content(text) & wanted for text in texts]
    counts = Counter(stem for stems in held for stem in stems)
    weights = {stem: math.log(1 + (len(texts) + 1) / max(counts[stem], 1)) for stem in wanted}
    total = sum(weights.values()) or 1
    return np.array([sum(weights[stem] for stem in stems) / total for stems in held], np.float64)


def excerpt(quotes: Sequence[Quote], scores: NDArray[np.float64], characters: int) -> list[Quote]:
    """The best quotes that fit, in order, and at least one. A good one's neighbours rise, as they may hold its "it"."""
    reach = len(_BESIDE) // 2
    lifted = (sliding_window_view(np.pad(scores, reach), len(_BESIDE)) * _BESIDE).max(axis=1)
    taken: list[int] = []
    for number in np.argsort(-lifted, kind="stable"):
        characters -= len(str(quotes[number]))
        if taken and characters < 0:
            break
        taken.append(int(number))
    return [quotes[number] for number in sorted(taken)]


def sample(quotes: Sequence[Quote], characters: int) -> list[Quote]:
    """Quotes from all over, of about that many characters together."""
    size = sum(len(str(quote)) for quote in quotes)
    chosen = spread(quotes, max(1, len(quotes) * characters // size)) if size > characters else quotes
    return [quote.model_copy(update={"text": quote.text[:characters]}) for quote in chosen]


def stretches(quotes: Sequence[Quote], characters: int) -> list[list[Quote]]:
    """Runs of quotes in order, each ending once it has that many characters."""
    runs: list[list[Quote]] = []
    room = 0
    for quote in quotes:
        if room <= 0:
            runs.append([])
            room = characters
        runs[-1].append(quote)
        room -= len(quote.text)
    return runs
