"""`ltr ask`, `ltr locate` and `ltr demo`."""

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
from ltr_agent.cli.tree_view import conclude, finish_live

STRATEGIES = "tree, text (the model reads descriptions), paper (the LTR paper's loop) or direct (one call)."


def ask(
    video: VideoArgument,
    question: Annotated[str, typer.Argument(show_default=False)],
    option: Annotated[list[str] | None, typer.Option(help="An answer to choose from. Repeat for each.")] = None,
    start: StartOption = None,
    end: EndOption = None,
    model: ModelOption = None,
    planner: PlannerOption = None,
    strategy: Annotated[str, typer.Option(help=STRATEGIES)] = "tree",
    subtitles: SubtitlesOption = None,
    step: Annotated[bool, typer.Option("--step", help="Pause after each step, at a prompt.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Answer a question about a video, with the tree and the times that the answer rests on."""
    from ltr_agent.cli.stepping import step_through

    with progress_bars():
        run = terminal.reasoner(model, planner).start(
            video, question, option, start, end, strategy, subtitles=subtitles
        )
    conclude(step_through(run) if step else finish_live(run), as_json)


def locate(
    video: VideoArgument,
    query: Annotated[
        str, typer.Argument(help='What to find, seen or said: "a dog", "the budget".', show_default=False)
    ],
    start: StartOption = None,
    end: EndOption = None,
    model: ModelOption = None,
    strategy: TextStrategyOption = "tree",
    subtitles: SubtitlesOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find every time that something is seen, said or written in a video, best match first."""
    with progress_bars():
        found, ledger = terminal.reasoner(model).search(
            video, query, start, end, strategy=strategy, subtitles=subtitles
        )
    spans = sorted(found.evidence, key=lambda span: -span.score)
    if ledger.capped:
        note(f"The search was cut short by max_{ledger.capped}, so there may be more.", "yellow")
    if as_json:
        found_at = [span.model_dump(exclude={"note"}) for span in spans]
        status = "capped" if ledger.capped else found.status
        print_json(
            {
                "spans": found_at,
                "status": status,
                "answer": found.answer,
                "quotes": [quote.model_dump() for quote in found.quotes],
                "usage": ledger.usage.model_dump(),
            }
        )
    else:
        for span in spans:
            said = [f'"{" ".join(str(q).split())}"' for q in found.quotes if q.start < span.end and q.end > span.start]
            say("  ".join([str(span), f"score {span.score:.2f}", *said]))
        if not spans:
            say(found.answer)


def demo(model: ModelOption = None, planner: PlannerOption = None, as_json: JsonOption = False) -> None:
    """Draw a short clip and answer a question about it. The first run downloads the models (6 GB)."""
    from ltr_agent.demo import QUESTION, draw_clip
    from ltr_agent.folders import cache_folder

    clip = draw_clip(cache_folder() / "demo.mp4")
    note(f"The clip is at {clip}")
    ask(str(clip), QUESTION, model=model, planner=planner, as_json=as_json)


COMMANDS: Commands = {"demo": demo, "ask": ask, "locate": locate}
