"""The store, on SQLite and on PostgreSQL."""

import json
import random
import resource
import shutil
import sqlite3
import traceback
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from ltr_agent import InputError, LtrError, StoreError
from ltr_agent.store import Store
from ltr_agent.store.record import ModelName
from ltr_agent.testing import FakeModel
from ltr_agent.tree import Node
from ltr_agent.usage import Call
from tests.scripted import QUESTION, reasoner

pytest_plugins = ["tests.databases"]

FIXTURE = Path(__file__).with_name("fixtures") / "store_v1.sql"


def sql(store, statement, *values):
    with store.database.transaction(write=True) as execute:
        return execute(statement, values)


@contextmanager
def no_file_may_pass(size):
    """As a full disk does, this makes writes fail."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_reading_creates_nothing(ltr_home):
    store = Store()
    assert (store.recent(), store.find("abc")) == ([], None)
    with pytest.raises(InputError, match="no run 'abc'"):
        store.load("abc")
    assert not ltr_home.exists()


def test_runs_are_saved_listed_found_and_deleted(location, tape):
    asker, odd = reasoner(store=location), "'; DROP TABLE ltr_runs; -- 100% \0 ? 猫"
    first, second = asker.ask(tape, QUESTION), asker.start(tape, odd, run_id="ab%1")
    third = asker.start(tape, QUESTION, run_id="ab%2")
    store = Store(location)

    assert [store.load(run.id) for run in (first, second)] == [first.record, second.record]
    assert store.recent() == [run.record.summary for run in (third, second, first)]
    assert [(each.question, each.status, each.answer) for each in store.recent(2, 1)] == [
        (odd, "paused", None),
        (QUESTION, "done", first.answer),
    ]
    assert store.load(first.id[:8]).id == first.id
    for start, cause in (("ab%", "Several runs"), ("%", "no run"), ("", "no run"), ("\0", "no run")):
        with pytest.raises(InputError, match=cause):
            store.load(start)

    store.delete(first.id[:8])
    assert [each.id for each in store.recent()] == [third.id, second.id]
    assert not sql(store, "SELECT 1 FROM ltr_pieces WHERE run = ?", first.id)


def test_an_id_stays_with_the_run_that_took_it_first(location, tape):
    asker = reasoner(store=location)
    run = asker.start(tape, QUESTION, run_id="same")
    late = run.tree.model_copy(deep=True)
    run.finish()
    asker.record(late, id="same")
    assert asker.load("same").answer == run.answer


def test_each_prompt_is_written_once_and_no_checkpoint_stays(location, tape, monkeypatch):
    written = []
    monkeypatch.setattr("ltr_agent.store.tables.packed", lambda body: written.append(body) or zlib.compress(body))
    asker = reasoner(store=location)
    run = asker.start(tape, QUESTION).step().step().step().finish()
    prompts = [call.prompt for node in run.nodes for call in node.calls]
    assert [b"".join(written).count(prompt.encode()) for prompt in prompts] == [1] * 11
    assert not list(asker.store.checkpointer.list(None))


def test_a_20_node_run_with_the_whole_budget_of_calls_takes_under_500_kb(tape, ltr_home):
    asker, dice = reasoner(), random.Random(0)
    run = asker.ask(tape, QUESTION)
    words = [f"{dice.getrandbits(24):x}" for _ in range(2000)]
    for number in range(5, 18):
        run.tree.nodes[f"0.{number}"] = Node(id=f"0.{number}", parent="0", question="Why?")
    for node in run.nodes:
        prompts = (" ".join(dice.choices(words, k=120)) for _ in range(30))
        node.calls = [Call(step="answer_leaf", model="fake", prompt=prompt, reply="yes") for prompt in prompts]
    asker.store.save(run.record)
    with closing(sqlite3.connect(ltr_home / "runs.db")) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert len(run.nodes) == 20
    assert sum(path.stat().st_size for path in ltr_home.glob("runs.db*")) < 500_000


def test_a_newer_format_is_refused(location, tape):
    asker = reasoner(store=location)
    run = asker.start(tape, QUESTION)
    sql(asker.store, "UPDATE ltr_format SET version = 2")
    for use in (Store(location).recent, lambda: Store(location).save(run.record)):
        with pytest.raises(StoreError, match="format 2, from a newer"):
            use()


def test_a_version_1_store_is_read_and_its_killed_run_finishes(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(FIXTURE.read_text())
    asker = reasoner(store=str(tmp_path / "old.db"))
    assert [(each.id, each.status) for each in asker.store.recent()] == [("killed", "paused"), ("finished", "done")]
    finished, killed = asker.load("finished"), asker.load("killed")
    assert finished.tree.node("0.4").calls[0].prompt == "Prompt of answer_leaf: Is the stove on?"
    left = asker.graph.get_state({"configurable": {"thread_id": "killed"}}).values["tree"]["nodes"]
    assert (left["0.1"]["status"], left["0.4"]["status"]) == ("done", "pending")
    # The fixture holds no video, and an encoder's output may differ between machines.
    monkeypatch.setattr("ltr_agent.run.check_video", lambda *given: None)
    assert killed.finish().status == "done"
    assert [node.question for node in killed.nodes] == [node.question for node in finished.nodes]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE ltr_runs SET head = substr(head, 1, 40) WHERE id = ?",
        "UPDATE ltr_pieces SET body = substr(body, 2) WHERE run = ?",
        "DELETE FROM ltr_pieces WHERE run = ?",
    ],
)
def test_a_damaged_run_leaves_the_others_readable(location, tape, damage):
    asker = reasoner(store=location)
    good, bad = asker.start(tape, QUESTION), asker.start(tape, QUESTION)
    sql(asker.store, damage, bad.id)
    sql(asker.store, "UPDATE ltr_runs SET summary = '{' WHERE id = ?", bad.id)
    with pytest.raises(StoreError, match=f"Run {bad.id} is damaged"):
        asker.load(bad.id)
    assert [each.status for each in asker.store.recent()] == ["damaged", "paused"]
    assert asker.load(good.id).record == good.record
    assert asker.store.delete(bad.id) == bad.id


@pytest.mark.parametrize("kept", [0, 6000])
def test_a_damaged_file_is_named_and_left_alone(tmp_path, tape, kept):
    path = tmp_path / "damaged.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(FIXTURE.read_text())
    path.write_bytes(content := path.read_bytes()[:kept] + b"not a database" * 99)
    for use in (Store(path).recent, lambda: reasoner(store=str(path)).ask(tape, QUESTION)):
        with pytest.raises(StoreError, match=r"damaged\.db is damaged"):
            use()
    assert path.read_bytes() == content


def test_a_full_disk_stops_a_run_that_then_resumes(tape):
    asker = reasoner()
    whole, run = asker.ask(tape, QUESTION), asker.start(tape, QUESTION).step()
    with no_file_may_pass(100_000), pytest.raises(StoreError, match="disk is full"):
        run.finish()
    assert run.status == "paused"
    assert asker.load(run.id).finish().answer == whole.answer


def test_runs_are_readable_on_a_full_disk(tape):
    run = reasoner().start(tape, QUESTION)
    with no_file_may_pass(0):
        assert Store().load(run.id) == run.record


@pytest.mark.parametrize(
    "url",
    [
        lambda url: url("postgres", "wrong-sesame"),
        lambda url: url("no_such_database"),
        lambda url: url("postgres", "open@sesame"),
        lambda url: url("postgres", "sesame/open"),
        lambda url: url("postgres", "sesame%zz"),
        lambda url: url("postgres") + "&password=open&sesame",
        lambda url: url("postgres").replace("host=", "host=/nowhere"),
        lambda url: url("postgres").replace("postgresql", "mysql"),
        lambda url: "dbname=runs password=sesame",
    ],
)
def test_no_error_shows_a_password(postgres, url):
    with pytest.raises(LtrError, match="store") as caught:
        Store(url(postgres)).recent()
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)


def test_a_dropped_connection_is_made_again(postgres, tape):
    asker = reasoner(store=postgres("postgres"))
    run = asker.start(tape, QUESTION).step()
    others = "FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname = current_database()"
    assert sql(Store(postgres("postgres")), f"SELECT pg_terminate_backend(pid, 5000) {others}")
    assert run.finish().status == "done"


def test_an_export_imports_as_the_same_run(location, tape):
    asker = reasoner()
    run = asker.ask(tape, QUESTION)
    text, store = asker.store.export_json(run.id), Store(location)
    assert store.import_json(text) == store.import_json(text) == store.load(run.id) == run.record
    changed = store.import_json(text.replace("Is the stove on?", "Is it hot?"))
    assert {each.id for each in store.recent()} == {run.id, changed.id} != {run.id}
    assert store.load(run.id) == run.record


def test_an_import_chooses_no_model_budget_owner_or_file(tape, tmp_path):
    run, private = reasoner().start(tape, QUESTION), tmp_path / "private.txt"
    private.write_text("private")
    record = run.record.model_copy(update={"id": "../up", "status": "done"}, deep=True)
    record.model, record.tree.video = ModelName(name="local:some/one", spec="local:some/one"), str(private)
    record.tree.budget.max_calls, record.tree.subtitles = 10**9, str(private)
    document = json.loads(record.exported())
    document["run"]["owner"] = "someone"

    stored = Store().import_json(json.dumps(document))
    assert (stored.id.isalnum(), stored.status, stored.owner, stored.model.spec) == (True, "paused", None, None)
    assert (stored.tree.budget, stored.tree.subtitles) == (run.tree.budget, None)
    assert not Path(stored.tree.video).exists()
    with pytest.raises(InputError, match="used local:some/one"):
        reasoner().load(stored.id).finish()
    moved = shutil.copy(tape, tmp_path / "copy.mp4")
    assert reasoner().load(stored.id).fork(model=FakeModel(str), video=moved).status == "done"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"ltr_agent_run": 1', '"ltr_agent_run": 2', "newer ltr-agent"),
        ('"ltr_agent_run"', '"other"', "not an exported run"),
        ("{", "[" * 100_000, "not the JSON"),
        ('"parent": "0.3"', '"parent": "0.3.1"', "wrong id or parent"),
        ('"0.3', '"0.3.', "wrong id or parent"),
        ('"sibling": 1', '"sibling": 7', "no earlier sibling"),
        ('"relation": "after"', '"relation": "between"', "no earlier sibling"),
        ('"option": null', '"option": 5', "option that it does not have"),
        ('"start": 0.0', '"start": NaN', "not a usable number"),
        ('"start": 0.0', '"start": 1e999', "not a usable number"),
        ('"kind": "look"', '"kind": "run"', "nodes.0.2.kind"),
        ("stove", "\\ud800", "cannot be stored"),
        ('"item_schema": null', '"item_schema": {"properties": {"a": {"$ref": "other.json"}}}', "another file"),
    ],
)
def test_a_faulty_import_is_refused(tape, old, new, cause):
    record = reasoner().ask(tape, QUESTION).record
    with pytest.raises(InputError, match=cause):
        Store().import_json(record.exported().replace(old, new))
    assert len(Store().recent()) == 1
