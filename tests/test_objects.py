"""Key objects, from a model's reply or from the index, and their boxes."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from ltr_agent import InputError
from ltr_agent.evidence import KeyObject
from ltr_agent.steps.key_objects import MOST, named, split_off
from ltr_agent.tree import Answer
from ltr_agent.video import detector
from ltr_agent.video.nouns import label_for, mentioned, without_colour
from ltr_agent.video.reader import open_video
from ltr_agent.video.vocabulary import Vocabulary
from tests import world
from tests.videos import write_video

TIMES = [0.5, 1.5, 2.5, 3.5]
CAR_AND_SIGN = {"red car": [0.5, 2.5], "sign": [3.5]}
LABELS = ["N/A", "person", "car", "dog", "hot dog", "bus", "wine glass", "cell phone", "orange", "skis"]
QUESTION = "What colour is shown?"


@pytest.fixture
def video(tmp_path):
    return world.paint(tmp_path / "colours.mp4")


def replying(text):
    """A model that gives `text` when it is asked for key objects."""
    return world.reasoner(lambda prompt: text if "Key objects" in prompt.text else world.see(prompt))


@pytest.mark.parametrize(
    "reply",
    [
        "Key objects: red car (0, 2); sign (3)\nB",
        "**Key Objects:** Red car (frames 0 and 2), sign [frame 3-9], dog (7).\n\n**Answer:** B",
        "Objects:\n- red car (0)\n- red car (2)\n- **sign** (3)\nB",
        "Key objects: red car (0, 2); sign (3). Answer: B",
        "B\nKey objects: red car (0, 2); sign (3); something",
        "B Key objects: red car (0, 2); sign (3)",
        "Objetos clave: red car (0, 2); sign (3)\nB",
        "关键物体\uff1ared car\uff080\uff0c2\uff09\uff1bsign\uff083\uff09\nB",
    ],
)
def test_the_line_is_read_however_it_is_written(reply):
    objects, rest = split_off(reply, TIMES)
    assert ({each.name: each.frames for each in objects}, rest) == (CAR_AND_SIGN, "B")


@pytest.mark.parametrize("answer", ["A cup.", "He lifts two objects: a cup and a pan.", "- 2 cups\n- 1 pan"])
def test_an_answer_is_left_as_it_is(answer):
    assert split_off(answer, TIMES) == split_off(f"Key objects: none\n{answer}", TIMES) == ([], answer)


@given(st.lists(st.tuples(st.text("ab (,;", max_size=5), st.lists(st.integers(-2, 10**12), max_size=3))))
def test_only_frames_that_were_shown_are_named(items):
    line = "; ".join(f"{name} ({', '.join(map(str, numbers))})" for name, numbers in items)
    objects, rest = split_off(f"Key objects: {line}\nA cup.", TIMES)
    assert rest == "A cup."
    assert len(objects) <= MOST
    assert all(each.name and each.frames and set(each.frames) <= set(TIMES) for each in objects)


def test_a_leaf_names_its_objects_in_the_call_that_answers(video):
    run = replying("Key objects: wall (0, 99)\ngreen\nConfidence: high").ask(video, QUESTION)
    root = run.tree.root
    assert (run.answer, root.objects) == ("green", [KeyObject(name="wall", frames=root.frames[:1])])
    assert [call.step for call in root.calls].count("answer_leaf") == 1


def test_a_letter_in_a_name_is_not_the_choice(video):
    run = replying("Key objects: door A (0)\nB\nConfidence: high").ask(video, QUESTION, ["red", "green"])
    assert (run.option, [each.name for each in run.tree.root.objects]) == (1, ["door a"])


@pytest.mark.parametrize("options", [None, ["red", "green"]])
def test_a_reply_of_objects_alone_is_asked_for_again(video, options):
    assert replying("Key objects: wall (0)").ask(video, QUESTION, options, end=4).answer == "green"


@pytest.mark.parametrize("strategy", ["paper", "direct"])
def test_the_baselines_ask_for_no_objects(video, strategy):
    run = world.reasoner().ask(video, QUESTION, strategy=strategy)
    prompts = [call.prompt for node in run.nodes for call in node.calls]
    assert prompts
    assert not [prompt for prompt in prompts if "objects" in prompt]


def test_the_index_names_what_is_mentioned_and_seen(video, tmp_path):
    (tmp_path / "terms.txt").write_text("[objects]\nblue door, door, green box, purple cat")
    kit = replace(world.reasoner().steps.kit, vocabulary=Vocabulary(tmp_path / "terms.txt"))
    answer = Answer(status="done", answer="Two blue doors.", frames=[1.5, 5.5, 6.5])
    footage = kit.footage(str(video), None, None)
    assert named(kit, footage, "What is by the purple cat?", answer) == [KeyObject(name="blue door", frames=[5.5, 6.5])]
    assert named(kit, footage, "blue door", answer.model_copy(update={"status": "not_found"})) == []


def test_the_longest_term_is_the_one_mentioned():
    assert mentioned("Do the men eat hot-dogs? It is hot, dogs bark.", ["dog", "hot dog", "man"]) == [
        "man", "hot dog", "dog"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "colour", "label"),
    [
        ("man", "", "person"), ("two Buses", "", "bus"), ("hot dogs", "", "hot dog"), ("the red car", "red", "car"),
        ("orange", "", "orange"), ("wine glasses", "", None), ("ski", "", "skis"), ("phone", "", "cell phone"),
        ("car park", "", None), ("toy car", "", None), ("glass", "", None), ("man in a red shirt", "", None),
        ("orange juice", "orange", None), ("sofa", "", None), ("", "", None),
    ],
)  # fmt: skip
def test_a_name_must_be_a_label_as_a_whole(name, colour, label):
    found, noun = without_colour(name)
    assert (found, label_for(noun, LABELS)) == (colour, label)


@pytest.fixture
def cars(tmp_path):
    """A blue and a green car between black bars."""
    image = Image.new("RGB", (200, 100))
    ImageDraw.Draw(image).rectangle((40, 0, 160, 100), "white")
    ImageDraw.Draw(image).rectangle((50, 20, 90, 60), "blue")
    ImageDraw.Draw(image).rectangle((110, 20, 150, 60), "green")
    return write_video(tmp_path / "cars.mp4", [image] * 4, 1)


def fake_detector(folder, monkeypatch, kind="detr"):
    """Gives the list of the detector's calls. It sees the two cars of `cars`, one of them twice."""
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": kind, "id2label": dict(enumerate(LABELS))}))
    calls = []

    def detect(image, threshold, candidate_labels=None):
        calls.append(candidate_labels)
        return [
            {"label": "car", "score": score, "box": {"xmin": left, "ymin": 20, "xmax": left + 40, "ymax": 60}}
            for left, score in ((50, 0.99), (110, 0.98), (111, 0.95))
        ]

    monkeypatch.setattr(detector, "_pipeline", lambda name: detect)
    monkeypatch.setenv("LTR_DETECTOR", str(folder))
    return calls


