"""One node in full, and two runs side by side, for the terminal."""

import textwrap
from typing import TYPE_CHECKING

from ltr_agent.cli.terminal import say
from ltr_agent.cli.tree_view import quoted
from ltr_agent.compare import Row, Side
from ltr_agent.evidence import KeyObject, Quote
from ltr_agent.spans import Span
from ltr_agent.stored_run import StoredRun
from ltr_agent.times import clock
from ltr_agent.tree import Node
from ltr_agent.usage import Usage

if TYPE_CHECKING:
    from ltr_agent.video.detector import Box

_MARKS = {"same": (" ", "dim"), "changed": ("~", "yellow"), "removed": ("-", "red"), "added": ("+", "green")}


def print_node(node: Node) -> None:
    say(f"Node {node.id} ({node.kind}): {node.question}", "bold")
    facts = {
        "Options": node.options,
        "Scope": str(node.scope),
        "Window": node.window,
        "Rule": node.rule,
        "Status": node.status + (f", cut short by the budget of {node.capped}" if node.capped else ""),
        "Answer": node.answer and node.answer + (" (given by an edit)" if node.pinned else ""),
        "Confidence": node.confidence,
        "Overturned": node.overturned,
        "Evidence": node.evidence,
        "Frames": " ".join(map(clock, node.frames)),
        "Objects": node.objects,
        "Exemplars": [exemplar.get("question") for exemplar in node.exemplars],
        "Cost": _cost(node.usage),
    }
    for name, value in facts.items():
        if value not in (None, "", []):
            say(f"  {name:11}{_worded(value)}")
    for number, quote in enumerate(node.quotes):
        say(f"  {'' if number else 'Quotes':11}{quoted(quote)}")
    for number, call in enumerate(node.calls, 1):
        say(f"\nCall {number} of {len(node.calls)}: {call.step}, {call.model}", "bold")
        say(f"  {_cost(call.usage)}", "dim")
        parts = {
            "Frames": " ".join(map(clock, call.frames)),
            "Prompt": call.prompt,
            "Reply": call.reply or "(empty)",
            "Probabilities": ", ".join(f"{name} {each:.2f}" for name, each in (call.probabilities or {}).items()),
        }
        for name, text in parts.items():
            if text:
                say(f"  {name}", "cyan")
                say(textwrap.indent(text, "    "))


def print_boxes(node: Node, boxes: list["Box"]) -> None:
    say(f"Node {node.id}: {node.question}", "bold")
    for each in node.objects:
        own = [box for box in boxes if box.name == each.name]
        say(f"  {each.name}{'' if own else ': no box, since the detector cannot name it or does not find it'}")
        for box in own:
            place = f"{box.left:.0%}-{box.right:.0%} across, {box.top:.0%}-{box.bottom:.0%} down"
            say(f"    {clock(box.time)}  {box.label} {box.score:.2f}  {place}")
    if not node.objects:
        say("  It names no key objects.")


def print_comparison(a: StoredRun, b: StoredRun, rows: list[Row]) -> None:
    for name, run in (("a", a), ("b", b)):
        say(f"{name}: {run.id} ({run.status}) {run.answer or ''}", "bold")
        say(f"   model {run.record.model.name}, planner {run.record.planner.name}; {_cost(run.usage)}", "dim")
    if a.tree.fingerprint != b.tree.fingerprint:
        say("They are about different videos.", "yellow")
    say("")
    for row in rows:
        mark, style = _MARKS[row.change]
        sides = [side for side in (row.a, row.b) if side]
        indent = "  " * row.depth
        ids = "/".join(dict.fromkeys(side.id for side in sides))
        say(f"{mark} {indent}{ids} {_headline(sides[-1], answered='answer' not in row.differs)}", style)
        for field in row.differs:
            before, after = (_worded(getattr(side, field)) for side in sides)
            say(f"  {indent}    {field}: {before} => {after}")
    if all(row.change == "same" for row in rows):
        say("\nThe trees are the same.")


def _headline(side: Side, answered: bool) -> str:
    return " ".join(f"{side.question}{f' -> {side.answer}' if answered and side.answer else ''}".split())


def _worded(value: object) -> str:
    match value:
        case list():
            return "; ".join(map(_worded, value)) or "none"
        case Span():
            return f"{value} {value.note}".strip()
        case Quote():
            return quoted(value)
        case KeyObject():
            return f"{value.name} at {' '.join(map(clock, value.frames))}"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.2f}"
    return " ".join(str(value or "none").split())


def _cost(usage: Usage) -> str:
    calls = f"{usage.model_calls} call{'' if usage.model_calls == 1 else 's'}"
    frames = f"{usage.frames} frame{'' if usage.frames == 1 else 's'}"
    return f"{calls}, {frames}, {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out, {usage.seconds:.1f} s"
