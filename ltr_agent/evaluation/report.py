"""An evaluation as a page: accuracy against cost, the tables, and each wrong answer linked to its tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from ltr_agent.errors import StoreError
from ltr_agent.evaluation.comparison import Evaluation
from ltr_agent.evaluation.summary import HEADLINES, Figures, Marked
from ltr_agent.evaluation.tabulation import INTERVALS, tables
from ltr_agent.progress import report

_PAGES = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
# Okabe and Ito's, safe for colour-blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def write_report(evaluation: Evaluation, path: Path, title: str) -> None:
    """The trees go in a folder beside the page, named after it."""
    from ltr_agent.viewer.export import to_html

    setups, trees = evaluation.summary["setups"], path.with_name(f"{path.stem}_trees")
    wrong = [[mark for mark in marks if _is_wrong(mark)] for marks in evaluation.marks]
    runs = [(setup, mark.result.run) for setup, marks in zip(evaluation.setups, wrong, strict=True) for mark in marks]
    links = {}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for done, (setup, run) in enumerate(runs, 1):
            if run and (record := setup.reasoner.store.find(run)):
                trees.mkdir(exist_ok=True)
                (trees / f"{record.id}.html").write_text(to_html(record), "utf-8")
                links[run] = quote(f"{trees.name}/{record.id}.html")
            report("Writing the trees", done, len(runs))
        page = _PAGES.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
            title=title,
            summary=evaluation.summary,
            plots=_plots(setups),
            colours=COLOURS,
            tables=tables(evaluation.summary),
            intervals=INTERVALS,
            wrong=zip(setups, wrong, strict=True),
            links=links,
        )
        path.write_text(page, "utf-8", errors="replace")
    except OSError as error:
        raise StoreError(f"Cannot write the report {path}: {error.strerror}.") from None


def _is_wrong(mark: Marked) -> bool:
    missed = mark.measures["accuracy"] == 0 if "accuracy" in mark.measures else mark.result.correct is False
    return missed or bool(mark.result.error)


def _plots(setups: Sequence[Figures]) -> list[dict[str, Any]]:
    """The headline metric against time and against tokens. Each point's `x` runs from 0 to 1."""
    spent = [setup["per_question"] for setup in setups]
    costs = {
        "seconds a question": [each["seconds"] for each in spent],
        "tokens a question": [each["input_tokens"] + each["output_tokens"] for each in spent],
    }
    plots = []
    for metric in [name for name in HEADLINES if name in setups[0]][:1]:
        for cost, amounts in costs.items():
            top = float(f"{1.15 * max(amounts):.2g}") or 1
            points = [
                {"x": amount / top, "y": setup[metric], "ends": setup["intervals"][metric], "label": setup["label"]}
                for setup, amount in zip(setups, amounts, strict=True)
            ]
            plots.append({"metric": metric, "cost": cost, "top": top, "points": points})
    return plots
