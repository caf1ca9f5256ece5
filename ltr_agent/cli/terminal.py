"""What all commands share: options, printing and progress. Results go to stdout, the rest to stderr."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bars
from rich.text import Text

from ltr_agent.progress import Progress, listening

if TYPE_CHECKING:
    from ltr_agent.reasoner import Reasoner

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

Commands = dict[str, Callable[..., None]]
VideoArgument = Annotated[str, typer.Argument(help="A video file or http(s) URL.", show_default=False)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
StartOption = Annotated[str | None, typer.Option(help="Consider the video from here: 90, 1:30 or 00:01:30.5.")]
EndOption = Annotated[str | None, typer.Option(help="Consider the video up to here.")]
SubtitlesOption = Annotated[str | None, typer.Option(help="An SRT, VTT or ASS file to use as the speech.")]
TextStrategyOption = Annotated[str, typer.Option(help="tree, or text to show the model no frame.")]
ModelOption = Annotated[str | None, typer.Option(help="The model that sees: provider:name or local:hub-id.")]
PlannerOption = Annotated[str | None, typer.Option(help="The model that plans. It may be text-only.")]

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object, style: str = "") -> Text:
    """Text that cannot move the cursor, restyle the terminal or be read as markup."""
    return Text(_CONTROLS.sub("\ufffd", str(text)), style)


def say(text: object, style: str = "") -> None:
    """Print a line of the result."""
    out.print(plain(text, style), soft_wrap=True)


def note(text: object, style: str = "dim") -> None:
    """Print a line that is not part of the result."""
    err.print(plain(text, style), soft_wrap=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda item: str(Path(item))))


def reasoner(model: str | None = None, planner: str | None = None) -> "Reasoner":
    """Imported here, so that commands without models start quickly."""
    from ltr_agent.reasoner import Reasoner

    return Reasoner(model=model, planner=planner)


@contextmanager
def progress_bars(live: bool = True) -> Iterator[Bars]:
    """Bars for the work reported inside the block. With `live=False` the caller draws them."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars = Bars(*columns, console=err, transient=True, disable=not (live and err.is_terminal))
    tasks: dict[str, TaskID] = {}

    def update(progress: Progress) -> None:
        label, done, total = progress
        if label not in tasks:
            tasks[label] = bars.add_task(plain(label).plain)
        bars.update(tasks[label], completed=done, total=total, visible=done < total)

    with bars, listening(update):
        yield bars
