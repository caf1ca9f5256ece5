import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from typer.testing import CliRunner

from ltr_agent.cli import video as commands
from ltr_agent.errors import InputError
from ltr_agent.progress import listening
from ltr_agent.video import clip
from ltr_agent.video.index import VideoIndex, rows_within, sample_times
from ltr_agent.video.reader import open_video
from ltr_agent.video.recent import Recent
from tests.videos import number_of, numbered, write_video

SHOTS = [("red", 12.3), ("lime", 29.8), ("blue", 119.9), ("red", 130)]


class Colours:
    """A picture's vector is its mean colour."""

    name = "colours"
    seen = 0

    def images(self, images):
        self.seen += len(images)
        means = np.array([np.asarray(image).mean(axis=(0, 1)) + 1 for image in images])
        return means / np.linalg.norm(means, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    colours = (next(colour for colour, end in SHOTS if n < round(end * 10)) for n in range(1300))
    pictures = (Image.new("RGB", (64, 36), colour) for colour in colours)
    options = {"g": "20", "sc_threshold": "0"}
    return open_video(write_video(tmp_path_factory.mktemp("index") / "shots.mp4", pictures, options=options))


def test_a_timeline_has_a_row_a_second_and_the_cuts(video):
    timeline = VideoIndex(Colours()).cover(video, 0, 130)
    assert timeline.times.tolist() == [n + 0.5 for n in range(130)]
    assert (timeline.vectors.dtype, timeline.thumbnails.shape) == (np.float32, (130, 18, 32, 3))
    assert timeline.cuts == pytest.approx([12.3, 29.8, 119.9], abs=0.15)
    scores = timeline.similarity(np.eye(3))
    assert scores == pytest.approx(timeline.vectors.T)
    assert scores.argmax(axis=0).tolist() == [0] * 12 + [1] * 18 + [2] * 90 + [0] * 10


def test_only_the_window_is_indexed_and_only_once(video, tmp_path):
    index = VideoIndex(Colours())
    window = index.cover(video, 10, 14)
    assert (window.times.tolist(), len(window.cuts), index.encoder.seen) == ([10.5, 11.5, 12.5, 13.5], 1, 2)
    assert index.cover(video, 70.6, 70.8).times.tolist() == [70.5]
    whole, fresh = index.cover(video), VideoIndex(Colours(), tmp_path / "other").cover(video)
    assert (whole.cuts, whole.vectors.tolist()) == (fresh.cuts, fresh.vectors.tolist())
    later = VideoIndex(Colours())
    assert later.cover(open_video(shutil.copy(video.path, tmp_path / "copy.mp4"))).cuts == whole.cuts
    assert later.encoder.seen == 0


def test_another_encoder_has_its_own_index(video):
    other = Colours()
    other.name = "other"
    VideoIndex(Colours()).cover(video, 0, 5)
    VideoIndex(other).cover(video, 0, 5)
    assert other.seen


def test_a_small_local_change_is_encoded_and_noise_is_not(tmp_path):
    pictures = np.random.default_rng(0).integers(120, 130, (8, 360, 640, 3), np.uint8)
    pictures[5:, 100:110, 300:310] = 200
    index = VideoIndex(Colours())
    timeline = index.cover(open_video(write_video(tmp_path / "a.mp4", pictures, 1)))
    assert (index.encoder.seen, timeline.cuts) == (2, [])
    assert np.diff(timeline.vectors, axis=0).any(axis=1).sum() <= 1


def test_a_pan_and_a_flash_are_not_cuts(tmp_path):
    scene = Image.fromarray(np.random.default_rng(0).integers(0, 255, (6, 60, 3), np.uint8)).resize((1280, 96))
    pictures = [scene.crop((n * 12, 0, n * 12 + 128, 96)) for n in range(75)]
    pictures[40] = Image.new("RGB", (128, 96), "white")
    assert VideoIndex(Colours()).cover(open_video(write_video(tmp_path / "a.mp4", pictures, 25))).cuts == []


def test_a_video_of_one_frame(tmp_path):
    timeline = VideoIndex(Colours()).cover(open_video(write_video(tmp_path / "a.mp4", [numbered(0)])))
    assert (timeline.times.tolist(), timeline.cuts) == ([0.05], [])


def test_an_interrupt_keeps_the_finished_part(video):
    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        VideoIndex(Colours()).cover(video)
    heard = []
    with listening(heard.append):
        assert len(VideoIndex(Colours()).cover(video).times) == 130
    assert heard[0].total < 5
    assert heard[-1].done == heard[-1].total


def test_damaged_chunks_are_made_again(video):
    index = VideoIndex(Colours())
    cuts = index.cover(video).cuts
    for n, path in enumerate(index.folder.iterdir()):
        path.write_bytes(path.read_bytes()[: n * 1000])
    assert VideoIndex(Colours()).cover(video).cuts == cuts


def cuts_of(path):
    return VideoIndex(Colours()).cover(open_video(path)).cuts


def test_two_processes_index_at_once(video):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        first, second = pool.map(cuts_of, [video.path] * 2)
    index = VideoIndex(Colours())
    assert first == second == index.cover(video).cuts
    assert (index.encoder.seen, len(list(index.folder.iterdir()))) == (0, 5)


def test_threads_do_not_repeat_each_other(video, tmp_path):
    shared, alone = VideoIndex(Colours()), VideoIndex(Colours(), tmp_path / "alone")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.cover, [video] * 4))
    alone.cover(video)
    assert shared.encoder.seen == alone.encoder.seen


