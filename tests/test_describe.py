"""`Reasoner.describe`, its command and its tool."""

import asyncio
import json
import shutil
import wave

import numpy as np
import pytest
from typer.testing import CliRunner

from ltr_agent import InputError, Reasoner, VideoToolkit, demo
from ltr_agent.cli import app
from ltr_agent.description import MAX_CHAPTERS, NOTHING_SAID
from ltr_agent.evidence import Quote
from ltr_agent.progress import listening
from ltr_agent.reasoner import Cancelled
from ltr_agent.testing import FakeModel
from ltr_agent.video.reader import open_video
from tests import stand_ins, world
from tests.fake_embeddings import WordEmbeddings
from tests.test_describing import ApartEncoder, teller
from tests.test_toolkit import call
from tests.videos import write_video

SCENES = [("green", 4), ("blue", 5), ("yellow", 4)]
SUBTITLES = "1\n00:00:05,000 --> 00:00:07,000\nThe budget is approved.\n"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return world.paint(tmp_path_factory.mktemp("videos") / "clip.mp4", SCENES)


def recording(path, seconds):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes((3000 * np.sin(np.arange(8000 * seconds))).astype(np.int16).tobytes())
    return path


class Ear:
    name = "ear"

    def __init__(self, *said):
        self.said = said

    def transcribe(self, samples):
        return [Quote(start=1, end=2, text=text) for text in self.said]


def test_chapters_cover_the_video_and_the_model_writes_from_them(clip):
    told = teller().describe(clip)
    assert [chapter.title for chapter in told.chapters] == ["It is green.", "It is blue.", "It is yellow."]
    edges = [time for chapter in told.chapters for time in (chapter.start, chapter.end)]
    assert edges == pytest.approx([0, 4, 4, 9, 9, 13], abs=0.3)
    assert (told.caption, told.next_event) == ("Of green, blue, yellow.", "After yellow.")
    assert told.status == "done" and told.usage.model_calls == told.usage.frames + 2
    (only,) = teller().describe(clip, "0:05", 8).chapters
    assert (only.start, only.end, only.title) == (5, 8, "It is blue.")


def test_a_long_video_takes_a_bounded_number_of_calls(tmp_path):
    scenes = [(name, 3) for name in ["green", "blue", "white"] * 30]
    told = teller().describe(world.paint(tmp_path / "long.mp4", scenes, fps=2))
    assert 20 < len(told.chapters) <= MAX_CHAPTERS and told.usage.model_calls <= MAX_CHAPTERS + 2
    assert told.chapters[-1].end == 270


@pytest.mark.parametrize("calls", [1, 3])
def test_a_spent_budget_is_stated_and_every_chapter_is_still_there(clip, calls):
    told = teller(max_calls=calls).describe(clip)
    assert told.status == "capped" and told.usage.model_calls <= calls and told.caption
    assert [world.colours_in(chapter.title)[0] for chapter in told.chapters] == ["green", "blue", "yellow"]


@pytest.mark.parametrize(("sees", "strategy"), [(True, "text"), (False, "tree")])
def test_a_model_that_is_to_get_text_gets_no_frame(clip, sees, strategy):
    model = FakeModel(lambda prompt: "Three colours.", "host", sees)
    told = teller(model=model, describer=FakeModel(world.see, "here")).describe(clip, strategy=strategy)
    assert told.caption == "Three colours." and "blue" in model.prompts[0].text
    assert not any(prompt.images for prompt in model.prompts)


def test_subtitles_are_read_and_a_faulty_file_is_named(clip, tmp_path):
    copy = shutil.copy(clip, tmp_path)
    (tmp_path / "clip.srt").write_text(SUBTITLES)
    assert teller().describe(copy).text.splitlines()[2] == 'Said (0:05-0:07): "The budget is approved."'
    (tmp_path / "clip.srt").write_text("These are not subtitles.")
    told = teller().describe(copy)
    assert len(told.chapters) == 3 and "clip.srt" in told.notice
    with pytest.raises(InputError, match=r"clip\.srt"):
        teller().describe(clip, subtitles=tmp_path / "clip.srt")


def test_an_audio_file_is_heard_and_silence_gives_no_invented_words(tmp_path):
    sound = recording(tmp_path / "memo.wav", 4)
    silent = teller(transcriber=Ear()).describe(recording(tmp_path / "hum.wav", 3))
    assert (silent.caption, silent.chapters, silent.usage.model_calls) == (NOTHING_SAID, [], 0)
    told = teller(transcriber=Ear("Paint it orange.")).describe(sound)
    assert told.caption == "Of orange." and [chapter.title for chapter in told.chapters] == ["Of orange."]


def test_a_talk_is_parted_where_its_topic_changes(tmp_path):
    topics = ["Orange trees need warm soil and water every week of the summer."] * 14
    topics += ["Purple budgets were approved for hiring two more engineers."] * 8
    cues = (
        f"{n}\n00:{n // 6:02}:{n % 6}0,000 --> 00:{n // 6:02}:{n % 6}9,000\n{text}\n" for n, text in enumerate(topics)
    )
    (tmp_path / "talk.srt").write_text("\n".join(cues))
    first, second = teller().describe(world.paint(tmp_path / "talk.mp4", [("white", 220)], fps=1)).chapters
    assert "orange" in first.title and "purple" in second.title
    assert first.end == second.start == pytest.approx(140, abs=20)


