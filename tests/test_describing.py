"""Scenes, the vocabulary, and the text that stands in for frames."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ltr_agent import InputError
from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import Ledger, recording
from ltr_agent.steps.describing import describe
from ltr_agent.video.scenes import joined
from ltr_agent.video.vocabulary import Vocabulary
from tests import world
from tests.videos import write_video


class ApartEncoder(world.ColourEncoder):
    """Unlike colours are as far apart as unlike scenes are for CLIP."""

    name = "colours apart"

    def texts(self, texts):
        vectors = super().texts(texts) * np.array([0.3, *[1] * len(world.COLOURS)], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def tell(prompt):
    if prompt.images:
        return f"It is {world.colour_of(prompt.images[0])}."
    named = list(dict.fromkeys(world.colours_in(prompt.text)))
    return f"After {named[-1]}." if "next" in prompt.text else f"Of {', '.join(named)}."


def teller(see=tell, **parts):
    reasoner = world.reasoner(see, **{"encoder": ApartEncoder()} | parts)
    colours = list(world.COLOURS)
    reasoner.steps.kit.vocabulary.terms = {
        "objects": [f"{name} wall" for name in colours],
        "events": [],
        "attributes": [],
    }
    return reasoner


def described(kit, video, *arguments, **keywords):
    return describe(kit, kit.footage(str(video), None, None), *arguments, **keywords)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return world.paint(tmp_path_factory.mktemp("videos") / "clip.mp4")


@given(st.lists(st.integers(3, 12), min_size=1, max_size=8), st.integers(1, 10), st.integers(0, 99))
def test_runs_part_only_where_the_vectors_change_and_keep_to_the_limit(lengths, most, seed):
    vectors = np.repeat(np.eye(8)[: len(lengths)], lengths, axis=0)
    vectors = (vectors + np.random.default_rng(seed).normal(0, 0.02, vectors.shape)).astype(np.float32)
    firsts = joined(vectors, np.full(len(vectors), 0.8), most)
    assert firsts == sorted(firsts) and firsts[0] == 0 and len(firsts) == min(most, len(lengths))
    assert set(firsts) <= set(itertools.accumulate(lengths, initial=0))


def test_scenes_are_told_in_order_with_the_words_among_them(clip):
    said = Quote(start=5, end=6, text="Look\nhere.", speaker="Chair")
    assert described(teller().steps.kit, clip, quotes=[said]).text.splitlines() == [
        "First (0:00-0:04): It is green. Objects: green wall.",
        "Then (0:04-0:08): It is blue. Objects: blue wall.",
        'Said (0:05-0:06): "Chair: Look here."',
        "After that (0:08-0:12): It is yellow. Objects: yellow wall.",
        "Then (0:12-0:16): It is green. Objects: green wall.",
        "Finally (0:16-0:20): It is white. Objects: white wall.",
    ]


def test_a_caption_that_its_frame_does_not_bear_out_is_dropped(clip):
    scenes = described(teller(lambda prompt: "It is blue.").steps.kit, clip).scenes
    assert [bool(scene.captions) for scene in scenes] == [False, True, False, False, False]


def test_a_frame_is_captioned_once_whatever_is_asked(clip):
    kit = teller().steps.kit
    with recording(Ledger()) as ledger:
        first, second = described(kit, clip, ["Is it purple?"]), described(kit, clip, ["Is it white?"])
    assert first == second and sorted(time for call in ledger.calls for time in call.frames) == first.frames
    assert not any("purple" in call.prompt for call in ledger.calls)


def test_phrases_choose_among_more_scenes_than_fit(clip):
    kit = teller().steps.kit
    assert described(kit, clip, ["yellow"], 1).text == "It is yellow. Objects: yellow wall."
    assert [(scene.span.start, scene.span.end) for scene in described(kit, clip, most=1).scenes] == [(0, 20)]


def test_the_built_in_vocabulary_has_thousands_of_terms():
    terms = Vocabulary()
    assert len(terms.objects) + len(terms.events) + len(terms.attributes) > 2500 and "dog" in terms.objects


def test_vectors_are_kept_until_the_terms_or_the_encoder_change(tmp_path):
    file, encoded = tmp_path / "terms.txt", []

    class Counting(world.ColourEncoder):
        def texts(self, texts):
            encoded.append(len(texts))
            return super().texts(texts)

    file.write_bytes(b"\xef\xbb\xbf# Parts\r\n[Objects]\r\n blue  valve, pump\r\npump\r\n")
    assert Vocabulary(file).terms == {"objects": ["blue valve", "pump"], "events": [], "attributes": []}
    encoder = Counting()
    assert (Vocabulary(file).vectors("objects", encoder) == Vocabulary(file).vectors("objects", encoder)).all()
    file.write_text("[objects]\npump")
    for encoder.name in ("colours", "other"):
        Vocabulary(file).vectors("objects", encoder)
    assert encoded == [2, 1, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"pump", "line 1: terms go under a heading"),
        (b"[objects]\npump\n[things]", "line 3"),
        (b"[events]\n", "has no terms"),
        ("[objects]\ncaf\u00e9".encode("cp1252"), "not UTF-8"),
        (b"[objects]\n" + b"pump " * 30, "with commas"),
    ],
)
def test_a_faulty_vocabulary_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "terms.txt").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Vocabulary(tmp_path / "terms.txt").vectors("objects", world.ColourEncoder())


def test_something_small_that_passes_a_fixed_camera_is_a_scene(tmp_path):
    frames = [Image.new("RGB", (160, 96), world.COLOURS["green"]) for _ in range(14)]
    for second in (6, 7):
        frames[second].paste("white", (second * 20 - 20, 60, second * 20, 80))
    scenes = described(teller().steps.kit, write_video(tmp_path / "fixed.mp4", frames, 1)).scenes
    assert [(scene.span.start, scene.span.end) for scene in scenes] == [(0, 6), (6, 8), (8, 14)]
