"""Subtitles as people save them give the words of a clean file, or a message that names the cause."""

import os

import pytest
from av.stream import Disposition
from hypothesis import given
from hypothesis import strategies as st

from ltr_agent.errors import InputError
from ltr_agent.video import sidecars, subtitles
from ltr_agent.video.cues import Cue, spoken
from ltr_agent.video.reader import open_video
from ltr_agent.video.speech import Speech
from tests.videos import join_tracks, numbered, write_video

SAID = [(1, 2.5, "CHAIR", "The café opens in 2031"), (5, 7, "", "Tea & cake for <5 euros.")]
FIRST = "1\n00:00:01,000 --> 00:00:02,500\nCHAIR: The café opens in\n2031\n\n"
SECOND = "2\n00:00:05,000 --> 00:00:07,000\nTea & cake for <5 euros.\n\n"
SRT = FIRST + SECOND
VTT = """WEBVTT - minutes

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<v.loud CHAIR>The<00:00:01.200><c> café</c><00:00:01.600><c.red> opens</c> in
2031

NOTE not said

menu
00:05.000 --> 00:07.000
Tea &amp; cake&nbsp;for &lt;5 euros.
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.50,Default,CHAIR,0,0,0,,{\i1}The café{\i0} opens in\N2031
Dialogue: 1,0:00:01.00,0:00:02.50,Default,CHAIR,0,0,0,,{\bord3}The café opens in\N2031
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9
Comment: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:05.00,0:00:07.00,Default,,0,0,0,,Tea & cake\hfor <5 euros.
"""


@pytest.fixture
def video(tmp_path):
    return open_video(write_video(tmp_path / "talk.mp4", [numbered(0)] * 8, fps=1))


@pytest.fixture
def speech():
    return Speech(transcriber=None)


