"""Scoring, comparing and resuming, from Python and from the command line."""

import json
import re

import pytest
from pytest import approx
from typer.testing import CliRunner

from ltr_agent.cli import app
from ltr_agent.errors import InputError
from ltr_agent.evaluation import evaluate, read_rows
from ltr_agent.evaluation.report import write_report
from ltr_agent.testing import FakeModel
from tests import world
from tests.mock_host import MockHost
from tests.parrot import read_results, reasoner, write_rows
from tests.videos import numbered, write_video

CUE = "1\n00:00:01,000 --> 00:00:02,000\nHello.\n"
COLOURS = {"options": ["red", "blue"], "answer": "red"}
ROWS = [
    {"video": "a.mp4", "type": "x", "question": "Say red/blue", **COLOURS},
    {"video": "b.mp4", "type": "x", "question": "Say red", **COLOURS, "start": 2, "end": 5},
    {"video": "a.mp4", "type": "y", "question": "Say Two.", "answer": 2},
    {"video": "b.mp4", "type": "y", "question": "Say blue", **COLOURS},
]


def test_strategies_are_compared_on_the_same_rows_grouped_by_video(tmp_path):
    heard = []
    summary = evaluate(reasoner(heard.append), write_rows(tmp_path, ROWS), ["direct", "tree"], concurrency=1).summary
    direct, tree = summary["setups"]
    assert (summary["count"], summary["failed"], direct["accuracy"], tree["accuracy"]) == (4, 0, 0.5, 0.75)
    assert {name: figures["accuracy"] for name, figures in tree["by_type"].items()} == {"x": 1, "y": 0.5}
    (paired,) = summary["differences"]
    assert (paired["setup"], paired["baseline"], paired["difference"], paired["better"]) == ("tree", "direct", 0.25, 1)
    assert [(asked["video"][-5], asked["start"], asked["end"]) for asked in heard[:4]] == [
        ("a", 0, 10), ("a", 0, 10), ("b", 2, 5), ("b", 0, 10),
    ]  # fmt: skip


def test_failures_count_as_wrong_and_are_listed(tmp_path):
    (tmp_path / "junk.mp4").write_text("not a video")
    bad = [{"question": "Fail"}, {"video": "gone.mp4"}, {"video": "junk.mp4"}, {"start": 99}, {"answer": "green"}]
    rows = [ROWS[0], *(ROWS[0] | change for change in bad), {"question": "Say anything"}]
    summary = evaluate(reasoner(), write_rows(tmp_path, rows)).summary
    assert (summary["count"], summary["failed"], summary["n"]["accuracy"]) == (7, 5, 6)
    assert summary["accuracy"] == approx(1 / 6)
    causes = ["host is down", "no video 'gone.mp4'", "not a playable video", "video ends", "line 6"]
    assert all(cause in failure["error"] for cause, failure in zip(causes, summary["failures"], strict=True))


def test_a_file_with_nothing_to_ask_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 1: There is no video 'gone\.mp4'"):
        evaluate(reasoner(), write_rows(tmp_path, [ROWS[0] | {"video": "gone.mp4"}]))
    with pytest.raises(InputError, match="No row has an answer"):
        evaluate(reasoner(), write_rows(tmp_path, [{"question": "Say red", "gold": "red"}]))


def test_queries_are_searched_without_their_true_spans(tmp_path):
    rows = [{"query": "from 1-3", "spans": [[1, 5]]}, {"query": "nothing", "spans": []}]
    heard = []
    summary = evaluate(reasoner(heard.append), write_rows(tmp_path, rows), ["tree", "direct"]).summary
    assert (summary["miou"], summary["absent_rejected"], len(summary["setups"])) == (0.5, 1, 1)
    assert {(asked["start"], asked["end"]) for asked in heard} == {(0, 10)}


