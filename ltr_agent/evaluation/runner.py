"""Working through rows: grouped by video, several at a time, with each result kept as it comes."""

import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from ltr_agent.errors import InputError, ModelError
from ltr_agent.evaluation.backlog import Backlog
from ltr_agent.evaluation.journal import Journal
from ltr_agent.evaluation.results import Result
from ltr_agent.evaluation.rows import Row
from ltr_agent.evaluation.setups import Setup
from ltr_agent.models.retries import in_background
from ltr_agent.progress import report
from ltr_agent.reasoner import Reasoner
from ltr_agent.usage import Usage

PROGRESS = "Answering"
# A batch stops after this many model failures in a row: the host is down, or the key or the credit has run out.
HOPELESS = 25
LISTED_FAILURES = 20


class Pool(Protocol):
    """Where rows are answered."""

    def start(self, setup: Setup, kinds: set[str]) -> None:
        """Return once the models that rows of these kinds need are loaded."""

    def answers(self, setup: Setup, rows: Iterator[Row]) -> Iterator[Result]:
        """A result for each row, in any order. Rows are taken only as there is room for them."""


class Threads:
    """This process, with `width` rows in flight."""

    def __init__(self, width: int | None = None) -> None:
        self._width = width

    def start(self, setup: Setup, kinds: set[str]) -> None:
        setup.load(kinds)

    def answers(self, setup: Setup, rows: Iterator[Row]) -> Iterator[Result]:
        width = self._width or setup.width
        if width == 1:
            yield from map(setup.answer, rows)
            return
        rows = staggered(rows, 2 * width)
        flying: set[Future[Result]] = set()
        while True:
            flying |= {in_background(partial(setup.answer, row)) for row in itertools.islice(rows, width - len(flying))}
            if not flying:
                return
            done, flying = wait(flying, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)


def staggered(rows: Iterable[Row], lead: int) -> Iterator[Row]:
    """Each video's first row, `lead` places early.

    The others wait while it indexes the video and fills the host's prompt cache, and would fill every slot.
    """
    held: deque[tuple[int, Row]] = deque()
    video = None
    for place, row in enumerate(rows):
        if row.video == video:
            held.append((place + lead, row))
        else:
            video = row.video
            yield row
        if held and held[0][0] <= place:
            yield held.popleft()[1]
    yield from (row for _, row in held)


def work_through(
    rows: Iterable[Row], setups: Sequence[Setup], pool: Pool, journal: Journal | None, receive: Callable[[Result], None]
) -> list[float]:
    """Give `receive` one result for each row and setup, earlier ones first. Returns each setup's loading time."""
    with closing(Backlog(rows, [setup.signature for setup in setups])) as backlog:
        if not backlog.kinds:
            raise InputError(f"No row can be asked. The first, {backlog.problem}")
        total, finished = backlog.count * len(setups), itertools.count(1)

        def announce(result: Result) -> None:
            receive(result)
            report(PROGRESS, next(finished), total)

        def keep(result: Result) -> None:
            if journal:
                journal.add(result)
            announce(result)

        if journal:
            journal.resume(backlog)
            for result in journal:
                announce(result)
        return [_answer(backlog, setup, pool, keep) for setup in setups]


def _answer(backlog: Backlog, setup: Setup, pool: Pool, keep: Callable[[Result], None]) -> float:
    keys: dict[int, str] = {}

    def enter(result: Result, seconds: float) -> None:
        marks = {"key": keys.pop(result.row), "setup": setup.signature, "seconds": round(seconds, 4)}
        keep(result.model_copy(update=marks | setup.names))

    def askable() -> Iterator[Row]:
        for key, row in backlog.due(setup.signature):
            keys[row.number] = key
            if row.problem:
                enter(Result.of(row, row.fault), 0)
            else:
                yield row

    rows = askable()
    if (first := next(rows, None)) is None:
        return 0.0
    began = time.monotonic()
    pool.start(setup, backlog.kinds)
    loaded = last = time.monotonic()
    for result in pool.answers(setup, itertools.chain([first], rows)):
        now = time.monotonic()
        enter(result, now - last)
        last = now
    return loaded - began


def batch(
    reasoner: Reasoner, rows: Iterable[Row], out: str | Path, strategy: str = "tree", pool: Pool | None = None
) -> dict[str, Any]:
    """Answer each row that `out` has no result for yet. Returns the totals, as `ltr batch --json` prints them."""
    journal, statuses = Journal(out), Counter[str]()
    usage, failures, streak = Usage(), list[dict[str, Any]](), 0

    def receive(result: Result) -> None:
        nonlocal usage, streak
        statuses[result.status] += 1
        usage += result.usage.model_copy(update={"seconds": result.seconds})
        if result.error and len(failures) < LISTED_FAILURES:
            failures.append({"id": result.id, "error": result.error})
        streak = streak + result.model_failed if result.error else 0
        if streak >= HOPELESS:
            raise ModelError(f"Stopped after {streak} failures in a row; run it again to go on. {result.error}")

    with journal.locked():
        (loading,) = work_through(rows, [Setup(reasoner, strategy)], pool or Threads(), journal, receive)
    counts = {"count": statuses.total(), "failed": statuses["failed"], "statuses": dict(statuses)}
    return counts | {"failures": failures, "usage": usage.model_dump(), "load_seconds": loading} | journal.summary