def test_boxes_come_only_when_asked_for_and_only_round_what_was_named(cars, tmp_path, monkeypatch):
    calls = fake_detector(tmp_path / "detector", monkeypatch)
    run = replying("Key objects: blue car (0); yellow car (0); car park (0); dog (0)\nblue").ask(cars, QUESTION)
    assert calls == []
    [box] = run.boxes("0")
    assert (box.name, box.label, box.time) == ("blue car", "blue car", run.tree.root.frames[0])
    assert (box.left, box.top, box.right, box.bottom) == (0.25, 0.2, 0.45, 0.6)
    assert (run.boxes("0"), run.boxes("0", time=99), len(calls)) == ([box], [], 1)
    assert run.edit("0", answer="green").boxes("0") == []
    cars.unlink()
    with pytest.raises(InputError, match="moved, deleted or changed"):
        run.boxes("0")


@pytest.mark.parametrize(("kind", "calls", "count"), [("detr", [], 0), ("owlvit", [["a photo of a go-kart"]], 2)])
def test_only_an_open_vocabulary_detector_is_asked_for_other_things(cars, tmp_path, monkeypatch, kind, calls, count):
    made = fake_detector(tmp_path / "detector", monkeypatch, kind)
    boxes = detector.Detector(str(tmp_path / "detector")).boxes(
        open_video(cars), [KeyObject(name="go-kart", frames=[1])]
    )
    assert (made, len(boxes)) == (calls, count)


def test_a_model_that_is_no_detector_is_refused(cars, tmp_path, monkeypatch):
    fake_detector(tmp_path / "detector", monkeypatch, "bert")
    with pytest.raises(InputError, match="does not detect objects"):
        detector.Detector(str(tmp_path / "detector")).boxes(open_video(cars), [KeyObject(name="car", frames=[1])])


@pytest.mark.real
def test_the_default_detector_boxes_a_drawn_stop_sign(tmp_path):
    image = Image.new("RGB", (400, 400), "skyblue")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 320, 400, 400), "darkolivegreen")
    draw.rectangle((254, 200, 266, 380), "gray")
    draw.regular_polygon((260, 140, 90), 8, fill="firebrick", outline="white", width=5)
    draw.text((260, 140), "STOP", "white", anchor="mm", font_size=52, stroke_width=1)
    video = open_video(write_video(tmp_path / "road.mp4", [image], 1))
    objects = [KeyObject(name=name, frames=[0]) for name in ("stop sign", "dog", "sign post")]
    [box] = detector.Detector("facebook/detr-resnet-50").boxes(video, objects)
    assert box.name == "stop sign"
    assert (box.left, box.top, box.right, box.bottom) == pytest.approx((0.44, 0.14, 0.86, 0.56), abs=0.04)
