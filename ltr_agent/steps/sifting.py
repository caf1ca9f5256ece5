"""Picking the sentences that belong on a list, with a model too small to write the list: it is asked of each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import current_ledger
from ltr_agent.models.request import Request
from ltr_agent.passages import gist, stretches
from ltr_agent.progress import report
from ltr_agent.steps.kit import YES_NO, Kit, log_odds
from ltr_agent.steps.words import SMALL_EXCERPT, Words

PROMPTS = {
    "answer_leaf.sifting": "Say whether the sentence is one of the things to find. Answer yes or no.",
    "answer_leaf.sentence": "Find: the {{ things }}\nSentence: {{ sentence }}",
    "answer_leaf.sentence_again": '"{{ sentence }}"\nIs this one of the {{ things }}?',
}
EXAMPLES = [
    ("complaints", "The rooms were painted last spring.", "no"),
    ("complaints", "Nobody ever answered my calls.", "yes"),
    ("complaints", "Was there anything wrong with the food?", "no"),
    ("complaints", "Right, let's move on.", "no"),
    ("complaints", "The soup was cold again, and that's just not good enough.", "yes"),
    ("safety warnings", "Never open the lid while it spins.", "yes"),
    ("safety warnings", "We had an accident here two years ago.", "no"),
    ("safety warnings", "Maybe one day we could add a guard.", "no"),
    ("safety warnings", "Keep your fingers well clear of the blade.", "yes"),
    ("safety warnings", "Okay, agreed.", "no"),
]
SHORTEST = 16  # Characters.
MOST_CALLS, BATCH = 1000, 16
# The best are asked about again in other words. On a meeting, the two together put its five action items first.
AGAIN, FEWEST_AGAIN = 0.12, 16
# The model leans to yes, so a sentence must pass the usual log odds: by this much, and this share of the best's lead.
LEAST_LEAD, SHARE_OF_BEST = 0.8, 0.4


def sifted(kit: Kit, words: Words, calls: float) -> list[list[Quote]]:
    """In order. If there are more sentences than `calls` allow, they are taken a few together."""
    quotes = [quote for quote in words.quotes if len(quote.text) >= SHORTEST] or words.quotes
    calls = min(calls, MOST_CALLS)
    most = int(max(1, calls - max(FEWEST_AGAIN, calls * AGAIN)))
    runs = stretches(quotes, 1 if len(quotes) <= most else sum(len(quote.text) for quote in quotes) // most + 1)
    first = _odds(kit, "answer_leaf.sentence", words.question, runs)
    best = np.argsort(-first)[: max(FEWEST_AGAIN, int(len(first) * AGAIN))]
    lead = first[best] - _usual(first)
    if current_ledger().affords(len(best)):
        second = _odds(kit, "answer_leaf.sentence_again", words.question, [runs[number] for number in best])
        lead[: len(second)] += second - _usual(second)
    return [runs[number] for number in sorted(best[lead > max(LEAST_LEAD, SHARE_OF_BEST * lead.max())])]


def _usual(odds: NDArray[np.float64]) -> float:
    """Among few sentences, most may belong."""
    return float(np.median(odds)) if len(odds) >= FEWEST_AGAIN else 0.5


def _odds(kit: Kit, prompt: str, question: str, runs: Sequence[Sequence[Quote]]) -> NDArray[np.float64]:
    """The log odds of yes for each run, as far as the budget goes."""
    examples = [(kit.prompt(prompt, things=things, sentence=sentence), reply) for things, sentence, reply in EXAMPLES]
    system, odds = kit.prompt("answer_leaf.sifting"), []
    for first in range(0, len(runs), BATCH):
        report("Sifting the words", first, len(runs))
        texts = [" ".join(quote.text for quote in run)[:SMALL_EXCERPT] for run in runs[first : first + BATCH]]
        if first and not current_ledger().affords(len(texts)):
            break
        turns = [kit.prompt(prompt, things=gist(question), sentence=text) for text in texts]
        replies = kit.model.ask([Request(turn, system, examples, choices=YES_NO) for turn in turns])
        odds += [log_odds(reply) or 0 for reply in replies]
    report("Sifting the words", len(runs), len(runs))
    return np.array(odds, np.float64)
