"""Locating and answering by words: speech, and text on screen."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import current_ledger
from ltr_agent.models.request import Request
from ltr_agent.passages import coverage, topic
from ltr_agent.spans import merge
from ltr_agent.steps.asking import SENTENCE, Asking, chosen, softmax
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.words import EXCERPT, MATCH, RELATED, SMALL_EXCERPT, STRONG, Near, Words, as_notes
from ltr_agent.tree import Answer

PROMPTS = {
    "locate_segment.lines": """\
These lines are said or shown in a video.
{% for line in lines %}
Line {{ loop.index }}: {{ line }}
{% endfor %}
In which lines is this found: {{ query }}
Reply with their numbers alone. If it is in none, reply: none""",
    "answer_leaf.briefly": "Answer the question from what is said, in a few words.",
}
# A sentence that falls this far short of the best one is about something else.
FALL = 0.08
CERTAIN = 0.7  # Beyond this, a match is no reason to doubt the others more.
FEW_SENTENCES, CHANCE = 45, 0.02
LINES = 24, 120  # The fewest and the most that a capable model chooses among.
# Sentences this close make one mention.
SAME_MENTION = 3.0
QUOTED = 2
SHARPNESS = 8  # From relevance to log odds.
_READ = [
    (
        "We thought about taking the train, but it was sold out. So we hired a minibus. The driver used to be a pilot.",
        "How did they travel?",
        "By minibus.",
    ),
    (
        "People think the cracks come from frost. Actually the roots of the lime tree are lifting the wall.",
        "What damaged the wall?",
        "The roots of a tree.",
    ),
]


def find(words: Words, floor: float) -> Answer:
    """Every mention. The search proposes, and a capable model confirms; for a small one, `floor` decides."""
    scores = np.ones(len(words.quotes)) if words.general else words.relevance
    numbers = None if words.general else _confirmed(words)
    if numbers is None:
        # Among more sentences, chance alone comes closer.
        floor += CHANCE * max(0, math.log2(len(scores) / FEW_SENTENCES + 1e-9))
        worded = coverage(topic(words.question), list(map(str, words.quotes))) > 0.999
        near_best = scores >= min(words.best, CERTAIN) - FALL
        numbers = np.flatnonzero((scores >= floor) & (near_best | worded)).tolist()
    else:
        scores = np.maximum(scores, STRONG)
    if not numbers:
        return nothing(words)
    quotes = [words.quotes[number] for number in numbers]
    spans = [words.span(words.quotes[number], score=_sureness(scores[number])) for number in numbers]
    spans = merge(spans, SAME_MENTION)
    text, sure = ", ".join(map(str, spans)), max(span.score for span in spans)
    return Answer(status="done", answer=text, confidence=sure, evidence=spans, quotes=quotes)


def nothing(words: Words) -> Answer:
    searched = f"None of the {len(words.quotes)} sentences" if words.quotes else "No words were found"
    text = f'Not found: "{words.question}". {searched} in {words.window}{" is about it" if words.quotes else ""}.'
    return Answer(status="not_found", answer=text, confidence=round(1 - _sureness(words.best), 4))


def _sureness(relevance: float) -> float:
    return round(float(np.clip(0.5 + relevance - MATCH, 0.05, 0.95)), 4)


def _confirmed(words: Words) -> list[int] | None:
    """The numbers of the quotes that the model picks among the likeliest, or None if it cannot say."""
    kit = words.kit.using(words.kit.reader)
    if kit.small or not words.quotes or not current_ledger().affords(1):
        return None
    count = np.clip((words.relevance > STRONG).sum(), *LINES)
    likely = sorted(np.argsort(-words.relevance, kind="stable")[:count].tolist())
    lines = [" ".join(str(words.quotes[number]).split())[:SMALL_EXCERPT] for number in likely]
    text = kit.prompt("locate_segment.lines", lines=lines, query=words.question)
    reply = kit.model.ask_one(kit.request(text, [], max_tokens=4 * len(lines) + 16)).text
    if re.match(r"\W*(?:none|no|not)\b", reply, re.IGNORECASE):
        return []
    runs = [(int(first), int(last or first)) for first, last in re.findall(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", reply)]
    if not runs or not all(1 <= first <= last <= len(likely) for first, last in runs):
        return None
    return sorted({number for first, last in runs for number in likely[first - 1 : last]})


def answer(words: Words, options: Sequence[str], near: Near) -> Answer:
    """From the words alone, by the model that reads."""
    kit = words.kit.using(words.kit.reader)
    shown = words.shown(room(kit), options, near)
    if kit.small and options:
        return _picked(kit, words, options, [shown, words.shown(room(kit), (), near)])
    asking = Asking(kit, words.question, [], as_notes(kit, shown))
    return resting_on(asking.letter(options) if options else asking.words("one short sentence"), words, shown)


def _picked(kit: Kit, words: Words, options: Sequence[str], excerpts: list[list[Quote]]) -> Answer:
    """A small model takes any option that the words name, even to deny it. So it answers without seeing the options,
    from each of two excerpts, and the option nearest to its answers wins.
    """
    excerpts = excerpts[: 2 if excerpts[0] != excerpts[1] and current_ledger().affords(2) else 1]

    def turn(quotes: Sequence[Quote], question: str) -> str:
        return "\n".join([*as_notes(kit, quotes), question])

    examples = [(turn([Quote(start=0, end=0, text=said)], question), reply) for said, question, reply in _READ]
    system, asked = kit.prompt("answer_leaf.briefly"), [turn(quotes, words.question) for quotes in excerpts]
    replies = kit.model.ask([Request(text, system, examples, max_tokens=20, stop=SENTENCE) for text in asked])
    among = replace(words, quotes=[Quote(start=0, end=0, text=option) for option in options])
    near = np.mean([among.matching(reply.text) for reply in replies], axis=0)
    if words.general:
        near += [replace(words, quotes=excerpts[0]).matching(option).max() for option in options]
    shown = sorted({quote for quotes in excerpts for quote in quotes}, key=lambda quote: quote.start)
    return resting_on(chosen(options, softmax(SHARPNESS * near), []), words, shown)


def room(kit: Kit) -> int:
    return SMALL_EXCERPT if kit.small else EXCERPT


def resting_on(given: Answer, words: Words, shown: Sequence[Quote]) -> Answer:
    """`given`, with the quotes that bear it out, and their times added to its evidence."""
    if given.status != "done" or not shown:
        return given
    among = replace(words, quotes=list(shown))
    support = among.matching(given.answer or "") + among.relevance / 2
    best = [n for n in np.argsort(-support)[:QUOTED] if support[n] >= support.max() - FALL]
    quotes = [shown[n] for n in sorted(best) if support[n] > RELATED or not given.frames]
    evidence = merge([*given.evidence, *map(words.span, quotes)])
    return given.model_copy(update={"quotes": quotes, "evidence": evidence})
