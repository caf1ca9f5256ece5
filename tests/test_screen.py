"""Reading text on screen: which frames are read, and the blocks that come of them."""

import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from ltr_agent import InputError
from ltr_agent.evidence import Quote
from ltr_agent.progress import listening
from ltr_agent.video.blocks import blocks
from ltr_agent.video.footage import Footage, window_of
from ltr_agent.video.index import VideoIndex
from ltr_agent.video.ocr import RapidOcr
from ltr_agent.video.reader import open_video
from ltr_agent.video.screen import SHORT_STEP, ScreenText
from ltr_agent.video.strokes import SMALL_READS, worth_reading
from tests.videos import write_video
from tests.world import ColourEncoder

PAGE = ["Quarterly report", "Sales rose in the north", "The budget is 40 thousand"]
DIALOG = ["Upload failed", "The disk is full"]
SIZE = (480, 272)


def screen(lines=PAGE, dialog=(), size=SIZE, background=None):
    image = background or Image.new("RGB", size, "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18)
    for number, line in enumerate(lines):
        draw.text((20, 20 + 40 * number), line, "black", font, stroke_width=2 * bool(background), stroke_fill="white")
    if dialog:
        draw.rectangle((120, 92, 400, 190), "lightgray", "black")
        draw.multiline_text((140, 110), "\n".join(dialog), "black", font, spacing=12)
    return image


class Matching:
    """Reads a picture as the lines of the most similar one that it was shown."""

    name = "matching"

    def __init__(self, *known):
        self.known, self.reads = known or [(screen(), PAGE)], 0

    def read(self, image):
        self.reads += 1
        return min(self.known, key=lambda pair: np.square(np.asarray(pair[0], np.float32) - image).sum())[1]


def footage(path, start=None, end=None):
    video = open_video(path)
    return Footage(video, window_of(video, start, end), VideoIndex(ColourEncoder()))


def read(path, ocr, start=None, end=None):
    return [(each.start, each.end, each.text.split("\n")) for each in ScreenText(ocr).read(footage(path, start, end))]


def drifting(second):
    texture = np.random.default_rng(0).integers(0, 256, (34, 300, 3), np.uint8)
    whole = Image.fromarray(texture).resize((2400, SIZE[1]), Image.Resampling.BICUBIC)
    return whole.crop((13 * second, 0, 13 * second + SIZE[0], SIZE[1]))


@pytest.fixture
def with_dialog(tmp_path):
    return write_video(tmp_path / "a.mp4", [screen(dialog=DIALOG * (59 <= t < 62)) for t in range(70)], 1)


@pytest.fixture
def ocr():
    return Matching((screen(), PAGE), (screen(dialog=DIALOG), [*PAGE[:2], "The budge", *DIALOG]))


def test_a_dialog_is_its_own_quote_and_the_page_is_not_repeated(with_dialog, ocr):
    assert read(with_dialog, ocr) == [(0, 70, PAGE), (59, 62, DIALOG)]
    assert ocr.reads == 2
    assert read(with_dialog, ocr, 30, 61) == [(30, 61, PAGE), (59, 61, DIALOG)]


def test_what_was_read_is_kept_in_the_index_folder(with_dialog, ocr):
    heard, index = [], VideoIndex(ColourEncoder())
    with listening(heard.append):
        first = read(with_dialog, ocr)
    assert (heard[0].done, heard[-1].done, heard[-1].total) == (0, 2, 2)
    assert (read(with_dialog, ocr), ocr.reads) == (first, 2)
    assert index.size() > 0
    index.clear()
    assert (read(with_dialog, ocr), ocr.reads) == (first, 4)


def test_one_changed_digit_is_noticed(tmp_path):
    later = [*PAGE[:2], "The budget is 47 thousand"]
    path = write_video(tmp_path / "a.mp4", [screen()] * 9 + [screen(later)] * 9, 1)
    found = read(path, Matching((screen(), PAGE), (screen(later), later)))
    assert found == [(0, 9, PAGE[2:]), (0, 18, PAGE[:2]), (9, 18, later[2:])]


def test_a_clock_and_a_pointer_cause_few_reads(tmp_path):
    def busy(second):
        image = screen([*PAGE, "", f"10:00:{second:02}"])
        x, y = np.random.default_rng(second // 3).integers(0, 250, 2).tolist()
        ImageDraw.Draw(image).polygon([(x, y), (x, y + 16), (x + 10, y + 11)], "white", "black")
        return image

    ocr = Matching()
    assert read(write_video(tmp_path / "a.mp4", map(busy, range(45)), 1), ocr) == [(0, 45, PAGE)]
    assert ocr.reads <= 1 + sum(SMALL_READS.values())


def test_a_line_is_read_once_it_is_typed(tmp_path):
    line, ocr = "Sales rose in the north and fell in the south", Matching()
    read(write_video(tmp_path / "a.mp4", [screen([line[: 4 * t]]) for t in range(16)], 1), ocr)
    assert ocr.reads == 2


def test_moving_footage_is_read_where_a_caption_holds_still_and_in_a_short_window(tmp_path):
    frames = [screen(PAGE[1:2] * (10 <= t < 14), background=drifting(t)) for t in range(30)]
    path = write_video(tmp_path / "a.mp4", frames, 1)
    ocr = Matching(*((frame, PAGE[1:2] * (10 <= t < 14)) for t, frame in enumerate(frames)))
    assert (read(path, ocr), ocr.reads) == ([(10, 14, PAGE[1:2])], 3)
    assert (read(path, ocr, 20, 20 + 2 * SHORT_STEP), ocr.reads) == ([], 5)


def test_a_caption_that_goes_just_after_a_cut_is_seen_to_go():
    pictures = [np.asarray(screen(PAGE[1:2] * (t < 4), background=drifting(t)).convert("L")) for t in range(8)]
    assert worth_reading(pictures, forced=[3]) == [0, 3, 4]


@pytest.mark.parametrize(("frames", "start", "end"), [(1, None, None), (14, 1.05, 1.15), (14, 1.3, None)])
def test_a_moment_is_read(tmp_path, frames, start, end):
    path = write_video(tmp_path / "a.mp4", [screen()] * frames, 10)
    assert read(path, Matching(), start, end) == [(start or 0, pytest.approx(end or frames / 10), PAGE)]


def test_without_the_extra_reading_says_what_to_install(with_dialog, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert (ScreenText().available, ScreenText(Matching()).available) == (False, True)
    with pytest.raises(InputError, match="'ocr' extra"):
        ScreenText().read(footage(with_dialog))


@given(st.lists(st.tuples(st.integers(1, 30), st.lists(st.sampled_from(PAGE + DIALOG), unique=True))))
def test_every_line_that_was_read_is_in_one_block_at_that_time(screens):
    starts = np.cumsum([0, *(seconds for seconds, _ in screens)])
    readings = [Quote(start=starts[n], end=starts[n + 1], text="\n".join(each[1])) for n, each in enumerate(screens)]
    found = blocks(readings)
    assert [each.start for each in found] == sorted(each.start for each in found)
    for reading in readings:
        shown = [line for each in found if each.start <= reading.start < each.end for line in each.text.split("\n")]
        assert all(shown.count(line) == 1 for line in reading.text.splitlines())


@pytest.mark.real
def test_the_default_reads_a_dialog_and_small_print_offline_and_quietly(with_dialog, monkeypatch, capfd):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It looked up a host."))
    assert read(with_dialog, None) == [(0, 70, PAGE), (59, 62, DIALOG)]
    slide = screen(size=(1920, 1080))
    ImageDraw.Draw(slide).text((900, 1040), "Offer code XK-4471", "gray", ImageFont.load_default(13))
    assert RapidOcr().read(slide) == [*PAGE, "Offer code XK-4471"]
    assert RapidOcr().read(drifting(0)) == []
    assert capfd.readouterr() == ("", "")
