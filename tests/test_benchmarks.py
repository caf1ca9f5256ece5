"""The benchmarks' own gold answers and scoring, on fakes."""

import pytest

from benchmarks import compare, consistency, narrated
from ltr_agent import Span
from ltr_agent.evaluation import evaluate, read_rows
from tests import parrot, world


def test_trees_from_a_splice_order_are_all_right_for_a_model_that_sees_everything(tmp_path):
    shown = ["green", "blue", "yellow", "white", "purple", "orange"]
    world.paint(tmp_path / "colours.mp4", [(name, 3) for name in shown])
    spans = {name: [[3 * place, 3 * place + 3]] for place, name in enumerate(shown)} | {"cyan": []}
    rows = [{"video": "colours.mp4", "query": name, "spans": found} for name, found in spans.items()]
    consistency.write_trees(parrot.write_rows(tmp_path, rows), tmp_path / "trees.jsonl")
    trees = list(read_rows(tmp_path / "trees.jsonl"))
    assert [tree.problem for tree in trees] == [None] * 6
    assert evaluate(world.reasoner(), [tree for tree in trees if tree.rule]).summary["trees"]["both_right"] == 1
    assert "| c-F1 |" in consistency.report(world.reasoner(), tmp_path)


def test_one_table_is_made_from_separate_runs_and_pairs_their_common_rows(tmp_path):
    rows = [{"question": f"Say {reply}", "answer": "red"} for reply in ("red/blue", "red", "blue", "red")]
    rows = list(read_rows(parrot.write_rows(tmp_path, rows)))
    evaluate(parrot.reasoner(), rows, "direct", out=tmp_path / "my_set_direct.jsonl")
    evaluate(parrot.reasoner(), rows[:2], "tree", out=tmp_path / "my_set_tree.jsonl")
    table = [(name, size, accuracy[:5], gap[:6]) for name, _, size, accuracy, gap, *_ in compare.table(tmp_path).rows]
    assert table == [("my_set", "4", "0.500", ""), ("my_set", "2", "1.000", "+0.500")]


@pytest.mark.parametrize(
    ("start", "end", "note", "right"),
    [(98, 106, "Book the Hall", True), (98, 106, "Buy milk", False), (10, 20, "hall", False), (0, 900, "hall", False)],
)
def test_an_action_item_needs_its_time_and_its_words(start, end, note, right):
    assert narrated.gives(Span(start=start, end=end, note=note), [100, 104], ["hall"]) == right
