"""One sentence for a frame. It never depends on a question, so each frame is paid for once."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ltr_agent.models.caller import Caller
from ltr_agent.models.ledger import current_ledger
from ltr_agent.progress import report
from ltr_agent.steps.asking import SENTENCE
from ltr_agent.steps.kit import Kit
from ltr_agent.video.footage import Footage
from ltr_agent.video.recent import Recent

PROMPTS = {"describing.caption": "What is happening? Answer in one short sentence."}
CAPTION_TOKENS = 40
# A caption is dropped if the index gives it lower log odds than this against everyday scenes, at its own frame.
# Of 120 captions by the default model, that drops 8, most of them wrong.
WORST_MATCH = -3.0
BATCH = 8
SPARE_CALLS = 2  # For whoever reads the captions.
REMEMBERED = 10_000

_captions = WeakKeyDictionary[Caller, Recent[str]]()


def of_rows(kit: Kit, footage: Footage, rows: Sequence[int]) -> dict[int, str]:
    """By row of the timeline. A row is left out if its caption is not borne out, or past the budget."""
    prompt, ledger = kit.prompt("describing.caption"), current_ledger()
    known = _captions.setdefault(kit.model, Recent[str](REMEMBERED, lambda _: 1))
    times = dict(zip(rows, footage.times(rows), strict=True))
    keys = {row: (footage.video.fingerprint, time, footage.trim, prompt) for row, time in times.items()}
    due = [row for row in times if known.get(keys[row]) is None]
    if due and not ledger.affords(len(due) + SPARE_CALLS):
        due = due[: max(0, int(min(ledger.calls_left - SPARE_CALLS, len(due))))]
    for first in range(0, len(due), BATCH):
        batch = due[first : first + BATCH]
        if not ledger.affords(len(batch)):
            break
        frames = footage.frames(batch, kit.model.frame_side)
        stop = SENTENCE if kit.small else None
        replies = kit.model.ask(
            [kit.request(prompt, [frame], max_tokens=CAPTION_TOKENS, stop=stop) for frame in frames]
        )
        for row, reply in zip(batch, replies, strict=True):
            known.put(keys[row], " ".join(reply.text.split()))
        report("Describing frames", first + len(batch), len(due))
    said = {row: text for row in times if any(map(str.isalnum, text := known.get(keys[row]) or ""))}
    odds = footage.matches(list(said.values()))
    return {row: text for number, (row, text) in enumerate(said.items()) if odds[number, row] > WORST_MATCH}