def rows(quotes):
    return [(quote.start, quote.end, quote.speaker, quote.text) for quote in quotes]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("talk.srt", SRT.encode()),
        ("talk.en.srt", SRT.encode("utf-8-sig")),
        ("talk.eng.forced.srt", SRT.replace("\n", "\r\n").encode("utf-16")),
        ("talk.SRT", ("\ufeff" + SRT).encode("utf-16-be")),
        ("talk_en.srt", SRT.replace("\n", "\r").encode()),
        ("talk.mp4.srt", SRT.replace("\n", "\r\r\n").encode()),
        ("talk (English).srt", (SECOND + FIRST.strip()).encode()),
        ("talk.srt", SRT.replace("Tea", r'{\an8}<font color="red"><i>Tea</i></font> [clink]').encode()),
        ("talk.srt", (SRT + "3\n00:00:07,000 --> 00:00:08,000\n♪ [Music] ♪\n").encode()),
        ("talk.srt", (SRT + "3\n00:09:00,000 --> 00:09:01,000\nPast the end.\n").encode()),
        ("talk.en-US.vtt", VTT.encode()),
        ("talk.vtt", VTT.replace("\n", "\r").encode()),
        ("talk.srt", VTT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("talk.ass", ASS.encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_read_like_a_clean_one(video, speech, name, content):
    video.path.with_name(name).write_bytes(content)
    assert rows(speech.subtitled(video)) == SAID
    assert rows(speech.heard(video, 2.5, 5.5)) == SAID[1:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SRT.encode("cp1252"), "Save them as UTF-8"),
        (b"", "empty"),
        (b"<html>Not found</html>", "no SRT, VTT or ASS cues"),
        (SRT.replace("00:00:05,000", "0:05").encode(), "Line 7"),
        (ASS.replace("0:00:05.00", "soon").encode(), "malformed time"),
        (SRT.encode() * 20, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_but_stops_no_question_about_the_picture(video, speech, monkeypatch, content, cause):
    monkeypatch.setattr(subtitles, "MAX_BYTES", 2000)
    (file := video.path.with_suffix(".srt")).write_bytes(content)
    assert speech.subtitled(video) is None
    speech.version(video)
    for read in (lambda: speech.heard(video, 0, 8), lambda: speech.subtitled(video, file)):
        with pytest.raises(InputError, match=cause) as refusal:
            read()
        assert "talk.srt" in str(refusal.value)


def test_a_missing_file_is_named(video, speech, tmp_path):
    with pytest.raises(InputError, match=r"no subtitle file .*gone\.srt"):
        speech.version(video, tmp_path / "gone.srt")


def test_the_choice_among_several_files(video):
    names = ["talk.srt", "talk.vtt", "talk.en.vtt", "talk.de.srt", "talk.fr.srt", "talk.en.forced.srt"]
    for name in [*names, "talk.2.srt", "talk.2.en.srt", "talk.2.mp4", "talk.mkv", "talk.mkv.srt", "talk2.srt"]:
        video.path.with_name(name).touch()
    for name in names:
        assert sidecars.sidecar_of(video.path).name == name
        video.path.with_name(name).unlink()
    assert sidecars.sidecar_of(video.path) is None


def test_links_out_of_the_folder_and_pipes_are_passed_over(tmp_path, speech):
    (tmp_path / "root").mkdir()
    video = open_video(write_video(tmp_path / "root/talk.mp4", [numbered(0)] * 8, fps=1))
    (tmp_path / "private.srt").write_text(SRT, "utf-8")
    video.path.with_suffix(".srt").symlink_to(tmp_path / "private.srt")
    video.path.with_suffix(".ass").symlink_to(video.path.with_suffix(".ass"))
    os.mkfifo(video.path.with_suffix(".vtt"))
    assert (speech.subtitled(video), speech.heard(video, 0, 8), speech.version(video)) == (None, [], "")


def test_a_folder_is_listed_once_until_it_changes(video, speech, monkeypatch):
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda folder: listed.append(folder) or listdir(folder))
    os.utime(video.path.parent, (1, 1))
    assert [speech.subtitled(video) for _ in range(3)] == [None] * 3
    assert listed == [video.path.parent]
    (file := video.path.with_suffix(".srt")).write_text(FIRST, "utf-8")
    before = speech.version(video)
    assert rows(speech.subtitled(video)) == SAID[:1]
    file.write_text(SRT, "utf-8")
    assert rows(speech.subtitled(video)) == SAID
    assert speech.version(video) not in ("", before)


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.vtt", VTT), ("a.ass", ASS)], ids=["srt", "vtt", "ass"])
def test_a_track_follows_the_videos_clock_and_yields_to_files(video, speech, tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    late = open_video(join_tracks(tmp_path / "late.mkv", video.path, tmp_path / name, shift=30))
    assert (late.origin, rows(speech.subtitled(late)), speech.version(late)) == (30, SAID, "")
    (tmp_path / "late.srt").write_text(FIRST, "utf-8")
    (tmp_path / "given.srt").write_text(SECOND, "utf-8")
    assert rows(speech.subtitled(late)) == SAID[:1]
    assert rows(speech.subtitled(late, tmp_path / "given.srt")) == SAID[1:]


def test_a_forced_track_is_not_used(video, speech, tmp_path):
    def force(picture, signs, *others):
        signs.disposition = Disposition.forced | Disposition.default

    (signs := tmp_path / "signs.srt").write_text(FIRST, "utf-8")
    (whole := tmp_path / "whole.srt").write_text(SRT, "utf-8")
    assert speech.subtitled(open_video(join_tracks(tmp_path / "a.mkv", video.path, signs, prepare=force))) is None
    both = open_video(join_tracks(tmp_path / "b.mkv", video.path, signs, whole, prepare=force))
    assert rows(speech.subtitled(both)) == SAID


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        (["- Ready?\n- Yes."], ["Ready?", "Yes."]),
        (["<v Chair>Ready?</v> <v Clerk>Yes.</v>"], ["Chair|Ready?", "Clerk|Yes."]),
        (["Chair: Ready?", "Town Clerk: Yes."], ["Chair|Ready?", "Town Clerk|Yes."]),
        ([">> CHAIR (softly): We", "begin.", "Yes."], ["CHAIR|We", "CHAIR|begin.", "Yes."]),
        (["- [Chair] Ready?", "[Laughter] Yes."], ["Chair|Ready?", "Yes."]),
        (["Remember: lock up.", "It is 10:30."], ["Remember: lock up.", "It is 10:30."]),
        (["(applause)", "[door\nslams]", "*music*", "♪♪", "♪ Sing along ♪"], ["Sing along"]),
        (["Take items[10] (the last) of List<T>.", "-5 °C"], ["Take items[10] (the last) of List<T>.", "-5 °C"]),
        (["No.", "No."], ["No.", "No."]),
    ],
)
def test_speakers_and_sounds(texts, said):
    quotes = spoken(Cue(n, n + 1, text) for n, text in enumerate(texts))
    assert [f"{quote.speaker}|{quote.text}".lstrip("|") for quote in quotes] == said


@given(st.lists(st.text("abc", min_size=1), min_size=1, unique=True), st.booleans())
def test_rolling_captions_give_each_line_once(lines, held):
    cues = []
    for n, line in enumerate(lines):
        cues.append(Cue(n, n + 0.99, "\n".join(lines[max(n - 1, 0) : n + 1])))
        cues += [Cue(n + 0.99, n + 1, f"{line}\n ")] if held else []
    assert [(quote.start, quote.text) for quote in spoken(cues)] == list(enumerate(lines))
