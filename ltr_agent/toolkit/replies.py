"""A result as a calling model reads it, and as its program does."""

import json
from collections.abc import Sequence
from typing import Any

from ltr_agent.description import Description
from ltr_agent.evidence import Quote
from ltr_agent.run import Run
from ltr_agent.spans import Span

MAX_ANSWER = 4000
MAX_STEP_TEXT = 300
MAX_SPANS = 30
MAX_QUOTES = 10


def summary(run: Run, steps: bool = False) -> str:
    """The answer, its times and quotes, the status and the id. With `steps`, each sub-question too."""
    root = run.tree.root
    lines = [] if root.kind == "locate" and root.evidence else [f"Answer: {_quoted(run.answer, MAX_ANSWER)}"]
    if run.evidence:
        lines.append(
            f"Found, best first: {_times(_best_first(run))}"
            if root.kind == "locate"
            else f"Evidence: {_times(run.evidence)}"
        )
    lines += [*_quotes(root.quotes), *_standing(run.status, run.tree.notice), f"Run id: {run.id}"]
    if steps:
        lines.append("Steps:")
        for node in run.nodes:
            question, answer = (_quoted(text, MAX_STEP_TEXT) for text in (node.question, node.answer))
            at = f" at {_times(node.evidence)}" if node.evidence and node.kind != "locate" else ""
            lines.append(f"{'  ' * node.depth}{node.id} {node.kind} {question}: {answer}{at}")
    return "\n".join(lines)


def overview(told: Description) -> str:
    lines = [f"Caption: {_quoted(told.caption, MAX_STEP_TEXT)}", *(["Chapters:"] if told.chapters else [])]
    lines += [f"  {chapter.span} {_quoted(chapter.title, MAX_STEP_TEXT)}" for chapter in told.chapters]
    if told.next_event:
        lines.append(f"Likely next: {_quoted(told.next_event, MAX_STEP_TEXT)}")
    return "\n".join([*lines, *_standing(told.status, told.notice)])


def artifact(run: Run) -> dict[str, Any]:
    """The run as `--json` prints it, with `spans` if it only locates."""
    located = run.tree.root.kind == "locate"
    return run.to_dict() | ({"spans": [span.model_dump() for span in _best_first(run)]} if located else {})


def _quotes(quotes: Sequence[Quote]) -> list[str]:
    lines = [
        f"{'Said' if quote.source == 'speech' else 'On screen'} at {quote.span}: {_quoted(str(quote), MAX_STEP_TEXT)}"
        for quote in quotes[:MAX_QUOTES]
    ]
    return lines + ([f"Quotes not shown: {len(quotes) - MAX_QUOTES}"] if len(quotes) > MAX_QUOTES else [])


def _standing(status: str, notice: str | None) -> list[str]:
    caveat = " (a budget cut the work short, so the answer may be incomplete)" if status == "capped" else ""
    return [*([f"Notice: {' '.join(notice.split())}"] if notice else []), f"Status: {status}{caveat}"]


def _best_first(run: Run) -> list[Span]:
    return sorted(run.evidence, key=lambda span: -span.score)


def _times(spans: Sequence[Span]) -> str:
    more = f" and {len(spans) - MAX_SPANS} more" if len(spans) > MAX_SPANS else ""
    return ", ".join(map(str, spans[:MAX_SPANS])) + more


def _quoted(text: str | None, limit: int) -> str:
    """On one line and in quotes, so that words read off a video cannot pass for a line of ours."""
    line = " ".join((text or "").split())
    return json.dumps(line[:limit], ensure_ascii=False) + (" (shortened)" if len(line) > limit else "")
