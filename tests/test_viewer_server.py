"""The debugger's server, its guards, and the export, without a browser."""

import io
import json
import re
import shutil
import socket
import threading

import httpx
import pytest
from PIL import Image
from typer.testing import CliRunner

from ltr_agent import InputError, ModelError
from ltr_agent.cli import app
from ltr_agent.exemplars.files import saved_file
from ltr_agent.store.record import ModelName
from ltr_agent.usage import Call
from ltr_agent.viewer import shelf
from ltr_agent.viewer.export import IN_A_FILE, Allowance, to_html
from tests.browser import ltr_debug
from tests.debugging import serving
from tests.file_host import FileHost, page
from tests.scripted import QUESTION, reasoner, write_footage
from tests.videos import number_of


@pytest.fixture
def video(tmp_path):
    (tmp_path / "videos").mkdir()
    return write_footage(tmp_path / "videos" / "kitchen.mp4")


@pytest.fixture
def run(video):
    return reasoner().ask(video, QUESTION)


@pytest.fixture
def client(video):
    with serving(reasoner(), video.parent) as client:
        yield client


def embedded(html):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', html)[1])


def test_only_its_own_page_with_the_token_is_answered(client, run):
    port, paths = client.base_url.port, ["/", "/api/runs", f"/api/runs/{run.id}/video", f"/api/runs/{run.id}/export"]
    for path in paths:
        assert client.get(path, headers={"Origin": f"http://127.0.0.1:{port}"}).status_code == 200
        for token in ("", "wrong", "tökén"):
            assert client.get(path, params={"token": token}).status_code == 403
        for headers in ({"Host": "other.test"}, {"Host": "localhost.other.test"}, {"Origin": "null"}):
            assert client.get(path, headers=headers).status_code == 403
    assert client.delete(f"/api/runs/{run.id}", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert client.get(f"/api/runs/{run.id}", headers={"Host": "localhost:9000"}).json()["run"]["id"] == run.id
    home = client.get("/")
    assert "unsafe" not in home.headers["content-security-policy"]
    assert "set-cookie" not in home.headers


def test_the_video_and_its_frames_are_served(client, run, video):
    part = client.get(f"/api/runs/{run.id}/video", headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, video.read_bytes()[10:20])
    frame = client.get(f"/api/runs/{run.id}/frame", params={"time": 42.5})
    assert number_of(Image.open(io.BytesIO(frame.content))) == 42


def test_a_file_is_not_served_because_a_run_names_it(client, run, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    write_footage(tmp_path / "other.mp4", shade=7)
    for name in ("notes.txt", "other.mp4", "missing.mp4", "videos"):
        run.tree.video = str(tmp_path / name)
        run.reasoner.store.save(run.record)
        refusals = [
            client.get(f"/api/runs/{run.id}/video"),
            client.get(f"/api/runs/{run.id}/frame", params={"time": 1}),
            client.post("/api/runs", json={"same_as": run.id, "question": "What is it?"}),
        ]
        assert {(each.status_code, each.text) for each in refusals} == {
            (400, f"{name} has been moved, deleted or changed since this run.")
        }
        assert embedded(client.get(f"/api/runs/{run.id}/export").text)["frames"] == []


def test_only_videos_under_the_roots_can_be_asked_about(client, video, tmp_path, monkeypatch):
    outside = shutil.copy(video, tmp_path / "outside.mp4")
    (video.parent / "link.mp4").symlink_to(outside)
    (video.parent / "loop.mp4").symlink_to("loop.mp4")
    (video.parent / "up").symlink_to(tmp_path)
    (video.parent / "trip").mkdir()
    for name in ("trip/DAY.MOV", ".hidden.mp4", "notes.txt"):
        shutil.copy(video, video.parent / name)
    listed = client.get("/api/choices").json()
    assert ([each["name"] for each in listed["videos"]], listed["cut"]) == (["kitchen.mp4", "trip/DAY.MOV"], False)
    for path in (outside, *(video.parent / name for name in ("link.mp4", "../outside.mp4", "up/outside.mp4")), ""):
        assert "--root" in client.post("/api/runs", json={"video": str(path), "question": "What?"}).text
    assert client.get("/api/runs").json() == {"runs": [], "more": False}
    monkeypatch.setattr(shelf, "MAX_VIDEOS", 1)
    assert client.get("/api/choices").json()["cut"]


def test_the_page_cannot_make_the_server_fetch_a_url(client, run, video):
    with FileHost() as host:
        url = host.serve("/kitchen.mp4", page(video.read_bytes()))
        assert "--root" in client.post("/api/runs", json={"video": url, "question": "What?"}).text
        assert "--root" in client.post(f"/api/runs/{run.id}/fork", json={"video": url}).text
        run.tree.video, run.record.id = url, "0" * 12
        imported = run.reasoner.store.import_json(run.record.exported())
        assert client.post("/api/runs", json={"same_as": imported.id, "question": "What?"}).status_code == 400
        assert client.post(f"/api/runs/{imported.id}/fork", json={}).status_code == 400
    assert host.requests == []


def test_bad_requests_get_one_line_and_store_nothing(client, run, video):
    at = f"/api/runs/{run.id}"
    for response, cause in (
        (client.post("/api/runs", content="{"), "not JSON"),
        (client.post("/api/runs", json=[]), "body"),
        (client.post("/api/runs", json={"video": str(video), "question": " "}), "empty"),
        (client.post("/api/runs", json={"video": str(video), "question": "What?", "start": "9:00"}), "ends at 1:40"),
        (client.post("/api/runs", json={"question": "?" * 100_001}), "100,000 bytes"),
        (client.post(f"{at}/edit", json={"node": "0.9", "answer": "x"}), "no node"),
        (client.post(f"{at}/edit", json={"node": "0.1", "span": ["soon"]}), "not a span"),
        (client.post(f"{at}/remove", json={"node": "0"}), "root"),
        (client.post(f"{at}/fork", json={"planner": "gpt"}), "provider:name"),
        (client.get(f"{at}/frame", params={"time": "nan"}), "finite"),
        (client.get(f"{at}/frame", params={"time": 1, "side": 10**6}), "side"),
        (client.get("/api/runs/none"), "no run"),
    ):
        assert response.is_client_error and cause in response.text and "\n" not in response.text
    assert len(client.get("/api/runs").json()["runs"]) == 1


def test_pausing_keeps_the_task_in_flight_and_running_repeats_nothing(video, run):
    tasks, reached, release = [], threading.Event(), threading.Event()

    def hold(task):
        tasks.append(task)
        if task.startswith("split_question"):
            reached.set()
            release.wait(30)

    with serving(reasoner(hold), video.parent) as client:
        new = client.post("/api/runs", json={"video": str(video), "question": QUESTION}).json()["id"]
        assert reached.wait(30)
        assert "already" in client.post(f"/api/runs/{new}/step").text
        client.post(f"/api/runs/{new}/pause")
        release.set()
        paused, _ = client.settled(new)
        assert (paused["status"], len(paused["nodes"])) == ("paused", 5)
        client.post(f"/api/runs/{new}/finish", json={"break_on": ["aggregate_answers"]})
        assert {task["step"] for task in client.settled(new)[0]["due"]} == {"aggregate_answers"}
        client.post(f"/api/runs/{new}/finish")
        assert client.settled(new)[0]["nodes"][0]["answer"] == run.answer
    assert len(tasks) == len(set(tasks))


@pytest.mark.parametrize(
    ("error", "shown"), [(ModelError("The host is down."), "The host is down."), (KeyError("sk-1"), "KeyError")]
)
def test_a_failure_is_shown_and_can_be_tried_again(video, error, shown):
    errors = [error]

    def fail_once(task):
        if errors:
            raise errors.pop()

    with serving(reasoner(fail_once), video.parent) as client:
        new = client.post("/api/runs", json={"video": str(video), "question": QUESTION}).json()["id"]
        failed, work = client.settled(new)
        assert shown in (work["error"] or failed["error"]) and "sk-1" not in str((failed, work))
        client.post(f"/api/runs/{new}/finish")
        done, work = client.settled(new)
        assert (done["status"], done["error"], work["error"]) == ("done", None, None)


def test_a_moved_video_is_found_again_by_a_fork(client, run, video):
    moved = video.rename(video.with_name("moved.mp4"))
    assert "moved" in client.get(f"/api/runs/{run.id}/footage").json()["problem"]
    new = client.post(f"/api/runs/{run.id}/fork", json={"video": str(moved)}).json()["id"]
    forked, _ = client.settled(new)
    assert (forked["status"], forked["video"], forked["usage"]["model_calls"]) == ("done", "moved.mp4", 0)


def test_a_tree_is_saved_as_an_exemplar(client, run):
    assert client.post(f"/api/runs/{run.id}/exemplar").json() == {"saved": 2}
    assert QUESTION in saved_file().read_text("utf-8")


def test_the_export_names_no_folder(run, tmp_path):
    name = f"local:{tmp_path}/models/tiny"
    run.record.planner, run.record.error = ModelName(name=name, spec=name), f"{name} failed."
    run.tree.root.calls[0].model = name
    html = to_html(run.record)
    assert str(tmp_path) not in html
    assert [embedded(html)["run"][field] for field in ("video", "planner")] == ["kitchen.mp4", "local:tiny"]


def test_the_export_is_bounded_and_keeps_the_frames_that_answers_rest_on(run):
    seen = [n / 10 for n in range(1000)]
    run.tree.node("0.1").calls.append(Call(step="locate_segment", model="fake", prompt="", reply="", frames=seen))
    times = [time for time, _ in embedded(to_html(run.record))["frames"]]
    assert len(times) == IN_A_FILE.frames
    assert {time for node in run.nodes for time in node.frames} <= set(times)
    frames = embedded(to_html(run.record, Allowance(240, 128, 20_000)))["frames"]
    assert 15_000 < sum(len(picture) for _, picture in frames) <= 20_000


def test_the_command_serves_a_run_on_loopback_and_stops_on_ctrl_c(run):
    with ltr_debug(run.id[:5]) as address:
        assert re.fullmatch(rf"http://127\.0\.0\.1:\d+/\?token=[\w-]{{32}}#run={run.id}", address)
        listed = httpx.get(address.replace("/?", "/api/runs?"), trust_env=False, timeout=30).json()
        assert [each["answer"] for each in listed["runs"]] == [run.answer]


def test_the_command_refuses_what_it_cannot_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, cause in (
            (["nothing"], "no run"),
            (["--root", str(tmp_path / "missing")], "not a folder"),
            (["--model", "gpt"], "provider:name"),
            (["--port", str(taken.getsockname()[1])], "Cannot listen"),
        ):
            error = CliRunner().invoke(app, ["debug", "--no-browser", *arguments]).exception
            assert isinstance(error, InputError) and cause in str(error)


def test_passed_in_subtitles_carry_through_edits_forks_and_new_questions(client, video, tmp_path):
    subtitles = tmp_path / "words.srt"
    subtitles.write_text("1\n00:00:05,000 --> 00:00:07,000\nThe kettle is on.\n")
    run = reasoner().ask(video, QUESTION, subtitles=subtitles)
    for path, body in (
        (f"/{run.id}/edit", {"node": "0.4", "answer": "no"}),
        (f"/{run.id}/fork", {}),
        ("", {"same_as": run.id, "question": "Why?"}),
    ):
        made = client.post(f"/api/runs{path}", json=body | {"finish": False}).json()["id"]
        assert run.reasoner.load(made).tree.subtitles == str(subtitles)
    assert str(tmp_path) not in to_html(run.record)
