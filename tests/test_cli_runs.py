"""The commands for stored runs, and the prompt behind --step."""

import io
import json
import subprocess
import sys

import pytest

from ltr_agent.cli import main
from ltr_agent.evidence import KeyObject, Quote
from tests.scripted import QUESTION, reasoner
from tests.test_objects import fake_detector
from tests.videos import numbered, write_video

pytest_plugins = ["tests.databases"]

MARKUP = "[bold red]<b>:smile: \x1b[2J\x1b]0;title\x07\u202e[/]"
SHOWN = "[bold red]<b>:smile:"


@pytest.fixture
def ltr(monkeypatch, capsys):
    """Runs a command with the scripted steps, and gives its stdout and stderr."""
    for module in ("stored", "corrections"):
        monkeypatch.setattr(f"ltr_agent.cli.{module}.reasoner", lambda model, planner: reasoner())

    def run(*arguments, typed="", code=0):
        monkeypatch.setattr(sys, "argv", ["ltr", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed.err
        return printed

    return run


@pytest.fixture
def as_json(ltr):
    return lambda *arguments, **more: json.loads(ltr(*arguments, "--json", **more).out)


@pytest.fixture
def run(tape):
    return reasoner().ask(tape, QUESTION)


def test_runs_lists_the_newest_first(ltr, as_json, tape):
    assert as_json("runs") == []
    first, second = reasoner().ask(tape, QUESTION), reasoner().start(tape, "Why?")
    assert [(each["id"], each["status"], each["question"]) for each in as_json("runs")] == [
        (second.id, "paused", "Why?"),
        (first.id, "done", QUESTION),
    ]
    printed = ltr("runs", "--limit", 1)
    assert (second.id in printed.out, first.id in printed.out, "--limit" in printed.err) == (True, False, True)


@pytest.mark.parametrize("command", [["runs"], ["show", "RUN"], ["show", "RUN", "0.1"]])
def test_reading_imports_no_framework_or_model(run, command):
    arguments = [run.id if word == "RUN" else word for word in command]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ltr_agent", *arguments], capture_output=True, text=True
    )
    assert "kettle" in done.stdout
    assert not [name for name in ("langgraph", "langchain", "torch") if name in done.stderr]


def test_show_gives_the_tree_a_node_or_a_page(ltr, as_json, run, tmp_path):
    assert as_json("show", run.id[:5]) == run.to_dict()
    assert as_json("show", run.id, "0.4")["calls"][0]["frames"] == [0, 100]
    shown = ltr("show", run.id, "0.4").out
    assert all(part in shown for part in ("Prompt of answer_leaf", "0:00 1:40", "100 tokens in"))
    ltr("show", run.id, "--html", tmp_path / "run.html")
    assert "Is the stove on?" in (tmp_path / "run.html").read_text()
    assert "Is the stove on?" in run._repr_html_()


def test_resume_breaks_and_finishes(as_json, run, tape):
    paused = reasoner().start(tape, QUESTION)
    assert as_json("resume", paused.id, "--break-on", "answer_leaf")["status"] == "paused"
    assert as_json("resume", paused.id)["answer"] == as_json("resume", paused.id)["answer"] == run.answer


@pytest.mark.parametrize(
    ("arguments", "change"),
    [
        (["0.2", "--answer", "stirring"], lambda run: run.edit("0.2", answer="stirring")),
        (["0.2", "--question", "Why?"], lambda run: run.edit("0.2", question="Why?")),
        (["0.1", "--span", "1-2", "--span", "5-6"], lambda run: run.edit("0.1", span=[(1, 2), (5, 6)])),
        (
            ["0", "--add", "a cup", "--kind", "locate", "--scope", "after #1"],
            lambda run: run.add("0", "a cup", "locate", scope="after #1"),
        ),
        (["0.3", "--remove"], lambda run: run.remove("0.3")),
    ],
)
def test_edit_does_what_python_does(as_json, run, arguments, change):
    edited = as_json("edit", run.id, *arguments)
    assert (edited["origin"], edited["status"]) == (run.id, "done")
    assert edited["answer"] == change(run).answer != run.answer


def test_compare_takes_the_origin_by_default(ltr, as_json, run):
    new = run.edit("0.4", answer="Yes")
    assert as_json("compare", new.id) == as_json("compare", run.id, new.id)
    assert f"answer: {run.tree.node('0.4').answer} => Yes" in ltr("compare", new.id).out
    assert "The trees are the same" in ltr("compare", as_json("fork", run.id)["id"]).out


def test_export_delete_and_import(ltr, as_json, run, tmp_path):
    file = tmp_path / "run.json"
    ltr("export", run.id, "--out", file)
    assert ltr("export", run.id).out == file.read_text()
    assert (as_json("delete", run.id[:6], run.id), as_json("runs")) == ({"deleted": [run.id]}, [])
    file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    assert as_json("import", file) == run.to_dict()


def test_exemplar_saves_each_plan_of_the_tree(as_json, run, ltr_home):
    assert [each["question"] for each in as_json("exemplar", run.id)] == [QUESTION, "Who is in the kitchen?"]
    assert "Who stands on the left?" in (ltr_home / "exemplars.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show nothing", "no run 'nothing'"),
        ("show RUN 7", "no node '7'"),
        ("edit RUN 0.1", "Give --answer"),
        ("edit RUN 0.2 --answer x --remove", "Give --answer"),
        ("edit RUN 0 --add x --kind guess", "no kind 'guess'"),
        ("edit RUN 0 --add x --scope somewhere", "not a scope"),
        ("compare RUN", "Name a second run"),
        ("delete RUN nothing", "no run 'nothing'"),
        ("export RUN --out VIDEO", "the run's video"),
        ("export RUN --out VIDEO/run.json", "Cannot write"),
        ("import VIDEO", "not UTF-8"),
        ("import nothing.json", "Cannot read"),
        ("exemplar RUN 0.1", "only locates"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(ltr, as_json, run, arguments, cause):
    words = [word.replace("RUN", run.id).replace("VIDEO", run.tree.video) for word in arguments.split()]
    printed = ltr(*words, code=1)
    assert (cause in printed.err, printed.err.count("\n"), printed.out) == (True, 1, "")
    assert [each["id"] for each in as_json("runs")] == [run.id]


def test_the_prompt_steps_corrects_and_survives_mistakes(ltr, run, tape):
    paused = reasoner().start(tape, QUESTION)
    typed = "\nhelp\nuntil answer_leaf\nwhat\nanswer 9 x\nbelow\nspan 0.1 0:10-0:15\nshow 0\nadd 0 find: a cup\nc\n"
    printed = ltr("resume", paused.id, "--step", "--json", typed=typed)
    assert json.loads(printed.out)["answer"] == run.edit("0.1", span=(10, 15)).add("0", "a cup", "locate").answer
    said = ("Next: check_if_perceptual on 0", "no command 'what'", "no node '9'", "from 0 to 1", "Prompt of split")
    assert [part for part in said if part not in printed.err] == []


def test_the_end_of_input_leaves_the_run_paused(as_json, tape):
    assert as_json("resume", reasoner().start(tape, QUESTION).id, "--step", typed="\n")["status"] == "paused"


def test_markup_stays_text(ltr, tape, tmp_path):
    video = tmp_path / f"{MARKUP.replace('/', '')}.mp4"
    video.write_bytes(tape.read_bytes())
    run = reasoner().ask(video, QUESTION).edit("0", question=MARKUP)
    new = run.edit("0.1", question=MARKUP).edit("0", answer=MARKUP)
    outputs = [
        ltr("runs").out,
        ltr("show", new.id).out,
        ltr("show", new.id, "0").out,
        ltr("compare", run.id, new.id).out,
        ltr("exemplar", new.id).out,
        ltr("resume", new.id, "--step", typed="tree\n").err,
    ]
    video.unlink()
    for printed in (*outputs, ltr("fork", new.id, code=1).err):
        assert SHOWN in printed
        assert not set(printed) & set("\x1b\x07\u202e")


def test_show_gives_quotes_as_text_and_an_edit_drops_them(ltr, as_json, run):
    for leaf in (run.tree.nodes["0.1"], run.tree.nodes["0.4"]):
        leaf.quotes = [Quote(start=61, end=63, text=MARKUP, speaker="Chair")]
        leaf.quotes += [Quote(start=70, end=73, text="Upload failed\nTry again", source="screen")]
        leaf.objects = [KeyObject(name="stove", frames=[61])]
    run.reasoner.store.save(run.record)
    for printed in (ltr("show", run.id).out, ltr("show", run.id, "0.4").out):
        assert f'1:01 Chair: "{SHOWN}' in printed
        assert '1:10 on screen: "Upload failed / Try again"' in printed
        assert ("stove" in printed.replace("Is the stove", ""), "\x1b" in printed) == (True, False)
    for node_id, change in (("0.4", {"answer": "no"}), ("0.4", {"span": (1, 2)}), ("0.1", {"span": (1, 2)})):
        edited = run.edit(node_id, **change, finish=False)
        assert (edited.tree.nodes[node_id].quotes, edited.tree.nodes[node_id].objects) == ([], [])
    assert "Upload failed" in ltr("compare", edited.id).out


def test_show_runs_the_detector_only_for_boxes(ltr, as_json, tmp_path, monkeypatch):
    calls = fake_detector(tmp_path / "detector", monkeypatch)
    run = reasoner().ask(write_video(tmp_path / "road.mp4", [numbered(1, (200, 100))] * 9, 1), QUESTION)
    run.tree.nodes["0.4"].objects = [KeyObject(name=name, frames=[2]) for name in ("car", "car park")]
    run.reasoner.store.save(run.record)
    assert ("boxes" in as_json("show", run.id, "0.4"), calls) == (False, [])
    boxes = as_json("show", run.id, "0.4", "--boxes")["boxes"]
    assert [(box["name"], box["time"], box["left"]) for box in boxes] == [("car", 2, 0.25), ("car", 2, 0.55)]
    assert as_json("show", run.id, "--boxes")["nodes"][-1]["boxes"] == boxes
    printed = ltr("show", run.id, "--boxes").out
    assert ("25%-45% across" in printed, "car park: no box" in printed) == (True, True)
    assert "no key objects" in ltr("show", run.id, "0.1", "--boxes").out
