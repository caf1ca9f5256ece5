"""Go through all that is said or written in a scope, and list timed findings."""

import numpy as np

from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import current_ledger
from ltr_agent.models.request import Request
from ltr_agent.passages import gist, stretches
from ltr_agent.progress import report
from ltr_agent.spans import Span
from ltr_agent.steps.kit import YES_NO, Kit, log_odds
from ltr_agent.steps.scanning import BATCH, MOST_CHUNKS, Item, View, calls_a_view, findings, listed, note_of
from ltr_agent.steps.words import Words, as_notes
from ltr_agent.tree import Answer

PROMPTS = {
    "answer_leaf.sifting": "Say whether the sentence is one of the things to find. Answer yes or no.",
    "answer_leaf.sentence": "Find: the {{ things }}\nSentence: {{ sentence }}",
}
_SIFTED = [
    ("List the complaints.", "The rooms were painted last spring.", "no"),
    ("List the complaints.", "Nobody ever answered my calls.", "yes"),
    ("Which safety warnings are given?", "Never open the lid while it spins.", "yes"),
    ("Which safety warnings are given?", "Does anyone have a question?", "no"),
]
STRETCH = 1500  # Characters: about a minute and a half of speech.
MOST_PROBED, PROBES = 560, 16
SHORTEST = 16  # Characters.
# A small model leans to yes, so a sentence must also get this far from the usual log odds towards the best.
SURE, STANDS_OUT = 0.8, 0.6
# What a capable model gives for each finding, if the caller has no schema.
_PLAIN = {"type": "object", "properties": {"finding": {"type": "string"}}, "required": ["finding"]}


def scan(words: Words, window: Span, schema: Item | None) -> Answer:
    kit, ledger = words.kit.using(words.kit.reader), current_ledger()
    calls, picks = calls_a_view(kit, schema), kit.small and not words.general
    if picks:
        runs = _picked(kit, words, reserve=calls if schema else 0)
    else:
        most = int(max(1, min(MOST_CHUNKS, ledger.calls_left // calls)))
        runs = stretches(words.quotes, max(STRETCH, sum(len(quote.text) for quote in words.quotes) // most + 1))
    asked = schema or (None if words.general else _PLAIN)
    found: list[tuple[Span, Item]] = []
    quotes, usable = [], 0
    for first in range(0, len(runs), BATCH):
        report("Scanning the words", first, len(runs))
        batch = runs[first : first + BATCH]
        if picks and not schema:
            replies: list[list[Item] | None] = [[{"": " ".join(map(str, run))}] for run in batch]
        elif ledger.affords(len(batch) * calls):
            replies = findings(kit, words.question, asked, [View([], as_notes(kit, run)) for run in batch])
        else:
            break
        for run, items in zip(batch, replies, strict=True):
            usable += items is not None
            for item in items or ():
                note = note_of(item) if schema else str(next(iter(item.values())))
                quote = run[int(Words(kit, run, note).matching(note).argmax())]
                start, end = (run[0].start, run[-1].end) if words.general and not schema else (quote.start, quote.end)
                found.append((Span(start=start, end=end, note=note), item))
                quotes.append(quote)
    report("Scanning the words", len(runs), len(runs))
    found.sort(key=lambda finding: finding[0].start)
    total = len(words.quotes) if picks else len(runs)
    answer = listed(kit, found, schema, window, total - len(runs) + usable, total)
    return answer.model_copy(update={"quotes": sorted(set(quotes), key=lambda quote: quote.start)})


def _picked(kit: Kit, words: Words, reserve: int) -> list[list[Quote]]:
    """A small model cannot list what a passage holds, so it is asked of each sentence, or few if there are many."""
    quotes = [quote for quote in words.quotes if len(quote.text) >= SHORTEST] or words.quotes
    most = int(max(1, min(MOST_PROBED, current_ledger().calls_left * (0.7 if reserve else 1))))
    runs = stretches(quotes, 1 if len(quotes) <= most else sum(len(quote.text) for quote in quotes) // most + 1)

    def turn(question: str, sentence: str) -> str:
        return kit.prompt("answer_leaf.sentence", things=gist(question), sentence=sentence[:STRETCH])

    system, examples = kit.prompt("answer_leaf.sifting"), [(turn(*asked), reply) for *asked, reply in _SIFTED]
    odds: list[float] = []
    for first in range(0, len(runs), PROBES):
        report("Sifting the words", first, len(runs))
        turns = [turn(words.question, " ".join(quote.text for quote in run)) for run in runs[first : first + PROBES]]
        if first and not current_ledger().affords(len(turns)):
            break
        replies = kit.model.ask([Request(text, system, examples, choices=YES_NO) for text in turns])
        odds += [log_odds(reply) or 0 for reply in replies]
    report("Sifting the words", len(runs), len(runs))
    usual, best = float(np.median(odds)), max(odds)
    least = max(SURE, usual + STANDS_OUT * (best - usual)) if len(odds) >= PROBES else 0
    return [run for run, each in zip(runs, odds, strict=False) if each > least]