def test_the_cap_drops_what_was_used_longest_ago(video):
    def encodes(second):
        index = VideoIndex(Colours(), max_megabytes=0.13)
        index.cover(video, second, second + 1)
        assert index.size() <= 130_000
        return index.encoder.seen > 0

    assert [encodes(second) for second in (0, 30, 0, 60, 0, 30)] == [True, True, False, True, False, True]


def test_clearing_leaves_other_files(video, tmp_path):
    (tmp_path / "mine.npz").write_text("mine")
    index = VideoIndex(Colours(), tmp_path)
    index.cover(video, 0, 5)
    index.clear()
    assert (index.size(), [path.name for path in tmp_path.iterdir()]) == (0, ["mine.npz"])
    with pytest.raises(InputError, match="Cannot write the video index"):
        VideoIndex(Colours(), tmp_path / "mine.npz").cover(video, 0, 5)


@given(st.floats(0.01, 500), st.floats(0, 500), st.floats(0, 500))
def test_every_window_has_a_sample(duration, start, length):
    times = sample_times(duration)
    inside = times[(times >= start) & (times < start + length)]
    chosen = times[rows_within(times, start, start + length)]
    assert 0 < times[0] <= times[-1] < duration
    assert chosen.tolist() == inside.tolist() if len(inside) else len(chosen) == 1


@given(st.lists(st.integers(1, 12)))
def test_recent_values_fit_their_capacity(weights):
    recent = Recent(10, lambda weight: weight)
    for weight in weights:
        recent.put(weight, weight)
        assert recent.get(weight) == (weight if weight <= 10 else None)
    assert sum(recent.get(weight) or 0 for weight in set(weights)) <= 10


def ltr(*arguments):
    app = typer.Typer()
    for command in (commands.frames, commands.index, commands.cache):
        app.command()(command)
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def test_the_frames_command(tmp_path):
    path, out = write_video(tmp_path / "a.mp4", map(numbered, range(30))), tmp_path / "new" / "out"
    result = ltr("frames", path, "--at", "0:02.5", "--at", "0", "--out", out)
    assert result["duration"] == 3
    assert [(each["time"], number_of(Image.open(each["path"]))) for each in result["frames"]] == [
        (2.5, 25),
        (0, 0),
    ]
    assert len(ltr("frames", path, "--out", out)["frames"]) == 8
    for extra, cause in (
        (["--at", "4"], "past the end"),
        (["--at", "soon"], "not a time"),
        (["--out", path], "Cannot write"),
    ):
        with pytest.raises(InputError, match=cause):
            ltr("frames", path, "--out", out, *extra)


def test_the_index_and_cache_commands(video, monkeypatch):
    monkeypatch.setattr(clip, "ClipEncoder", Colours)
    assert ltr("index", video.path, "--start", "10", "--end", "0:40")["frames"] == 30
    assert ltr("cache")["bytes"] > 0
    assert ltr("cache", "--clear")["bytes"] == 0
    with pytest.raises(InputError, match="must end after"):
        ltr("index", video.path, "--start", "9", "--end", "3")


def ball(colour, size, left):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse((left, 70, left + 80, 150), colour)
    return image


@pytest.mark.real
def test_clip_gives_open_clips_vectors():
    from ltr_agent.models.hub import model_folder

    ours, theirs = clip.ClipEncoder(), clip.OpenClipEncoder(f"local-dir:{model_folder(clip.MODEL)}")
    texts = ["A red ball!", "someone's café, 12 chairs", "long " * 200, "", "A red ball!"]
    images = [ball("red", (224, 224), 20), numbered(77, (224, 224))]
    assert (ours.texts(texts) * theirs.texts(texts)).sum(axis=1).min() > 0.995
    assert (ours.images(images) * theirs.images(images)).sum(axis=1).min() > 0.99


@pytest.mark.real
def test_clip_sees_the_edges_of_a_picture():
    colours, encoder = ["red", "green", "blue"], clip.ClipEncoder()
    images = [ball("red", (400, 224), 2), ball("green", (400, 224), 318), ball("blue", (224, 400), 70)]
    scores = encoder.images(images) @ encoder.texts([f"a {colour} circle" for colour in colours]).T
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]
    assert encoder.images([]).shape == encoder.texts([]).shape == (0, 512)
