"""Go through a whole scope in chunks, and merge what is found in each into timed findings."""

import itertools
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import current_ledger
from ltr_agent.models.request import Request
from ltr_agent.notation import WHAT_HAPPENS
from ltr_agent.progress import report
from ltr_agent.quantities import count_in
from ltr_agent.spans import Span
from ltr_agent.steps import describing
from ltr_agent.steps.asking import SENTENCE, unanswered
from ltr_agent.steps.kit import YES_NO, Kit
from ltr_agent.steps.words import as_notes
from ltr_agent.tree import Answer
from ltr_agent.video.core import chunks, core_rows
from ltr_agent.video.footage import Footage
from ltr_agent.video.frame import Frame
from ltr_agent.video.pieces import Piece
from ltr_agent.wording import content

PROMPTS = {
    "answer_leaf.scan": """\
{% if small %}
{{ question }} Answer in one short sentence.
{% else %}
This is one stretch of a longer video. For this stretch alone: {{ question }}
{% if schema %}
Reply with a JSON list. It holds one object for each finding, or none, and each fits this JSON Schema:
{{ schema }}
{% else %}
Answer in one short sentence. If the stretch holds nothing of the kind, reply: none
{% endif %}
{% endif %}""",
    "answer_leaf.field": """\
{{ question }}
Give only this: {{ meaning }}
{% if choices %}
Answer with one of: {{ choices | join(", ") }}.
{% endif %}""",
}
MOST_CHUNKS, BATCH = 120, 8
# Within a shot, a cosine below this starts a new chunk.
ALIKE = 0.85
FRAMES = 3
# A small model names something wherever it is asked. In a trial its true findings had index log odds of 0 and
# up, and those that it made up had -4.7 at most.
MADE_UP = -3.0
# Number fields of these names are filled in from the video's clock.
TIME_FIELDS = {"start": "start", "time": "start", "end": "end"}
_NOTHING = re.compile(r"\W*none\W*", re.IGNORECASE)

Item = dict[str, Any]


class View(NamedTuple):
    """What a model is shown of one stretch."""

    frames: Sequence[Frame] = ()
    notes: Sequence[str] = ()


