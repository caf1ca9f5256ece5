"""Sound files, and transcripts kept in chunks. The transcriber here hears beeps and names their pitch."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from av.stream import Disposition
from typer.testing import CliRunner

from ltr_agent.cli import app
from ltr_agent.errors import InputError
from ltr_agent.evaluation.media import videos_under
from ltr_agent.evidence import Quote
from ltr_agent.progress import listening
from ltr_agent.video import speech
from ltr_agent.video.reader import open_video
from ltr_agent.video.sound import RATE
from ltr_agent.video.speech import Speech
from tests.videos import join_tracks, numbered, write_sound, write_video

# One lies across each multiple of the 20 s that a chunk lasts here.
BEEPS = [(2, 300), (19.5, 400), (30, 500), (39.5, 600), (59.5, 700), (66, 800)]


class Pitches:
    name = "pitches"

    def __init__(self):
        self.calls = 0

    def transcribe(self, samples):
        self.calls += 1
        loud = np.abs(samples[: len(samples) // 160 * 160]).reshape(-1, 160).max(axis=1) > 0.2
        runs = np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) * 160
        pitches = [np.abs(np.fft.rfft(samples[first:stop], RATE)).argmax() for first, stop in runs]
        return [Quote(start=a / RATE, end=b / RATE, text=str(hz)) for (a, b), hz in zip(runs, pitches, strict=True)]


@pytest.fixture(autouse=True)
def short_chunks(monkeypatch):
    monkeypatch.setattr(speech, "CHUNK_SECONDS", 20)
    monkeypatch.setattr(speech, "EDGE_SECONDS", 3)


def beeping(beeps, seconds):
    samples = np.zeros(seconds * RATE)
    for start, pitch in beeps:
        samples[round(start * RATE) :][:RATE] = 0.5 * np.sin(2 * np.pi * pitch * np.arange(RATE) / RATE)
    return samples


def beeps_of(quotes):
    assert [quote.end - quote.start for quote in quotes] == pytest.approx([1] * len(quotes), abs=0.15)
    return [(pytest.approx(quote.start, abs=0.15), int(quote.text)) for quote in quotes]


@pytest.fixture
def recording(tmp_path):
    return open_video(write_sound(tmp_path / "a.flac", beeping(BEEPS, 70), "flac"))


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.mp3", "libmp3lame", 22050),
        ("a.wav", "pcm_s16le", 44100),
        ("a.m4a", "aac", 32000),
        ("a.aac", "aac", 32000),
        ("a.opus", "libopus", 16000),
        ("a.webm", "libopus", 16000),
        ("a.ts", "mp2", 32000),
    ],
)
def test_sound_files_are_heard_on_time(tmp_path, name, codec, rate):
    video = open_video(write_sound(tmp_path / name, beeping([(2, 300), (25, 400)], 27), codec, rate=rate))
    assert (video.has_picture, video.duration, video.notice) == (False, pytest.approx(27, abs=0.15), None)
    assert beeps_of(Speech(Pitches()).heard(video, 24, 27)) == [(25, 400)]
    assert list(videos_under(tmp_path)) == [video.path]
    for look in (lambda: video.frames([0]), lambda: video.survey(0, 1, [0.5], 64)):
        with pytest.raises(InputError, match="has sound but no picture"):
            look()


def test_cover_art_is_no_picture(tmp_path):
    def mark(sound, cover):
        cover.disposition = Disposition.attached_pic

    numbered(1).save(tmp_path / "cover.png")
    sound = write_sound(tmp_path / "a.mp3", beeping([], 2), "libmp3lame")
    path = join_tracks(tmp_path / "b.mp3", sound, tmp_path / "cover.png", prepare=mark)
    with av.open(path) as container:
        assert container.streams.video
    assert not open_video(path).has_picture


def test_a_cut_off_sound_file_says_so(recording):
    os.truncate(recording.path, recording.path.stat().st_size // 2)
    assert "cut off" in open_video(recording.path).notice


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_sound_is_on_the_pictures_clock_and_has_its_own_transcript(tmp_path, name):
    picture, listener = write_video(tmp_path / "p.mp4", [numbered(0)] * 8, fps=1, options={"bf": "0"}), Pitches()
    assert Speech(listener).heard(open_video(picture), 0, 8) == []
    prints = set()
    for pitch in (300, 400):
        sound = write_sound(tmp_path / "s.mka", beeping([(1, pitch)], 4), "mp2", rate=32000, start=2)
        video = open_video(join_tracks(tmp_path / f"{pitch}{name}", picture, sound, shift=30))
        assert beeps_of(Speech(listener).heard(video, 0, 8)) == [(3, pitch)]
        prints.add(video.fingerprint)
    assert len(prints) == 1


def test_windows_in_any_order_give_every_word_once_and_pay_once(recording, tmp_path):
    listener = Pitches()
    assert beeps_of(Speech(listener).heard(recording, 29, 32)) == [(30, 500)]
    assert listener.calls == 1
    assert beeps_of(Speech(listener).heard(recording, 0, 70)) == BEEPS
    copy = open_video(shutil.copy(recording.path, tmp_path / "copy.flac"))
    assert beeps_of(Speech(listener).heard(copy, 40.2, 60)) == BEEPS[3:5]
    assert listener.calls == 4
    listener.name = "another"
    Speech(listener).heard(recording, 0, 5)
    assert listener.calls == 5


def test_a_stretch_is_the_same_alone_or_among_others(tmp_path):
    sound = open_video(write_sound(tmp_path / "a.webm", beeping([(3.5, 300)], 6), "libopus")).sound
    assert np.array_equal(list(sound.stretches([0, 2, 4], 2))[2], next(sound.stretches([4], 2)))


def test_silence_is_not_transcribed(tmp_path):
    listener, video = Pitches(), open_video(write_sound(tmp_path / "a.flac", beeping([], 5), "flac"))
    assert (Speech(listener).heard(video, 0, 5), listener.calls) == ([], 0)


def test_threads_share_the_work(recording):
    shared = Speech(Pitches())
    with ThreadPoolExecutor(3) as pool:
        assert [beeps_of(each) for each in pool.map(lambda _: shared.heard(recording, 0, 70), range(3))] == [BEEPS] * 3
    assert shared.transcriber.calls == 4


def test_an_interrupt_or_a_damaged_chunk_costs_only_that_chunk(recording, tmp_path):
    def interrupt(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    kept = Speech(Pitches(), tmp_path / "kept")
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        kept.heard(recording, 0, 70)
    next((tmp_path / "kept").iterdir()).write_text('[{"start"')
    assert beeps_of(kept.heard(recording, 0, 70)) == BEEPS
    assert kept.transcriber.calls == 5


def test_the_cache_keeps_to_its_cap(recording, tmp_path):
    assert beeps_of(Speech(Pitches(), tmp_path / "kept", max_megabytes=300e-6).heard(recording, 0, 70)) == BEEPS
    assert 0 < sum(file.stat().st_size for file in (tmp_path / "kept").iterdir()) <= 300


def test_the_commands(recording, monkeypatch, tmp_path):
    def ltr(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    listener = Pitches()
    monkeypatch.setattr(speech, "Whisper", lambda model: listener)
    assert json.loads(ltr("index", recording.path, "--speech", "--json"))["quotes"] == len(BEEPS)
    result = json.loads(ltr("transcript", recording.path, "--start", "0:29", "--end", "32", "--json"))
    assert (result["source"], [quote["text"] for quote in result["quotes"]], listener.calls) == ("pitches", ["500"], 4)
    assert json.loads(ltr("cache", "--json"))["bytes"] > 0 == json.loads(ltr("cache", "--clear", "--json"))["bytes"]
    (tmp_path / "b.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nCHAIR: Order\x1b!\n")
    assert ltr("transcript", recording.path, "--subtitles", tmp_path / "b.srt").strip() == "0:01-0:02  CHAIR: Order!"
