"""The page and the export in headless Chromium."""

import io
import threading
import wave
from importlib.util import find_spec

import pytest
from PIL import Image

from ltr_agent.evidence import KeyObject, Quote
from ltr_agent.store import Store
from ltr_agent.usage import Call
from ltr_agent.viewer.debugger import PAGE_OF_RUNS
from ltr_agent.viewer.export import notebook_html, to_html
from tests import world
from tests.browser import chromium, chromium_path, needed
from tests.debugging import serving
from tests.scripted import QUESTION, SECONDS, reasoner, write_footage
from tests.test_objects import fake_detector
from tests.videos import number_of, numbered, write_video

MARKUP = "</script></title><img src=x onerror=alert(1)><b>bold</b>\"'&amp;{{ 7 * 7 }}<!--"
FILE_NAME = "<img src=x onerror=alert(1)>\"'.mp4"


@pytest.fixture(scope="module")
def browser():
    needed(find_spec("playwright"), "playwright")
    needed(chromium_path(), "Chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    return expect


@pytest.fixture
def page(browser):
    """Fails the test on a script error, an alert or a breach of the page's policy."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []


@pytest.fixture
def video(tmp_path):
    return write_footage(tmp_path / "kitchen.mp4")


def node(page, node_id):
    return page.locator(f'[role=treeitem][data-key="{node_id}"]')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def number_on_screen(page):
    """The number that the player's pixels show, once it has its picture."""
    ready = "({ complete, seeking, readyState }) => complete || (!seeking && readyState > 1)"
    page.wait_for_function(f"() => ({ready})(document.querySelector('.screen :is(video, img)'))")
    shot = Image.open(io.BytesIO(page.locator(".screen").screenshot()))
    margin = (shot.width - shot.height * 4 // 3) // 2
    return number_of(shot.crop((margin, 0, shot.width - margin, shot.height)))


def test_ask_step_edit_and_compare(page, expect, video):
    tasks = []
    with serving(reasoner(tasks.append), video.parent) as client:
        page.goto(client.address)
        press(page, "Ask your first question")
        page.get_by_label("Question", exact=True).fill(QUESTION)
        page.get_by_label("From").fill("9:00")
        press(page, "Step through")
        expect(page.get_by_role("alert")).to_contain_text("the video ends at 1:40")
        page.get_by_label("From").fill("")
        press(page, "Step through")

        for due in ("Retrieve exemplars", "Check if perceptual", "Split the question"):
            expect(node(page, "0")).to_contain_text(f"Next: {due}")
            press(page, "Step")
        expect(node(page, "0.1")).to_contain_text("Next: Locate")
        assert len(tasks) == 3
        page.keyboard.press("r")
        expect(page.locator(".verdict")).to_contain_text("Done")
        first = Store().load(Store().recent()[0].id)
        expect(page.locator(".final")).to_have_text(first.tree.root.answer)

        node(page, "0.1").click()
        expect(page.locator(".inspector pre").first).to_have_text("Prompt of locate_segment: the kettle boils")
        assert number_on_screen(page) == int(first.tree.node("0.1").evidence[0].start)

        tasks.clear()
        page.keyboard.press("e")
        page.get_by_label("Where it happens").fill("0:05-0:10")
        page.keyboard.press("Enter")
        expect(node(page, "0.1")).to_contain_text("corrected")
        expect(page.locator(".verdict")).to_contain_text("Done")
        assert tasks == ["answer_leaf: What is the cook doing?", f"aggregate_answers: {QUESTION}"]
        assert Store().load(first.id) == first

        press(page, "Compare")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".pair[data-change=changed]")).to_have_count(3)
        expect(page.locator(".pair[data-change=same]")).to_have_count(4)
        expect(page.locator(".side").first).to_contain_text(first.tree.root.answer)


def test_change_the_plan_swap_the_planner_and_delete(page, expect, video):
    run = reasoner().ask(video, QUESTION)
    with serving(reasoner()) as client:
        page.goto(client.address)
        node(page, "0").focus()
        page.keyboard.press("a")
        page.get_by_label("Question", exact=True).fill("Is the window open?")
        page.get_by_label("Where to look").select_option("before #1")
        press(page, "Save and rerun")
        expect(node(page, "0.5")).to_contain_text("before #1")
        expect(page.locator(".verdict")).to_contain_text("Done")

        node(page, "0").focus()
        page.keyboard.press("End")
        page.keyboard.press("ArrowUp")
        expect(node(page, "0.4")).to_be_focused()
        press(page, "Remove")
        press(page, "Save and pause")
        expect(node(page, "0")).to_contain_text("Next: Aggregate answers")
        expect(node(page, "0.4")).to_have_count(0)

        press(page, "Fork")
        page.get_by_label("Planner", exact=True).fill("local:another/planner")
        press(page, "Fork and run")
        expect(page.locator(".meta")).to_contain_text("Plansplanner")
        expect(page.locator(".verdict")).to_contain_text("Done")
        with page.expect_download() as download:
            press(page, "Save as HTML")
        assert "local:another/planner" in download.value.path().read_text("utf-8")

        press(page, "Delete the run")
        press(page, "Delete")
        expect(page.locator(".runs a")).to_have_count(3)
    assert Store().recent()[-1].id == run.id