def test_only_results_for_the_same_row_video_model_and_settings_are_reused(tmp_path):
    file, out = write_rows(tmp_path, ROWS), tmp_path / "out.jsonl"

    def asked(out=out, strategy="tree", **changes):
        heard = []
        summary = evaluate(reasoner(heard.append, **changes), file, strategy, out=out).summary
        assert summary["accuracy"] == (0.75 if strategy == "tree" else 0.5)
        return len(heard)

    assert [asked(), asked(), asked(concurrency=3), asked(out=None)] == [4, 0, 0, 4]
    assert [asked(name="other"), asked(max_depth=2), asked(strategy="direct"), asked()] == [4, 4, 4, 0]
    write_rows(tmp_path, [ROWS[3] | {"end": 4}, *ROWS[:3]])
    assert asked() == 1
    write_video(tmp_path / "a.mp4", [numbered(9)] * 10, fps=1)
    assert asked() == 2
    assert [(line["id"], line["question"]) for line in read_results(out)][:2] == [
        ("1", "Say blue"),
        ("2", "Say red/blue"),
    ]


def test_subtitles_come_from_the_row_or_from_a_folder_that_is_asked_for(tmp_path):
    (folder := tmp_path / "subtitles").mkdir()
    for file in (folder / "b.en.srt", tmp_path / "own.srt"):
        file.write_text(CUE)
    rows = [ROWS[0] | {"subtitles": "own.srt"}, {"query": "from 1-3", "spans": [[1, 3]], "subtitles": "own.srt"}]
    file, heard = write_rows(tmp_path, [*rows, ROWS[1], ROWS[0] | {"subtitles": "gone.srt"}]), []
    (failure,) = evaluate(reasoner(heard.append), file, concurrency=1).summary["failures"]
    assert [asked.get("subtitles") for asked in heard] == [str(tmp_path / "own.srt")] * 2 + [None]
    assert "no subtitle file 'gone.srt'" in failure["error"]
    found = read_rows(write_rows(tmp_path, ROWS[:2]), subtitles=folder)
    assert [row.subtitles for row in found] == ["", str(folder / "b.en.srt")]


def test_results_are_not_reused_once_the_subtitles_change(tmp_path):
    file = write_rows(tmp_path, [ROWS[0], ROWS[1] | {"subtitles": "own.srt"}])
    (tmp_path / "own.srt").write_text(CUE)

    def reused():
        return evaluate(reasoner(), file, out=tmp_path / "out.jsonl").summary["reused"]

    assert [reused(), reused()] == [0, 2]
    for name in ("a.srt", "own.srt"):
        (tmp_path / name).write_text(CUE.replace("Hello", "Goodbye"))
        assert reused() == 1


def test_with_the_text_strategy_not_even_a_query_shows_the_model_a_frame(tmp_path):
    shown = []

    def read(prompt):
        shown.extend(prompt.images)
        return world.see(prompt)

    world.paint(tmp_path / "colours.mp4")
    rows = [{"query": "blue", "spans": [[4, 8]]}, {"question": "What is after blue?", "answer": "yellow"}]
    file = write_rows(tmp_path, [row | {"video": "colours.mp4"} for row in rows])
    summary = evaluate(world.reasoner(read, describer=FakeModel(world.see, "describer")), file, "text").summary
    assert (summary["failures"], shown) == ([], [])
    assert summary["miou"] > 0.8


def test_a_supplied_tree_is_answered_bottom_up_and_direct_asks_each_node_alone(tmp_path):
    def tree(leaf):
        children = [{"question": f"Say {leaf}", **COLOURS}, {"query": "from 2-4", "spans": [[2, 4]]}]
        scoped = {"question": "Say so", "scope": {"relation": "after", "anchors": [{"sibling": 2}]}}
        return {"question": "Say blue", **COLOURS, "children": [*children, scoped]}

    heard = []
    file = write_rows(tmp_path, [tree("red"), tree("red"), tree("blue")])
    done = evaluate(reasoner(heard.append), file, ["tree", "direct"], concurrency=1)
    with_tree, without = done.summary["setups"]
    assert (with_tree["accuracy"], without["accuracy"], with_tree["sub_accuracy"]) == approx((2 / 3, 0, 5 / 6))
    assert (with_tree["trees"]["c-F1"], with_tree["trees"]["Nc-F1"], with_tree["trees"]["pairs"]) == (1, 1, 6)
    assert (without["trees"]["c-F1"], without["trees"]["Nc-F1"]) == (0, 0.5)
    assert [asked["start"] for asked in heard if asked.get("question") == "Say so"] == [4] * 3 + [0] * 3


