"""Finding a voice, timing words, and Whisper itself on speech made at test time."""

import itertools
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ltr_agent.errors import ModelError
from ltr_agent.video.sentences import MAX_SECONDS, Word, align, sentences
from ltr_agent.video.sound import RATE
from ltr_agent.video.speech import Whisper
from ltr_agent.video.voice import TICK, voice_chances

SCRIPT = [
    "Good morning and welcome to the meeting.",
    "The old bridge was closed because the river had washed away its supports.",
    "Does anyone have a question?",
    "The library will stay open late in the summer.",
    "The school kitchen needs a larger oven and a second refrigerator.",
    "Parents have offered to paint the walls.",
    "Please send your comments by Friday.",
    "The winter market moves to the town square.",
    "Tickets will cost the same as last year.",
    "That is all for today.",
]


def tune(seconds):
    times = np.arange(seconds * RATE) / RATE
    notes = np.random.default_rng(0).integers(0, 13, 2 * seconds)[(2 * times).astype(int)]
    phase = 2 * np.pi * np.cumsum(220 * 2 ** (notes / 12)) / RATE
    return np.float32(0.2 * (1 - 2 * times % 1) * sum(np.sin(n * phase) / n for n in range(1, 9)))


@given(arrays(np.float32, st.tuples(st.integers(1, 4), st.integers(1, 5)), elements=st.integers(-9, 9)))
def test_no_alignment_scores_higher(scores):
    def total(edges):
        return sum(row[first:stop].sum() for row, (first, stop) in zip(scores, itertools.pairwise(edges), strict=True))

    inner = itertools.combinations_with_replacement(range(scores.shape[1] + 1), len(scores) - 1)
    every = [[0, *edges, scores.shape[1]] for edges in inner]
    assert align(scores) in every
    assert total(align(scores)) == max(map(total, every))


@given(st.lists(st.tuples(st.floats(0, 3), st.sampled_from([" so", " So", " end.", " well,", " Dr."]))))
def test_sentences_keep_every_word_in_order(spoken):
    starts = itertools.accumulate(pause + 1 for pause, _ in spoken)
    words = [Word(start, start + 1, text) for start, (_, text) in zip(starts, spoken, strict=True)]
    quotes = sentences(words)
    assert "".join(f" {quote.text}" for quote in quotes) == "".join(word.text for word in words)
    assert all(0 < quote.end - quote.start <= MAX_SECONDS for quote in quotes)


def test_a_title_does_not_end_a_sentence():
    words = [Word(n, n + 1, f" {text}") for n, text in enumerate(["Ask", "Dr.", "Who.", "Why?", "Go."])]
    assert [quote.text for quote in sentences(words)] == ["Ask Dr. Who.", "Why?", "Go."]


def test_silence_noise_and_a_tune_do_not_even_load_the_model():
    noise = np.float32(np.random.default_rng(0).normal(0, 0.1, 10 * RATE))
    for samples in (noise[:0], 0 * noise, noise, noise / 100, tune(10)):
        assert Whisper("no such model").transcribe(samples) == []


@pytest.fixture(scope="module")
def meeting():
    """Its samples, and the start and end of each sentence. It has a tune in the middle, and fills two windows."""
    piper = pytest.importorskip("piper")
    from huggingface_hub import hf_hub_download

    name = "en/en_US/john/medium/en_US-john-medium.onnx"
    voice = piper.PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json")))
    steady = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0, length_scale=1.1)
    parts, spans = [], []
    for number, line in enumerate(SCRIPT):
        (said,) = voice.synthesize(line, steady)
        whole = said.audio_float_array
        samples = np.interp(np.arange(0, len(whole), said.sample_rate / RATE), np.arange(len(whole)), whole)
        parts.append(tune(8) if number == 4 else np.zeros(RATE // 2))
        spans.append((sum(map(len, parts)) + np.flatnonzero(np.abs(samples) > 0.02)[[0, -1]]) / RATE)
        parts.append(0.7 * samples)
    return np.float32(np.concatenate(parts)), spans


@pytest.mark.real
def test_whisper_gives_each_sentence_once_with_its_times(meeting):
    def words(texts):
        return re.findall(r"\w+", " ".join(texts).lower())

    quotes = Whisper().transcribe(meeting[0])
    misheard = [word != said for word, said in zip(words(quote.text for quote in quotes), words(SCRIPT), strict=True)]
    assert sum(misheard) <= 3
    assert np.abs(np.array([(quote.start, quote.end) for quote in quotes]) - meeting[1]).max() < 1


@pytest.mark.real
def test_a_model_of_another_kind_is_named(meeting, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ModelError, match="not a Whisper model"):
        Whisper(str(tmp_path)).transcribe(meeting[0])


@pytest.mark.real
def test_the_detector_agrees_with_its_package(meeting, tmp_path):
    """In another process, since the import changes torch's threads."""
    ticks = meeting[0][: 150 * TICK].reshape(-1, TICK)
    np.save(tmp_path / "ticks.npy", ticks)
    code = (
        "import numpy, silero_vad, torch; model = silero_vad.load_silero_vad()\n"
        "for row in numpy.load('ticks.npy'): print(model(torch.from_numpy(row), 16000).item())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert voice_chances(ticks) == pytest.approx(list(map(float, printed.split())), abs=1e-3)
