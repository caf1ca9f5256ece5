"""Go through all that is said or written in a scope, and list timed findings."""

from dataclasses import replace

from ltr_agent.models.ledger import current_ledger
from ltr_agent.passages import stretches
from ltr_agent.progress import report
from ltr_agent.spans import Span
from ltr_agent.steps.scanning import BATCH, MOST_CHUNKS, Item, View, calls_a_view, findings, listed, note_of
from ltr_agent.steps.sifting import sifted
from ltr_agent.steps.words import Words, as_notes
from ltr_agent.tree import Answer

STRETCH = 1500  # Characters: about a minute and a half of speech.
SIFTING_SHARE = 0.7  # Of the calls. The rest fill in the schema.
# What a capable model gives for each finding, if the caller has no schema.
_PLAIN = {"type": "object", "properties": {"finding": {"type": "string"}}, "required": ["finding"]}


def scan(words: Words, schema: Item | None) -> Answer:
    kit, ledger = words.kit.using(words.kit.reader), current_ledger()
    calls, picks = calls_a_view(kit, schema), kit.small and not words.general
    if picks:
        runs = sifted(kit, words, ledger.calls_left * (SIFTING_SHARE if schema else 1))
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
                quote = run[int(replace(words, quotes=run).matching(note).argmax())]
                ends = (run[0], run[-1]) if words.general and not schema else (quote, quote)
                found.append((words.span(*ends, note=note), item))
                quotes.append(quote)
    report("Scanning the words", len(runs), len(runs))
    found.sort(key=lambda finding: finding[0].start)
    total = len(words.quotes) if picks else len(runs)
    answer = listed(kit, found, schema, words.window, total - len(runs) + usable, total)
    return answer.model_copy(update={"quotes": sorted(set(quotes), key=lambda quote: quote.start)})