def test_the_projects_own_steps_answer_questions_queries_and_supplied_trees(tmp_path):
    world.paint(tmp_path / "a.mp4", [("green", 60), ("blue", 4), ("yellow", 6)], fps=2)
    asked = {"question": "What colour comes after blue?", "options": ["green", "yellow"], "answer": "yellow"}
    after = {"relation": "after", "anchors": [{"sibling": 1}]}
    children = [{"query": "blue", "spans": [[60, 64]]}, asked | {"question": "What colour is shown?", "scope": after}]
    rows = [asked, asked | {"children": children}, children[0], {"query": "purple", "spans": []}]
    tree, direct = evaluate(world.reasoner(), write_rows(tmp_path, rows), ["tree", "direct"]).summary["setups"]
    assert (tree["failed"], tree["accuracy"], tree["absent_rejected"], tree["trees"]["c-F1"]) == (0, 1, 1, 1)
    assert tree["miou"] > 0.7 and direct["accuracy"] == 0
    assert tree["usage"]["model_calls"] > direct["usage"]["model_calls"] > 0


def test_a_judge_marks_open_answers_once(tmp_path):
    def mark(prompt):
        right = json.loads(prompt.text.splitlines()[0])["answer"] == "a sofa"
        return ("4" if right else "1") if "score" in prompt.text else "Yes" if right else "No"

    judge, heard = FakeModel(mark, "judge"), []
    rows = [{"question": f"Say {reply}", "answer": "couch"} for reply in ("a sofa", "a bed")]
    file, out = write_rows(tmp_path, [*rows, ROWS[1]]), tmp_path / "out.jsonl"
    assert evaluate(reasoner(heard.append), file, out=out).summary["accuracy"] == approx(1 / 3)
    for _ in range(2):
        summary = evaluate(reasoner(heard.append), file, out=out, judge=judge).summary
        assert (summary["accuracy"], summary["match_accuracy"], summary["judge_score"]) == approx((2 / 3, 0, 2.5))
    assert (len(heard), len(judge.prompts)) == (3, 4)
    assert evaluate(reasoner(), file, out=out).summary["accuracy"] == approx(1 / 3)


def test_the_report_links_wrong_answers_to_their_trees_and_keeps_text_as_text(tmp_path):
    rows = [*ROWS, {"id": "<i>", "type": "<u>", "question": "Say <script>alert(1)", "answer": "<img src=x>"}]
    done = evaluate([reasoner(), reasoner(name="<b>other")], write_rows(tmp_path, rows))
    write_report(done, tmp_path / "report.html", "<em>")
    page = (tmp_path / "report.html").read_text()
    links = re.findall(r'<a href="(.*?)">', page)
    assert len(links) == 4 and "Say blue" in (tmp_path / links[0]).read_text()
    assert page.count("<circle") == 4 and not re.search("<script|<img|<i>|<u>|<em>|<b>other", page)


def test_the_command_counts_usage_on_a_hosted_model(tmp_path, monkeypatch):
    file = write_rows(tmp_path, [row for row in ROWS if "options" in row] + [ROWS[0] | {"video": "gone.mp4"}])
    command = ["eval", str(file), "--model", "openai:mock", "--strategy", "direct"]
    dry = json.loads(CliRunner().invoke(app, [*command, "--dry-run", "--json"]).stdout)
    assert (dry["count"], dry["missing"]) == (4, ["gone.mp4"])
    with MockHost(lambda received: "A") as host:
        monkeypatch.setenv("LTR_BASE_URL", host.url("openai"))
        summary = json.loads(CliRunner().invoke(app, [*command, "--limit", "2", "--json"]).stdout)
        assert (summary["count"], summary["failed"], summary["accuracy"]) == (2, 0, 1)
        assert summary["usage"]["model_calls"] == len(host.requests) > 0
        shown = CliRunner().invoke(app, command).stdout
    assert "0.750 (" in shown and "gone.mp4" in shown
