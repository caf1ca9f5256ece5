"""Questions that need speech or screen text, and the text strategy, on fakes."""

import re
import wave

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydantic import BaseModel

from ltr_agent import create_graph
from ltr_agent.errors import InputError
from ltr_agent.evidence import Quote
from ltr_agent.testing import FakeModel
from ltr_agent.toolkit.access import Access
from tests import world
from tests.videos import write_video

SAID = [
    (1, "Welcome to the harbour."),
    (5, "The budget is nine thousand pounds."),
    (9, "A purple ferry sank last winter."),
    (13, "I will send the report on Friday."),
    (17, "That ends the budget talk."),
]


def subtitles(path, said=SAID):
    cues = (
        f"{n}\n00:00:{at:02},000 --> 00:00:{at + 2:02},000\nCHAIR: {text}\n" for n, (at, text) in enumerate(said, 1)
    )
    path.write_text("\n".join(cues))
    return path


def plan(prompt):
    question = prompt.text.split("\n")[0]
    if mentioned := re.search(r"when (she mentions .*)\?", question):
        return f"during: {mentioned[1]}\nlook: What colour is shown?"
    if shown := re.search(r"say while (\w+)", question):
        return f"during: {shown[1]}\nlook: What does she say?"
    return f"scan: {question}" if question.startswith("List") else world.plan(prompt)


def hear(prompt):
    """Reads words as a capable model would, and otherwise looks."""
    lines = re.findall(r"^\[[\d:.]+\] (?:\w+: )?(.*)", prompt.text, re.MULTILINE)
    if sought := re.search(r"In which lines is this found: .*?(\w+)$", prompt.text, re.MULTILINE):
        return ", ".join(re.findall(rf"Line (\d+): .*{sought[1]}", prompt.text)) or "none"
    if "JSON" in prompt.text:
        field = "task" if '"task"' in prompt.text else "finding"
        return str([{field: line} for line in lines if "will" in line]).replace("'", '"')
    if "agree with" in prompt.text:
        return "yes"
    if "does she say" in prompt.text:
        return f"{next((line for line in lines if 'nine' in line), lines[0])}\nConfidence: high"
    return world.see(prompt)


class Ear:
    name = "ear"

    def __init__(self):
        self.calls = 0

    def transcribe(self, samples):
        self.calls += 1
        return [Quote(start=at, end=at + 2, text=text) for at, text in SAID]


@pytest.fixture
def video(tmp_path):
    return world.paint(tmp_path / "talk.mp4")


@pytest.fixture
def subtitled(video):
    subtitles(video.with_suffix(".srt"))
    return video


