"""An evaluation's figures as rows of text, for the terminal and the HTML report alike. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ltr_agent.evaluation.summary import Figures

INTERVALS = "Intervals are 95%, and allow for questions on one video being alike."
COSTS = {
    "seconds": "seconds",
    "model_calls": "model calls",
    "frames": "frames",
    "input_tokens": "input tokens",
    "output_tokens": "output tokens",
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def tables(summary: Figures) -> list[Table]:
    """A column for each setup. Tables with nothing to say are left out."""
    setups = summary["setups"]
    labels = [setup["label"] for setup in setups]
    types = (
        [f"{kind}: {name}", str(own["n"][name]), *(_estimate(setup["by_type"][kind], name) for setup in setups)]
        for kind, own in summary["by_type"].items()
        for name in list(own["n"])[:1]
    )
    found = [
        Table(["Metric", "n", *labels], list(_metrics(setups))),
        Table(["By type", "n", *labels], list(types)),
        Table(["Supplied trees", *labels], list(_trees(setups))),
        Table(["Cost a question", *labels], list(_costs(setups))),
        Table(["Paired", "Metric", "Difference", "Better", "Worse"], list(map(_paired, summary["differences"]))),
    ]
    return [table for table in found if table.rows]


def estimate(value: float, interval: Sequence[float]) -> str:
    return f"{value:.3f} ({interval[0]:.2f} to {interval[1]:.2f})"


def gap(value: float, interval: Sequence[float]) -> str:
    return f"{value:+.3f} ({interval[0]:+.2f} to {interval[1]:+.2f})"


def _estimate(figures: Figures, name: str) -> str:
    return estimate(figures[name], figures["intervals"][name])


def _metrics(setups: Sequence[Figures]) -> Iterator[list[str]]:
    for name, size in setups[0]["n"].items():
        yield [name, str(size), *(_estimate(setup, name) for setup in setups)]
    yield ["failed", str(setups[0]["count"]), *(str(setup["failed"]) for setup in setups)]


def _trees(setups: Sequence[Figures]) -> Iterator[list[str]]:
    for name in setups[0].get("trees", ()):
        values = (setup["trees"][name] for setup in setups)
        yield [name, *("-" if v is None else str(v) if isinstance(v, int) else f"{v:.3f}" for v in values)]


def _costs(setups: Sequence[Figures]) -> Iterator[list[str]]:
    for name, words in COSTS.items():
        digits = 2 if name == "seconds" else 0 if "tokens" in name else 1
        yield [words, *(f"{setup['per_question'][name]:,.{digits}f}" for setup in setups)]
    yield ["loading, once (s)", *(f"{setup['load_seconds']:.1f}" for setup in setups)]


def _paired(found: Figures) -> list[str]:
    return [
        f"{found['setup']} minus {found['baseline']}",
        found["metric"],
        gap(found["difference"], found["interval"]),
        str(found["better"]),
        str(found["worse"]),
    ]