def test_a_run_of_another_program_grows_on_the_page(page, expect, video):
    release = threading.Event()
    run = reasoner(lambda task: task.startswith("locate") and release.wait(30)).start(video, QUESTION)
    worker = threading.Thread(target=run.finish)
    worker.start()
    try:
        with serving(reasoner()) as client:
            page.goto(client.address)
            expect(node(page, "0.1").locator(".busy")).to_have_text("Locate")
            expect(page.get_by_role("button", name="Step")).to_have_count(0)
            release.set()
            expect(page.locator(".verdict")).to_contain_text("Done")
    finally:
        release.set()
        worker.join()


def test_markup_stays_text_in_the_page_the_export_and_a_notebook(page, expect, tmp_path):
    run = reasoner().ask(write_footage(tmp_path / FILE_NAME), MARKUP, [MARKUP, "no"], strategy="direct")
    root = run.tree.root
    root.answer = root.calls[0].reply = root.calls[0].model = run.record.error = run.tree.notice = MARKUP
    run.reasoner.store.save(run.record)
    (tmp_path / "run.html").write_text(to_html(run.record), "utf-8")
    (tmp_path / "notebook.html").write_text(notebook_html(run.record), "utf-8")

    def check(view):
        for place in ("h1", ".final", "pre.reply", ".tree .question", ".notice.bad"):
            expect(view.locator(place)).to_have_text(MARKUP)
        expect(view.locator(".file")).to_have_text(FILE_NAME)
        expect(view.locator("b, img[src=x]")).to_have_count(0)

    with serving(reasoner(), tmp_path) as client:
        page.goto(client.address)
        check(page)
        press(page, "Ask a question")
        expect(page.get_by_role("option", name=FILE_NAME, exact=True)).to_have_count(1)
    page.goto("about:blank")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "run.html").as_uri())
    check(page)
    assert page.title() == MARKUP
    page.goto((tmp_path / "notebook.html").as_uri())
    check(page.frame_locator("iframe"))
    assert page.frames[1].evaluate("() => origin") == "null"
    assert len([url for url in requests if not url.startswith("data:")]) == 2


def test_the_export_shows_frames_and_many_checks_without_the_video(page, expect, video, tmp_path):
    run = reasoner().ask(video, QUESTION)
    for second in range(0, 80, 2):
        chances = {"yes": 0.9 if second == 30 else 0.1, "no": 0.1 if second == 30 else 0.9}
        fields = {"prompt": "Boiling?", "reply": "no", "frames": [second], "probabilities": chances}
        run.tree.node("0.1").calls.append(Call(step="locate_segment", model="fake", **fields))
    (tmp_path / "run.html").write_text(to_html(run.record), "utf-8")
    video.unlink()
    (tmp_path / "later.html").write_text(to_html(run.record), "utf-8")

    page.goto((tmp_path / "run.html").as_uri())
    node(page, "0.1").click()
    expect(page.locator(".probes img")).to_have_count(40)
    page.locator(".probes .thumbnail:has(.likely)").click()
    expect(page.locator(".screen .label")).to_have_text("Frame at 0:30")
    assert number_on_screen(page) == 30
    expect(page.get_by_role("button", name="Correct")).to_have_count(0)

    page.goto((tmp_path / "later.html").as_uri())
    expect(page.locator(".screen")).to_contain_text("kitchen.mp4 has been moved")
    expect(page.locator(".final")).to_have_text(run.answer)


def test_frames_stand_in_for_a_video_that_the_browser_cannot_play(page, expect, tmp_path):
    video = write_video(tmp_path / "old.avi", map(numbered, range(SECONDS)), fps=1, codec="mpeg4")
    run = reasoner().ask(video, QUESTION).edit("0.1", span=(20, 25))
    with serving(reasoner()) as client:
        page.goto(f"{client.address}#run={run.id}&node=0.1")
        expect(page.locator(".screen .label")).to_contain_text("Frame at 0:20")
        page.get_by_role("slider").press("ArrowRight")
        expect(page.locator(".screen .label")).to_contain_text("Frame at 0:22")
        assert number_on_screen(page) == 22