@pytest.fixture
def sound(tmp_path):
    with wave.open(str(tmp_path / "talk.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((8000 * np.sin(np.arange(160_000) / 5)).astype(np.int16).tobytes())
    return tmp_path / "talk.wav"


def test_a_plan_goes_from_speech_to_picture(subtitled):
    run = world.reasoner(hear, plan).ask(subtitled, "What colour is on screen when she mentions the ferry?")
    assert run.answer == "yellow"
    assert (9, 11, "CHAIR") in [(q.start, q.end, q.speaker.upper()) for q in run.tree.root.quotes]


def test_a_plan_goes_from_picture_to_speech(subtitled):
    run = world.reasoner(hear, plan).ask(subtitled, "What does she say while yellow is shown?")
    assert run.answer == "A purple ferry sank last winter."
    assert [quote.start for quote in run.tree.root.quotes] == [9]


def test_speech_is_read_across_the_cuts_of_a_scene(subtitled):
    run = world.reasoner(hear, plan).ask(subtitled, "What does she say while green is shown?")
    assert (run.nodes[2].window.start, run.nodes[2].window.end) == (0, 16)


def test_every_mention_is_located_and_one_never_made_is_not(subtitled):
    reasoner = world.reasoner(hear, plan)
    assert sorted((s.start, s.end) for s in reasoner.locate(subtitled, "she mentions the budget")) == [(5, 7), (17, 19)]
    found, _ = reasoner.search(subtitled, "she mentions the weather")
    assert found.status == "not_found"
    assert "5 sentences" in found.answer


def test_a_thing_that_is_only_spoken_of_is_located_but_not_counted(subtitled):
    reasoner = world.reasoner(hear, plan)
    assert [span.start for span in reasoner.locate(subtitled, "purple")] == [9]
    assert reasoner.ask(subtitled, "How many times is purple shown?").answer == "0"


def test_a_mention_is_no_sighting(subtitled):
    reasoner = world.reasoner(hear, plan)
    assert reasoner.locate(subtitled, "a person") == []
    assert reasoner.ask(subtitled, "Which is shown first?", ["purple", "white"]).answer == "white"


def test_faulty_subtitles_stop_only_what_needs_them(video):
    video.with_suffix(".srt").write_bytes("1\n00:00:01,000 --> 00:00:02,000\nCafé\n".encode("cp1252"))
    reasoner = world.reasoner(hear, plan)
    assert reasoner.ask(video, "What comes after purple?").status == "not_found"
    with pytest.raises(InputError, match="UTF-8"):
        reasoner.ask(video, "What does she say about the budget?")


def test_evidence_stays_within_the_window(subtitled):
    run = world.reasoner(hear, plan).ask(subtitled, "What does she say about the budget?", start=6, end=8)
    assert [(span.start, span.end) for span in run.evidence] == [(6, 8)]


@pytest.mark.parametrize("question", ["What colour are cars?", "How many times is green shown?"])
def test_a_sound_file_answers_nothing_about_the_picture(sound, question):
    run = world.reasoner(hear, plan, transcriber=Ear()).ask(sound, question)
    assert (run.status, "no picture" in run.answer) == ("unanswered", True)


def test_a_silent_video_gives_no_made_up_speech(video):
    run = world.reasoner(hear, plan).ask(video, "What does she say about the budget?")
    assert run.status == "not_found"
    assert "No words" in run.answer


def test_subtitles_can_be_passed_in_and_a_changed_file_is_read_again(video, tmp_path):
    file = subtitles(tmp_path / "other.srt")
    run = world.reasoner(hear, plan).ask(video, "What does she say about the budget?", subtitles=file)
    assert "nine thousand" in run.answer
    assert run.fork().usage.model_calls == 0
    subtitles(file, [(5, "The budget is ninety pounds.")])
    assert "ninety" in run.fork().answer


def test_missing_subtitles_are_refused_at_once(video):
    with pytest.raises(InputError, match=r"gone\.srt"):
        world.reasoner().start(video, "What is said?", subtitles="gone.srt")


def test_a_graph_confines_subtitles_as_it_does_videos(video, tmp_path_factory):
    outside = subtitles(tmp_path_factory.mktemp("outside") / "secret.srt")
    graph = create_graph(**world.parts(hear, plan), admit=Access([video.parent]).path)
    with pytest.raises(InputError, match="may read"):
        graph.invoke({"video": str(video), "question": "What does she say?", "subtitles": str(outside)})


def test_a_sound_file_is_transcribed_once_and_answered_without_frames(sound):
    ear = Ear()
    reasoner = world.reasoner(hear, plan, transcriber=ear)
    run = reasoner.ask(sound, "What does she say about the budget?")
    assert "nine thousand" in run.answer
    assert [(span.start, span.end) for span in run.evidence] == [(5, 7)]
    assert [span.start for span in reasoner.locate(sound, "the ferry")] == [9]
    assert (ear.calls, run.usage.frames) == (1, 0)
    with pytest.raises(InputError, match="no picture"):
        reasoner.ask(sound, "What is shown?", strategy="direct")


def test_a_scan_lists_what_is_said_with_its_times(subtitled):
    class Task(BaseModel):
        task: str
        start: float

    reasoner = world.reasoner(hear, plan)
    run = reasoner.ask(subtitled, "List the action items that are mentioned.")
    assert [(span.start, span.note) for span in run.evidence] == [(13, SAID[3][1])]
    assert reasoner.ask(subtitled, "What tasks are mentioned?", schema=Task).items == [Task(task=SAID[3][1], start=13)]


class Print:
    name = "print"

    def read(self, image):
        return ["Disk full, code 507"] if world.colour_of(image) == "yellow" else []


def test_screen_text_is_searched_and_shown_with_full_frames(tmp_path):
    page, dialog = Image.new("RGB", (640, 360), "white"), Image.new("RGB", (640, 360), "yellow")
    ImageDraw.Draw(dialog).text((300, 200), "Disk full, code 507", "black", font_size=20)
    video = write_video(tmp_path / "screen.mp4", [page] * 16 + [dialog] * 8 + [page] * 16, 2)

    def read(prompt):
        return "507\nConfidence: high" if "Text on screen" in prompt.text and prompt.images else hear(prompt)

    reasoner = world.reasoner(read, plan, ocr=Print())
    assert [(span.start, span.end) for span in reasoner.locate(video, "the text on screen reads 507")] == [(8, 12)]
    run = reasoner.ask(video, "What code is written in the error message?")
    assert (run.answer, run.tree.root.quotes[0].source) == ("507", "screen")


def caption(prompt):
    if "Which frames" in prompt.text or "yes or no" in prompt.text:
        return world.see(prompt)
    return f"A {world.colour_of(prompt.images[0])} wall."


def reads(prompt):
    seen = re.search(r"A (\w+) wall", prompt.text)
    if not seen:  # A parent, which goes by its child.
        seen = re.search(r"\(.*\) (\w+)", prompt.text)
    letter = seen and re.search(rf"([A-Z])\. {seen[1]}", prompt.text)
    return "yes" if "yes or no" in prompt.text else f"{(letter or seen)[1]}\nConfidence: high"


@pytest.mark.parametrize(("sees", "strategy"), [(True, "text"), (False, "text"), (False, "tree")])
def test_a_model_can_answer_from_descriptions_and_is_sent_no_frame(video, tmp_path, sees, strategy):
    (terms := tmp_path / "terms.txt").write_text("[objects]\nwall")
    model, planner = FakeModel(reads, "reader", sees=sees), FakeModel(plan, "mind", sees=sees)
    reasoner = world.reasoner(model=model, planner=planner, describer=FakeModel(caption, "eye"), vocabulary=terms)
    run = reasoner.ask(video, "What comes after blue?", ["white", "yellow", "green"], strategy=strategy)
    assert (run.answer, run.nodes[2].evidence[0].start) == ("yellow", 8)
    assert "yellow" in reasoner.ask(video, "List the colours.", strategy=strategy).answer
    assert not any(prompt.images for prompt in [*model.prompts, *planner.prompts])


def test_a_text_model_is_never_asked_blind(video):
    with pytest.raises(InputError, match='strategy="text"'):
        world.reasoner(model=FakeModel(reads, sees=False)).ask(video, "What is shown?", strategy="direct")