def scan(
    kit: Kit, footage: Footage, question: str, schema: Item | None, said: Sequence[Quote], strategy: str
) -> Answer:
    ledger, relevance = current_ledger(), footage.matches([question])[0]
    eye, blind = kit.eye(strategy), kit.blind(strategy)
    kit, count = kit.using(kit.reader) if blind else kit, 1 if eye.small else FRAMES
    calls = calls_a_view(kit, schema) + count * blind
    runs = chunks(footage.timeline, footage.pieces, ALIKE, MOST_CHUNKS)
    if not ledger.affords(len(runs) * calls):
        runs = chunks(footage.timeline, footage.pieces, ALIKE, max(1, int(ledger.calls_left // calls)))

    def view(run: Sequence[Piece]) -> tuple[View, list[float]]:
        span = Span(start=run[0].start, end=run[-1].end)
        heard = [] if kit.small else as_notes(kit, [quote for quote in said if span.start <= quote.start < span.end])
        if blind:
            described = describing.describe(eye, footage.within(span), most=count)
            return View([], [described.text, *heard]), described.frames
        rows = core_rows(footage.timeline, run, relevance, count)
        return View(footage.frames(rows, kit.model.frame_side), heard), footage.times(rows)

    found: list[tuple[Span, Item]] = []
    times: list[float] = []
    usable = 0
    for first in range(0, len(runs), BATCH):
        report("Scanning", first, len(runs))
        batch = runs[first : first + BATCH]
        if first and not ledger.affords(len(batch) * calls):
            break
        views, shown = zip(*map(view, batch), strict=True)
        for run, looked, items in zip(batch, shown, findings(kit, question, schema, views), strict=True):
            usable += items is not None
            if items and kit.small and question != WHAT_HAPPENS:
                matches = footage.matches([", ".join(map(str, item.values())) for item in items])
                seen = matches[:, run[0].first : run[-1].stop].max(axis=1) > MADE_UP
                items = list(itertools.compress(items, seen))
            times += looked if items else []
            for item in items or ():
                _enter(found, Span(start=run[0].start, end=run[-1].end, note=note_of(item)), item)
    report("Scanning", len(runs), len(runs))
    return listed(kit, found, schema, footage.window, usable, len(runs)).model_copy(update={"frames": times})


def calls_a_view(kit: Kit, schema: Item | None) -> int:
    return len(_asked_fields(schema)) if schema and kit.small else 1


def listed(kit: Kit, found: list[tuple[Span, Item]], schema: Item | None, window: Span, usable: int, of: int) -> Answer:
    """The answer of a scan that had a usable reply for `usable` of its stretches."""
    if not usable:
        return unanswered()
    # The share of the scope that was read, times what a single unchecked look is worth.
    confidence = round(usable / of * (0.5 if kit.small else 0.8), 4)
    if not found:
        nothing = f"Nothing found in {usable} stretches of {window}."
        return Answer(status="not_found", answer=nothing, confidence=confidence)
    return Answer(
        status="done",
        answer="\n".join(f"{span} {span.note}" for span, _ in found),
        confidence=confidence,
        evidence=[span for span, _ in found],
        items=[item | _times(schema, span) for span, item in found] if schema else [],
    )


def _enter(found: list[tuple[Span, Item]], span: Span, item: Item) -> None:
    """A finding that repeats one of the chunk before lengthens it."""
    for number, (earlier, same) in enumerate(found):
        if earlier.end >= span.start and content(earlier.note) == content(span.note):
            found[number] = earlier.model_copy(update={"end": span.end}), same
            return
    found.append((span, item))


def findings(kit: Kit, question: str, schema: Item | None, views: Sequence[View]) -> list[list[Item] | None]:
    """For each view, its findings, or None if the reply is unusable."""
    if schema and kit.small:
        return [_fitting([_field_by_field(kit, question, schema, view)], schema) for view in views]
    shown = schema and json.dumps(_without_times(schema))
    text = kit.prompt("answer_leaf.scan", question=question, schema=shown, small=kit.small)
    limits: Item = {"max_tokens": 400} if schema else {"max_tokens": 32 if views[0].frames else 64, "stop": SENTENCE}
    replies = [reply.text for reply in kit.model.ask([_request(kit, view, text, **limits) for view in views])]
    if schema:
        return [_fitting(_parsed(reply), schema) for reply in replies]
    return [[] if _NOTHING.fullmatch(reply) else [{"": reply}] if reply else None for reply in replies]


def _request(kit: Kit, view: View, text: str, **reply: Any) -> Request:
    return kit.request("\n".join([*view.notes, text]), view.frames, **reply)


def _field_by_field(kit: Kit, question: str, schema: Item, view: View) -> Item:
    """A small model cannot write JSON, so it is asked for one value at a time."""
    fields = _asked_fields(schema)
    requests: list[Request] = []
    for name, field in fields.items():
        choices = YES_NO if field.get("type") == "boolean" else [str(value) for value in field.get("enum", ())]
        meaning = field.get("description") or name.replace("_", " ")
        text = kit.prompt("answer_leaf.field", question=question, meaning=meaning, choices=choices)
        requests.append(_request(kit, view, text, choices=choices, max_tokens=24, stop=SENTENCE))
    replies = kit.model.ask(requests)
    return {name: _value(field, reply.text) for (name, field), reply in zip(fields.items(), replies, strict=True)}


def _value(field: Item, text: str) -> Any:
    text = text.strip(" .\n")
    match field.get("type"):
        case "boolean":
            return text == YES_NO[0]
        case "number" if decimal := re.search(r"-?\d+\.\d+", text):
            return float(decimal[0])
        case "integer" | "number":
            return (amount := count_in(text)) and int(amount[0])
        case "array":
            return [part.strip() for part in text.split(",")]
    return text


def _asked_fields(schema: Item) -> dict[str, Item]:
    """The fields that the model fills in, with references and "or null" resolved."""
    fields = {}
    for name, field in _without_times(schema)["properties"].items():
        first = field.get("anyOf", [field])[0]
        fields[name] = schema.get("$defs", {}).get(first.get("$ref", "").rpartition("/")[2], {}) | first | field
    return fields


def _without_times(schema: Item) -> Item:
    timed = _times(schema, Span(start=0, end=0))
    fields = {name: field for name, field in schema.get("properties", {}).items() if name not in timed}
    return schema | {"properties": fields, "required": [name for name in schema.get("required", ()) if name in fields]}


def _times(schema: Item, span: Span) -> Item:
    fields = schema.get("properties", {})
    timed = (name for name in TIME_FIELDS if fields.get(name, {}).get("type") == "number")
    return {name: round(getattr(span, TIME_FIELDS[name]), 2) for name in timed}


def _parsed(reply: str) -> list[Any] | None:
    if _NOTHING.fullmatch(reply):
        return []
    opening = re.search(r"[\[{]", reply)
    try:
        value = json.JSONDecoder().raw_decode(reply, opening.start() if opening else 0)[0]
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, list) else [value]


def _fitting(items: list[Any] | None, schema: Item) -> list[Item] | None:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    if not items:
        return items
    # Without a registry of its own, the validator would fetch any address that a schema refers to.
    validator = Draft202012Validator(_without_times(schema), registry=Registry())
    return list(filter(validator.is_valid, items)) or None


def note_of(item: Item) -> str:
    return "; ".join(f"{name}: {value}" if name else str(value) for name, value in item.items())
