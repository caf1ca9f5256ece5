"""`ltr eval` and `ltr batch`."""

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Column, Table

from ltr_agent.cli.terminal import (
    Commands,
    JsonOption,
    ModelOption,
    PlannerOption,
    err,
    note,
    out,
    plain,
    print_json,
    progress_bars,
    say,
)
from ltr_agent.errors import InputError
from ltr_agent.progress import Progress, listening

if TYPE_CHECKING:
    from ltr_agent.evaluation.rows import Row

SHOWN = 10  # Lines of a list; the JSON has them all.
LOG_SECONDS = 30

Benchmark = Annotated[str | None, typer.Option(help="Read FILE in this benchmark's own layout, such as next-qa.")]
Videos = Annotated[Path | None, typer.Option(help="Look for the videos under this folder, not beside FILE.")]
Subtitles = Annotated[Path | None, typer.Option(help="A folder of subtitle files, named as the videos are.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Take only this many rows, from the top.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count the rows and list missing videos. Loads no model.")]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=256, help="Rows in flight: by default 1 for a local model, 8 for a hosted one.")
]


def evaluate(
    file: Annotated[Path, typer.Argument(help="Questions or queries with their answers: JSON Lines or CSV.")],
    benchmark: Benchmark = None,
    videos: Videos = None,
    subtitles: Subtitles = None,
    strategy: Annotated[list[str] | None, typer.Option(help="tree (the default), text, direct or paper.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="The model that sees: provider:name or local:hub-id.")] = None,
    planner: Annotated[list[str] | None, typer.Option(help="The model that plans. It may be text-only.")] = None,
    judge: Annotated[str | None, typer.Option(help="A model that marks open answers.")] = None,
    results: Annotated[
        Path | None, typer.Option("--out", help="Keep results in this file, and resume from it.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a report page here.")] = None,
    limit: Limit = None,
    concurrency: Concurrency = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Score answers against a file's own. Repeat --strategy, --model or --planner to compare."""
    from ltr_agent import evaluation
    from ltr_agent.evaluation.report import write_report
    from ltr_agent.reasoner import Reasoner

    rows = list(itertools.islice(evaluation.read_rows(file, benchmark, videos, subtitles), limit))
    if dry_run:
        return _survey(rows, as_json)
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page: name it {html.stem or 'report'}.html.")
    if 0 < (unusable := sum(bool(row.problem) for row in rows)) < len(rows):
        note(
            f"{unusable} of {len(rows)} rows cannot be asked, and will count as wrong. --dry-run lists them.", "yellow"
        )
    unnamed: list[Any] = [None]
    pairs = itertools.product(model or unnamed, planner or unnamed)
    reasoners = [Reasoner(*pair, **_given(concurrency=concurrency)) for pair in pairs]
    with _progress():
        done = evaluation.evaluate(
            reasoners, rows, strategy or "tree", out=results, judge=judge, concurrency=concurrency
        )
    _tell_of_reuse(done.summary)
    if as_json:
        print_json(done.summary)
    else:
        _show(done.summary)
    if html:
        with progress_bars():
            write_report(done, html, file.name)
        note(f"The report is {html}.")
    return None


def batch(
    file: Annotated[Path, typer.Argument(help="Questions or queries as JSON Lines or CSV; or a folder of videos.")],
    question: Annotated[str | None, typer.Option(help="Ask this of every video in the folder.")] = None,
    option: Annotated[list[str] | None, typer.Option(help="A possible answer to --question. Repeat it.")] = None,
    query: Annotated[str | None, typer.Option(help="Locate this in every video in the folder.")] = None,
    results: Annotated[
        Path | None,
        typer.Option("--out", help="A .jsonl or .csv file to write and resume; by default NAME.results.jsonl."),
    ] = None,
    benchmark: Benchmark = None,
    videos: Videos = None,
    subtitles: Subtitles = None,
    strategy: Annotated[str, typer.Option(help="tree, text, direct or paper.")] = "tree",
    model: ModelOption = None,
    planner: PlannerOption = None,
    limit: Limit = None,
    concurrency: Concurrency = None,
    ray: Annotated[str | None, typer.Option(help="Work on the Ray at this address: HOST:PORT, auto or local.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Ray workers; by default as many as fit.")] = None,
    worker_cpus: Annotated[float, typer.Option(min=0, help="CPUs for each Ray worker.")] = 2,
    worker_gpus: Annotated[float, typer.Option(min=0, help="GPUs for each Ray worker.")] = 0,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
) -> None:
    """Answer many questions, or one question about many videos. Run it again to resume."""
    from ltr_agent import evaluation
    from ltr_agent.evaluation.datasets import folder_rows
    from ltr_agent.evaluation.runner import Threads
    from ltr_agent.reasoner import Reasoner

    whole_folder = file.is_dir() and not benchmark
    if whole_folder != bool(question or query) or (question and query) or (option and not question):
        raise InputError("Give a file of questions alone, or a folder with either --question or --query.")
    if whole_folder:
        found = folder_rows(file, subtitles, question=question, query=query, options=option)
    else:
        found = evaluation.read_rows(file, benchmark, videos, subtitles)
    rows = itertools.islice(found, limit)
    if dry_run:
        return _survey(rows, as_json)
    reasoner = Reasoner(model, planner, **_given(concurrency=concurrency))
    pool: Any = nullcontext(Threads(concurrency))
    if ray:
        from ltr_agent.evaluation.cluster import connected

        build = partial(Reasoner, **reasoner.settings.model_dump() | _given(model=model, planner=planner))
        pool = connected(ray, build, workers, worker_cpus, worker_gpus, concurrency)
    with pool as working, _progress():
        summary = evaluation.batch(reasoner, rows, results or f"{file.resolve().stem}.results.jsonl", strategy, working)
    _tell_of_reuse(summary)
    if as_json:
        return print_json(summary)
    _list("Failed", [f"{each['id']}: {each['error']}" for each in summary["failures"]], summary["failed"])
    return say(f"{summary['count']:,} rows, {summary['failed']:,} failed. The results are in {summary['out']}.")


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


@contextmanager
def _progress() -> Iterator[None]:
    """Bars on a terminal, and a line now and then in a log."""
    from ltr_agent.evaluation.runner import PROGRESS

    last = time.monotonic()

    def log(progress: Progress) -> None:
        nonlocal last
        if progress.label == PROGRESS and not err.is_terminal and time.monotonic() - last > LOG_SECONDS:
            last = time.monotonic()
            note(f"Answered {progress.done:,} of {progress.total:,}.")

    with progress_bars(), listening(log):
        yield


def _survey(rows: Iterable["Row"], as_json: bool) -> None:
    from ltr_agent.evaluation.datasets import survey

    found = survey(rows)
    if as_json:
        return print_json(found)
    say(f"{found['count']:,} rows on {found['videos']:,} videos, of which {len(found['missing']):,} are missing.")
    _list("Missing", found["missing"])
    return _list("Faulty rows", found["faulty"])


def _show(summary: dict[str, Any]) -> None:
    from ltr_agent.evaluation.tabulation import INTERVALS, tables

    for header, rows in tables(summary):
        table = Table(*(Column(plain(cell), overflow="fold") for cell in header), box=box.SIMPLE_HEAD, show_edge=False)
        for row in rows:
            table.add_row(*map(plain, row))
        out.print(table, "")
    say(f"{summary['count']:,} rows on {summary['videos']:,} videos. {INTERVALS}")
    for setup in summary["setups"]:
        _list(f"Failed with {setup['label']}", [f"{each['id']}: {each['error']}" for each in setup["failures"]])


def _list(title: str, lines: list[str], count: int = 0) -> None:
    if count := count or len(lines):
        say(f"{title} ({count:,}):", "bold")
        for line in lines[:SHOWN] + [f"and {count - SHOWN:,} more"] * (count > SHOWN):
            say(f"  {line}")


def _tell_of_reuse(summary: dict[str, Any]) -> None:
    if summary.get("reused"):
        note(f"{summary['reused']:,} results were already in {summary['out']}.")
    if summary.get("set_aside"):
        note(
            f"{summary['set_aside']:,} results there were for other models, settings, rows or videos. "
            "They were not used, and are kept in the .unused file beside it.",
            "yellow",
        )


COMMANDS: Commands = {"eval": evaluate, "batch": batch}
