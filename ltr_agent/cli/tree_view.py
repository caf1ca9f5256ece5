"""A run in the terminal: its tree, growing while it works, and then its answer."""

from typing import TYPE_CHECKING

import typer
from rich.console import Group
from rich.live import Live
from rich.text import Text
from rich.tree import Tree as Branch

from ltr_agent.cli.terminal import err, note, out, plain, print_json, progress_bars, say
from ltr_agent.times import clock

if TYPE_CHECKING:
    from ltr_agent.evidence import Quote
    from ltr_agent.run import Run
    from ltr_agent.stored_run import StoredRun
    from ltr_agent.tree import Node, Tree

SPANS_SHOWN = 6
QUOTES_SHOWN, QUOTE_CHARACTERS = 3, 160
_STYLES = {"done": "green", "not_found": "yellow", "unanswered": "red"}


def tree_view(tree: "Tree") -> Branch:
    branches: dict[str | None, Branch] = {}
    for node in tree.walk():
        label = Text("\n").join([_label(node), *_grounds(node, tree.children(node))])
        branches[node.id] = branches[node.parent].add(label) if node.parent else Branch(label)
    return branches[tree.root.id]


def quoted(quote: "Quote") -> str:
    """On one line, after its time and where it comes from."""
    source = "on screen" if quote.source == "screen" else quote.speaker or "speech"
    return " ".join(f'{clock(quote.start)} {source}: "{" / ".join(quote.text.splitlines())}"'.split())


def _grounds(node: "Node", children: list["Node"]) -> list[Text]:
    """Its key objects and first quotes, less those that a child shows."""
    quotes = [quote for quote in node.quotes if not any(quote in child.quotes for child in children)]
    names = [each.name for each in node.objects if not any(each in child.objects for child in children)]
    lines = [plain(quoted(quote), "italic") for quote in quotes[:QUOTES_SHOWN]]
    for line in lines:
        line.truncate(QUOTE_CHARACTERS, overflow="ellipsis")
    if quotes[QUOTES_SHOWN:]:
        lines.append(plain(f"and {len(quotes) - QUOTES_SHOWN} more", "dim"))
    return [*lines, plain(f"key objects: {', '.join(names)}", "dim")] if names else lines


def _label(node: "Node") -> Text:
    kind = "direct look" if node.direct else "scan" if node.scan else node.kind
    heading = " ".join(filter(None, [node.id, kind, str(node.scope), node.rule and f"({node.rule})"]))
    label = Text.assemble(plain(heading, "cyan"), " ", plain(node.question, "" if node.parent else "bold"))
    if node.status == "pending":
        return label
    facts = [] if node.kind == "locate" or node.scan else [_times(node)]
    facts += ["set by you" if node.pinned else "" if node.confidence is None else f"confidence {node.confidence:.2f}"]
    facts += [f"overturned: {answer}" for answer in node.overturned]
    facts += [f"capped by max_{node.capped}"] if node.capped else []
    answer = plain(node.answer or "No answer.", _STYLES[node.status])
    return Text.assemble(label, "\n", answer, "  ", plain(", ".join(filter(None, facts)), "dim"))


def _times(node: "Node") -> str:
    spans = list(dict.fromkeys(map(str, node.evidence)))
    return " ".join(spans[:SPANS_SHOWN]) + (f" and {len(spans) - SPANS_SHOWN} more" if spans[SPANS_SHOWN:] else "")


def finish_live(run: "Run") -> "Run":
    """Finish the run, showing its tree and progress on a terminal."""
    with (
        progress_bars(live=False) as bars,
        Live(Group(tree_view(run.tree), bars), console=err, transient=True, refresh_per_second=4) as live,
    ):
        try:
            return run.finish(watch=lambda run: live.update(Group(tree_view(run.tree), bars)))
        except KeyboardInterrupt:
            note(f"Stopped. To go on: ltr resume {run.id}")
            raise


def print_run(run: "StoredRun", as_json: bool) -> None:
    if as_json:
        print_json(run.to_dict())
        return
    out.print(tree_view(run.tree))
    if run.tree.notice:
        say(f"\n{run.tree.notice}", "yellow")
    if run.answer:
        say(f"\n{'Answer: ' if run.tree.root.status == 'done' else ''}{run.answer}", "bold")
    usage = run.usage
    cost = f"{usage.model_calls} model call{'s' * (usage.model_calls != 1)}, {usage.seconds:.1f} s"
    say(f"Run {run.id}: {run.status.replace('_', ' ')}, {cost}", "dim")


def conclude(run: "Run", as_json: bool) -> None:
    """Print the run. One that failed ends the command with its cause."""
    print_run(run, as_json)
    if run.status == "failed":
        note(f"Error: {run.error} To try again: ltr resume {run.id}", "red")
        raise typer.Exit(1)