def test_the_nearest_examples_are_shown_nearest_last(clip):
    shown = []

    class Recording(FakeModel):
        def _generate(self, messages, *rest, **options):
            shown.append([message.text for message in messages if message.type == "ai"])
            return super()._generate(messages, *rest, **options)

    examples = [{"description": teller().describe(clip).text, "caption": "Nearest!"}]
    examples += [{"description": f"Ships sail {n}", "caption": "Far!"} for n in range(8)]
    teller(model=Recording(world.see)).describe(clip, examples=examples)
    assert shown[-2:] == [["Far!"] * 4 + ["Nearest!"], []]


def test_a_reply_that_copies_an_example_is_asked_for_again_without_them(clip):
    replies = iter(["A woman fills a kettle.", "Colours change.", "She switches the kettle on.", "It fades."])
    told = teller(model=FakeModel(lambda prompt: world.see(prompt) if prompt.images else next(replies))).describe(clip)
    assert (told.caption, told.next_event) == ("Colours change.", "It fades.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'\n{"description": "A dog."}', "line 2: An example is"),
        (b'{"description": "A dog.", "captoin": "Dog"}', "captoin"),
        ('{"description": "A", "caption": "B"}'.encode("utf-16"), "not UTF-8"),
        (b" \n", "is empty"),
    ],
)
def test_faulty_examples_are_refused_with_the_cause(clip, tmp_path, content, cause):
    (tmp_path / "style.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        teller().describe(clip, examples=tmp_path / "style.jsonl")


def test_the_command_prints_lines_or_json(clip, monkeypatch):
    stand_ins.replace_defaults(monkeypatch.setattr, lambda prompt: "Plain \x1b[2J blue.")
    printed = CliRunner().invoke(app, ["describe", str(clip), "--start", "5", "--end", "8"]).stdout
    assert "  0:05-0:08  Plain" in printed and "Likely next: " in printed and "\x1b" not in printed
    told = json.loads(CliRunner().invoke(app, ["describe", str(clip), "--json"]).stdout)
    assert told["chapters"][0].keys() == {"start", "end", "title"} and told["usage"]["model_calls"] > 2


def test_the_tool_quotes_what_it_tells_and_stays_in_its_roots(clip, tmp_path):
    toolkit = VideoToolkit(teller(), [clip.parent])
    result = call(toolkit, "describe_video", {"video": "clip.mp4", "start": 5, "end": "8"})
    assert result.text.splitlines() == [
        'Caption: "Of blue."',
        "Chapters:",
        '  0:05-0:08 "It is blue."',
        'Likely next: "After blue."',
        "Status: done",
    ]
    assert result.artifact["chapters"] == [{"start": 5, "end": 8, "title": "It is blue."}]
    refused = call(toolkit, "describe_video", {"video": str(shutil.copy(clip, tmp_path))})
    assert refused.status == "error" and "that this tool may read" in refused.text


def test_no_tool_of_a_text_toolkit_sends_the_model_a_frame(clip):
    model, describer = FakeModel(world.see, "host"), FakeModel(world.see, "here")
    toolkit = VideoToolkit(teller(model=model, describer=describer), [clip.parent], strategy="text")
    asked = {"ask_video": {"question": stand_ins.QUESTION}, "locate_in_video": {"query": "blue"}, "describe_video": {}}
    for name, arguments in asked.items():
        assert call(toolkit, name, arguments | {"video": "clip.mp4"}).artifact["status"] == "done"
    assert model.prompts and not any(prompt.images for prompt in model.prompts)


def test_every_framework_has_the_tool(clip):
    from agents.tool_context import ToolContext
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    toolkit, arguments = VideoToolkit(teller(), [clip.parent]), json.dumps({"video": "clip.mp4"})
    context = ToolContext(None, tool_name="describe_video", tool_call_id="1", tool_arguments=arguments)
    text = asyncio.run(toolkit.get_openai_agents_tools()[-1].on_invoke_tool(context, arguments))

    def reply(messages, _):
        last = messages[-1].parts[-1]
        done = last.part_kind == "tool-return"
        return ModelResponse([TextPart(last.content) if done else ToolCallPart("describe_video", arguments)])

    agent = Agent(FunctionModel(reply), tools=toolkit.get_pydantic_ai_tools())
    assert asyncio.run(agent.run("Go.")).output == text and text.startswith('Caption: "Of green, blue, yellow."')


def test_a_listener_can_stop_the_work(clip):
    def stop(progress):
        if progress.label == "Describing frames":
            raise Cancelled

    model = FakeModel(world.see)
    with listening(stop), pytest.raises(Cancelled):
        Reasoner(model, encoder=ApartEncoder(), embeddings=WordEmbeddings()).describe(clip)
    assert all(prompt.images for prompt in model.prompts)


@pytest.mark.real
def test_reversing_a_video_reverses_its_description(tmp_path):
    drawn = open_video(demo.draw_clip(tmp_path / "demo.mp4"))
    images = [frame.image for frame in drawn.frames(np.arange(5, 15, 0.25).tolist())]
    (tmp_path / "terms.txt").write_text("[objects]\nhouse, sailing boat, rocket, car, snowman")
    reasoner = Reasoner(planner=FakeModel(lambda prompt: "Drawings.", sees=False), vocabulary=tmp_path / "terms.txt")
    for name, frames, order in (("on", images, ("boat", "rocket")), ("back", images[::-1], ("rocket", "boat"))):
        told = reasoner.describe(write_video(tmp_path / f"{name}.mp4", frames, 4))
        first, last = told.text.splitlines()
        assert first.startswith("First") and order[0] in first and last.startswith("Finally") and order[1] in last
        assert all(thing in chapter.title for thing, chapter in zip(order, told.chapters, strict=True))