@pytest.mark.parametrize(("first_tick", "shown_by"), [(2, "video"), (50, "img")])
def test_a_file_whose_clock_starts_late_shows_the_right_frame(page, expect, tmp_path, first_tick, shown_by):
    video = write_video(tmp_path / "late.mkv", map(numbered, range(100)), ticks=range(first_tick, first_tick + 100))
    run = reasoner().ask(video, QUESTION).edit("0.1", span=(4.25, 6))
    with serving(reasoner()) as client:
        page.goto(f"{client.address}#run={run.id}&node=0.1")
        expect(page.locator(".screen").locator(shown_by)).to_have_count(1)
        assert number_on_screen(page) == 42


def test_older_runs_a_narrow_screen_and_errors(page, expect, video):
    asking = reasoner()
    for number in range(PAGE_OF_RUNS + 5):
        asking.start(video, f"Question {number} {'long' * 60}")
    with serving(asking) as client:
        page.goto(client.address)
        expect(page.locator(".runs a")).to_have_count(PAGE_OF_RUNS)
        press(page, "Older runs")
        page.locator(".runs a", has_text="Question 0 ").click()
        expect(page.locator("h1")).to_contain_text("Question 0 ")
        expect(page.locator(".runs a")).to_have_count(PAGE_OF_RUNS + 5)
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 360
        page.goto(f"{client.address}#run=nothing")
        expect(page.get_by_role("alert")).to_contain_text("There is no run 'nothing'")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_quotes_seek_and_boxes_lie_over_their_frame(page, expect, tmp_path, monkeypatch):
    calls = fake_detector(tmp_path / "detector", monkeypatch)
    run = reasoner().ask(write_video(tmp_path / "wide.mp4", [numbered(0, (200, 100))] * SECONDS, 1), QUESTION)
    leaf = run.tree.nodes["0.4"]
    leaf.quotes = [Quote(start=20, end=22, text=MARKUP, speaker=MARKUP)]
    leaf.quotes += [Quote(start=41, end=44, text="Upload failed", source="screen")]
    leaf.objects = [KeyObject(name="car", frames=[10]), KeyObject(name=MARKUP, frames=[10])]
    run.reasoner.store.save(run.record)

    def check():
        node(page, "0.4").click()
        expect(page.locator(".quote").first).to_contain_text(MARKUP * 2)
        page.locator(".quote", has_text="On screen").click()
        expect(page.locator(".clock")).to_contain_text("0:41 /")
        expect(page.locator(".objects")).to_contain_text(f"no box for: {MARKUP}")
        page.wait_for_function("() => document.querySelector('.objects img').naturalWidth")
        frame, box = (page.locator(f".objects {part}").first.bounding_box() for part in ("img", ".box"))
        across = (box["x"] - frame["x"]) / frame["width"], box["width"] / frame["width"]
        down = (box["y"] - frame["y"]) / frame["height"], box["height"] / frame["height"]
        assert (*across, *down) == pytest.approx((0.25, 0.2, 0.2, 0.4), abs=0.01)

    with serving(run.reasoner) as client:
        page.goto(client.address)
        expect(node(page, "0.4")).to_contain_text(MARKUP)
        assert calls == []
        check()
    (tmp_path / "run.html").write_text(to_html(run.record, boxes={"0.4": run.boxes("0.4")}))
    page.goto((tmp_path / "run.html").as_uri())
    check()


def test_a_sound_file_plays_and_shows_its_words(page, expect, tmp_path):
    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * 8000 * 20))
    (tmp_path / "talk.srt").write_text("1\n00:00:05,000 --> 00:00:15,000\nThe wall is green.\n")
    run = world.reasoner().ask(tmp_path / "talk.wav", "What is said about the wall?")
    with serving(run.reasoner) as client:
        page.goto(client.address)
        page.locator(".quote").click()
        press(page, "Play or stop the video")
        page.wait_for_function("() => document.querySelector('video').currentTime > 5.2")
        expect(page.locator(".screen")).to_contain_text("The wall is green.")
    (tmp_path / "run.html").write_text(to_html(run.record))
    page.goto((tmp_path / "run.html").as_uri())
    expect(page.locator(".screen")).to_contain_text("This page holds no sound.")
    expect(page.locator(".quote")).to_contain_text("The wall is green.")
