"""`ltr describe`."""

from pathlib import Path
from typing import Annotated

import typer

from ltr_agent.cli import terminal
from ltr_agent.cli.terminal import (
    Commands,
    EndOption,
    JsonOption,
    ModelOption,
    PlannerOption,
    StartOption,
    SubtitlesOption,
    TextStrategyOption,
    VideoArgument,
    note,
    print_json,
    progress_bars,
    say,
)


def describe(
    video: VideoArgument,
    start: StartOption = None,
    end: EndOption = None,
    model: ModelOption = None,
    planner: PlannerOption = None,
    strategy: TextStrategyOption = "tree",
    examples: Annotated[Path | None, typer.Option(help="A JSON Lines file of examples that set the style.")] = None,
    subtitles: SubtitlesOption = None,
    transcribe: Annotated[bool, typer.Option("--transcribe", help="Listen, if there are no subtitles.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Give a one-line caption, a timeline of chapters and the likely next event."""
    with progress_bars():
        told = terminal.reasoner(model, planner).describe(
            video, start, end, examples, strategy=strategy, subtitles=subtitles, transcribe=transcribe
        )
    if told.notice:
        note(told.notice, "yellow")
    if told.status == "capped":
        note("A budget cut the description short. Raise max_calls or max_tokens.", "yellow")
    if as_json:
        print_json(told.model_dump())
        return
    say(told.caption, "bold")
    width = max((len(str(chapter.span)) for chapter in told.chapters), default=0)
    for chapter in told.chapters:
        say(f"  {chapter.span!s:<{width}}  {chapter.title}")
    if told.next_event:
        say(f"Likely next: {told.next_event}")
    calls = told.usage.model_calls
    note(f"{calls} model call{'s' * (calls != 1)}, {told.usage.seconds:.1f} s")


COMMANDS: Commands = {"describe": describe}
