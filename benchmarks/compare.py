"""One table of strategies and planners on several question files. Running again resumes.

python -m benchmarks.compare OUT [--set NAME=FILE]... [--setup NAME[=ROWS]]...

Results go to OUT/SET_SETUP.jsonl, and the table is made from every such file there, such as one that
`ltr eval --out` wrote. Each setup starts in a new process with an empty cache, so its time includes indexing.
"""

import argparse
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.fresh import in_fresh_process
from ltr_agent import Reasoner
from ltr_agent.evaluation import evaluate, read_rows
from ltr_agent.evaluation.intervals import paired_interval, share_interval
from ltr_agent.evaluation.journal import Journal
from ltr_agent.evaluation.results import Result
from ltr_agent.evaluation.tabulation import Table, estimate, gap
from ltr_agent.settings import DEFAULT_MODEL, DEFAULT_PLANNER

SETUPS = {
    "direct": ("direct", DEFAULT_PLANNER),
    "paper": ("paper", DEFAULT_PLANNER),
    "text": ("text", DEFAULT_PLANNER),
    "tree": ("tree", DEFAULT_PLANNER),
    "tree-500m": ("tree", DEFAULT_MODEL),
}
HEADER = ["Set", "Setup", "n", "Accuracy", "Minus direct, same rows", "Calls", "Frames", "Tokens", "Seconds"]


def run(file: Path, setup: str, limit: int | None, results: Path) -> None:
    os.environ["LTR_HOME"] = str(results.with_suffix(".home"))
    strategy, planner = SETUPS[setup]
    evaluate(Reasoner(DEFAULT_MODEL, planner), itertools.islice(read_rows(file), limit), strategy, out=results)


def table(out: Path) -> Table:
    """Costs are for one question. A failed row counts as wrong."""
    sets: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for file in sorted(out.glob("*_*.jsonl")):
        for result in Journal(file):
            if result.correct is not None:
                sets[file.stem.rpartition("_")[0]][_label(result)].append(result)
    return Table(HEADER, [[name, *row] for name, setups in sets.items() for row in _rows(setups)])


def markdown(table: Table) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (table.header, ["---"] * len(table.header), *table.rows))


def _label(result: Result) -> str:
    others = [
        f"{role} {name.rpartition('/')[2]}"
        for role, name, default in (
            ("model", result.model, DEFAULT_MODEL),
            ("planner", result.planner, DEFAULT_PLANNER),
        )
        if name not in ("", default)
    ]
    return ", ".join([result.strategy, *others])


def _rows(setups: dict[str, list[Result]]) -> Iterator[list[str]]:
    direct = next((results for results in setups.values() if results[0].strategy == "direct"), [])
    baseline = {(result.id, result.question): result.correct for result in direct}
    for label, results in sorted(setups.items()):
        rights, videos = [float(result.correct) for result in results], [result.video for result in results]
        paired = [result for result in results if results is not direct and (result.id, result.question) in baseline]
        gaps = [result.correct - baseline[result.id, result.question] for result in paired]
        failed = sum(bool(result.error) for result in results)
        yield [
            label,
            f"{len(results)}" + f" ({failed} failed)" * bool(failed),
            estimate(fmean(rights), share_interval(rights, videos)),
            gap(fmean(gaps), paired_interval(gaps, [result.video for result in paired])) if gaps else "",
            f"{fmean(result.usage.model_calls for result in results):.1f}",
            f"{fmean(result.usage.frames for result in results):.1f}",
            f"{fmean(result.usage.tokens for result in results):,.0f}",
            f"{fmean(result.seconds for result in results):.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="NAME=FILE", help="with none, nothing is run")
    parser.add_argument("--setup", action="append", metavar="NAME[=ROWS]", help=f"by default {', '.join(SETUPS)}")
    given = parser.parse_args()
    files = dict(each.partition("=")[::2] for each in given.set)
    limits = dict(each.partition("=")[::2] for each in given.setup or SETUPS)
    if not all(files.values()) or not set(limits) <= set(SETUPS):
        parser.error(f"A set is NAME=FILE, and a setup is one of {', '.join(SETUPS)}.")
    for (name, file), (setup, limit) in itertools.product(files.items(), limits.items()):
        in_fresh_process(run, Path(file), setup, int(limit) if limit else None, given.out / f"{name}_{setup}.jsonl")
    print(markdown(table(given.out)))


if __name__ == "__main__":
    main()
