import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ltr_agent.errors import InputError
from ltr_agent.video import limits, reader
from ltr_agent.video.decoders import PyAVDecoder
from ltr_agent.video.display import fit
from ltr_agent.video.packets import close_splices
from ltr_agent.video.reader import open_video
from ltr_agent.video.recent import Recent
from tests.videos import number_of, numbered, write_video

FPS, COUNT = 25, 75
B_FRAMES = {"g": "20", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}
OPEN_GROUPS = B_FRAMES | {"x264-params": "b-adapt=0:scenecut=0:open-gop=1", "g": "22"}
HEVC = {"codec": "libx265", "options": {"g": "20", "preset": "ultrafast", "x265-params": "log-level=none"}}
MPEG = {"g": "20", "bf": "2", "b": "2M"}
KINDS = {
    "h264.mp4": {"options": B_FRAMES},
    "h264.mkv": {"options": B_FRAMES},
    "h264.flv": {"options": B_FRAMES},
    "h264.avi": {"options": B_FRAMES},
    "raw.h264": {"options": B_FRAMES},
    "open_groups.mp4": {"options": OPEN_GROUPS},
    "open_groups.avi": {"options": OPEN_GROUPS},
    "refresh.mp4": {"options": {"g": "20", "x264-params": "intra-refresh=1"}},
    "fragmented.mp4": {"options": B_FRAMES, "movflags": "frag_keyframe+empty_moov"},
    "offset.ts": {"options": B_FRAMES, "ticks": range(15000, 15000 + COUNT)},
    "grey.mp4": {"pix_fmt": "gray"},
    "hevc.mov": HEVC,
    "av1.mp4": {"codec": "libsvtav1", "options": {"g": "20", "preset": "10"}},
    "live.webm": {"codec": "libvpx-vp9", "options": {"g": "20", "deadline": "realtime"}, "live": "1"},
    "mpeg4.avi": {"codec": "mpeg4", "options": MPEG},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": MPEG},
    "animated.gif": {"codec": "gif", "pix_fmt": "rgb8"},
    "12:30 vidéo 视频 %d.mp4": {},
}


@pytest.fixture(autouse=True)
def no_frame_cache(monkeypatch):
    monkeypatch.setattr(reader, "_recent", Recent(0, lambda image: 1))


def counting(path, count=COUNT, **how):
    return write_video(path, map(numbered, range(count)), FPS, **how)


def shown(video, times):
    return [number_of(frame.image) for frame in video.frames(times)]


def remux(source, target, shift=0, cover=False, **muxing):
    """Copy the packets, moved `shift` seconds."""
    with av.open(source) as old, av.open(target, "w", container_options=muxing) as new:
        if cover:
            art = new.add_stream("mjpeg", width=64, height=64, pix_fmt="yuvj420p")
            art.disposition = av.stream.Disposition.attached_pic.value
        stream = new.add_stream_from_template(old.streams.video[0])
        if cover:
            new.mux(art.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 64), "yellow"))))
        for packet in old.demux(video=0):
            if packet.size:
                ticks = round(shift / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
                new.mux(packet)
    return target


@pytest.mark.parametrize("name", KINDS)
def test_every_frame_is_exact_alone_or_with_others(tmp_path, name):
    video = open_video(counting(tmp_path / name, **KINDS[name]))
    assert (video.duration, video.size, video.notice) == (pytest.approx(3), (128, 96), None)
    together = video.frames([n / FPS for n in range(COUNT)])
    assert [number_of(frame.image) for frame in together] == list(range(COUNT))
    assert [video.frames([frame.time])[0] for frame in together] == together


def test_frames_come_in_the_order_asked_and_stop_at_the_ends(tmp_path):
    video = open_video(counting(tmp_path / "a.mp4"))
    assert shown(video, [2, 0.039, 2, -1, 3, 99]) == [50, 0, 50, 0, 74, 74]
    assert video.frames([]) == []
    assert [video.frames([1], side)[0].image.size for side in (64, 999)] == [(64, 48), (128, 96)]


def test_times_rounded_to_milliseconds_still_give_their_frame(tmp_path):
    video = open_video(write_video(tmp_path / "a.mkv", map(numbered, range(30)), 30))
    assert shown(video, [n / 30 for n in range(30)]) == list(range(30))


def test_a_frame_stays_on_screen_until_the_next(tmp_path):
    video = open_video(counting(tmp_path / "a.mp4", 4, ticks=[0, 1, 50, 99], options={"bf": "0"}))
    assert shown(video, [0, 1.9, 2, 3.9, 3.97]) == [0, 1, 2, 2, 3]
    assert video.duration == pytest.approx(4)


def test_a_single_frame(tmp_path):
    video = open_video(write_video(tmp_path / "a.mp4", [numbered(7)], FPS))
    assert (video.duration, shown(video, [0])) == (0.04, [7])


@pytest.mark.parametrize("hidden", [10, 45])
def test_frames_hidden_by_an_edit_list_do_not_count(tmp_path, hidden):
    whole = counting(tmp_path / "a.mp4", options=B_FRAMES)
    video = open_video(remux(whole, tmp_path / "b.mp4", -hidden / FPS, avoid_negative_ts="disabled"))
    assert video.duration == pytest.approx((COUNT - hidden) / FPS)
    assert (shown(video, [0, 1]), video.notice) == ([hidden, hidden + FPS], None)


def test_cover_art_is_not_the_video(tmp_path):
    path = remux(counting(tmp_path / "a.mp4"), tmp_path / "b.mp4", cover=True)
    data, boxes = path.read_bytes(), []
    start = data.rindex(b"moov") + 4
    rest = data[start:]
    while rest:
        size = int.from_bytes(rest[:4], "big")
        boxes.append(rest[:size])
        rest = rest[size:]
    path.write_bytes(data[:start] + b"".join(sorted(boxes, key=lambda box: box[4:8] == b"trak")))
    with av.open(path) as container:
        assert container.streams.video[0].codec_context.width == 64
    assert shown(open_video(path), [1]) == [25]


def test_transport_streams_joined_end_to_end_play_in_turn(tmp_path):
    part = counting(tmp_path / "a.ts", options=B_FRAMES).read_bytes()
    (tmp_path / "b.ts").write_bytes(part * 2)
    video = open_video(tmp_path / "b.ts")
    assert (video.duration, shown(video, [1, 4, 5.96])) == (pytest.approx(6), [25, 25, 74])


def test_a_recording_that_starts_in_mid_group_starts_at_its_first_keyframe(tmp_path):
    data = counting(tmp_path / "a.ts", options=B_FRAMES).read_bytes()
    (tmp_path / "b.ts").write_bytes(data[len(data) // 188 // 8 * 188 :])
    video = open_video(tmp_path / "b.ts")
    assert (video.duration, shown(video, [0, 1])) == (pytest.approx(2.2), [20, 45])


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (180, False), (270, False), (0, True), (90, True)])
def test_turned_and_mirrored_pictures_are_put_upright(tmp_path, degrees, mirror):
    stored = numbered(5).transpose(Image.FLIP_LEFT_RIGHT) if mirror else numbered(5)
    path = write_video(
        tmp_path / "a.mp4",
        [stored.rotate(-degrees, expand=True)],
        prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirror),
    )
    image = open_video(path).frames([0], 64)[0].image
    assert (open_video(path).size, image.size, number_of(image)) == ((128, 96), (64, 48), 5)
    assert min(image.getpixel((4, 4))) > 230


def test_wide_pixels_are_made_square(tmp_path):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = open_video(counting(tmp_path / "a.mp4", 3, prepare=wide))
    assert video.size == video.frames([0])[0].image.size == (256, 96)


# ITU-R BT.2408's signal levels for 18% grey and for diffuse white.
@pytest.mark.parametrize(("transfer", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)], ids=["pq", "hlg"])
def test_high_dynamic_range_is_tone_mapped(tmp_path, transfer, grey, white):
    def tag(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    pictures = [np.full((64, 64, 3), round(level * 255), np.uint8) for level in (0, grey, white, 1)]
    video = open_video(write_video(tmp_path / "a.mov", pictures, 1, pix_fmt="yuv420p10le", prepare=tag, **HEVC))
    levels = [frame.image.getpixel((9, 9))[1] for frame in video.frames(range(4))]
    assert levels == pytest.approx([0, 110, 245, 255], abs=7)


@pytest.mark.parametrize(("name", "muxing"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})])
def test_a_cut_off_file_plays_to_its_last_good_frame_and_says_so(tmp_path, name, muxing):
    path = counting(tmp_path / name, 250, options=B_FRAMES, **muxing)
    os.truncate(path, path.stat().st_size * 6 // 10)
    video = open_video(path)
    assert "cut off" in video.notice
    assert 2 < video.duration < 7
    assert shown(video, [1, video.duration]) == [25, pytest.approx(video.duration * FPS - 1, abs=3)]


def test_damage_in_the_middle_shows_the_last_good_frame(tmp_path):
    path = counting(tmp_path / "a.mp4", options={"g": "20", "bf": "0", "sc_threshold": "0"})
    with av.open(path) as container:
        lost = list(container.demux())[30]
    with path.open("r+b") as file:
        file.seek(lost.pos)
        file.write(b"\xff" * lost.size)
    assert shown(open_video(path), [1, 30 / FPS, 2]) == [25, 29, 50]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.symlink_to(path), "Cannot open"),
        (lambda path: path.write_text("<html>404 Not Found</html>"), "not a playable video"),
        (lambda path: os.truncate(counting(path), 2000), "not a playable video"),
    ],
)
def test_what_cannot_play_is_refused_in_one_line(tmp_path, make, cause):
    make(tmp_path / "a.mp4")
    with pytest.raises(InputError, match=cause) as refusal:
        open_video(tmp_path / "a.mp4")
    assert "a.mp4" in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile real.ts\n"),
    ],
)
def test_playlists_are_not_followed(tmp_path, name, text):
    counting(tmp_path / "real.ts")
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as unguarded:
        assert unguarded.streams.video
    with pytest.raises(InputError, match="Playlists are not followed"):
        open_video(tmp_path / name)


def test_a_protocol_prefix_is_only_part_of_a_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counting(tmp_path / "real.ts")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        for name in ("concat:real.ts|real.ts", "file:real.ts", f"http://127.0.0.1:{server.server_port}/a.ts"):
            with pytest.raises(InputError, match="no file"):
                open_video(name)
        server.socket.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.socket.accept()
    write_video(tmp_path / "concat:real.ts", [numbered(200)] * 3)
    assert shown(open_video("concat:real.ts"), [0]) == [200]


def test_limits_are_checked_before_the_packets_are_read(tmp_path, monkeypatch):
    wide = write_video(tmp_path / "wide.mp4", [Image.new("RGB", (limits.MAX_SIDE + 16, 16))])
    long = write_video(tmp_path / "long.mkv", [numbered(0)] * 2, 1, ticks=[0, limits.MAX_HOURS * 3600 + 3600])
    monkeypatch.delattr("ltr_agent.video.packets.packets_of")
    with pytest.raises(InputError, match="limit is 8192 pixels"):
        open_video(wide)
    with pytest.raises(InputError, match="limit is 48 hours"):
        open_video(long)


def test_the_fingerprint_follows_the_content(tmp_path):
    path = counting(tmp_path / "a.mp4")
    video = open_video(path)
    assert open_video(str(path)) is video
    assert open_video(shutil.copy(path, tmp_path / "b.mp4")).fingerprint == video.fingerprint
    write_video(path, [numbered(n if n != 40 else 0) for n in range(COUNT)], FPS)
    assert open_video(path).fingerprint != video.fingerprint


def test_recent_frames_are_not_decoded_again_and_cannot_be_spoiled(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_recent", Recent(9, lambda image: 1))
    video = open_video(counting(tmp_path / "a.mp4"))
    video.frames([1])[0].image.paste("black", (0, 0, 128, 96))
    monkeypatch.delattr(PyAVDecoder, "decode")
    assert shown(video, [1.01]) == [25]


def test_only_needed_frames_are_decoded(tmp_path):
    video = open_video(counting(tmp_path / "a.mp4", options=B_FRAMES))
    assert video.survey(2, 2.3, [2.2], 64).glimpse_times * FPS == pytest.approx([50, 52, 54, 55, 56, 57])
    assert min(rank for rank, _ in PyAVDecoder(video.path, video._table).decode([50])) == 40


def test_threads_share_a_video(tmp_path):
    video = open_video(counting(tmp_path / "a.mp4", options=B_FRAMES))
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda n: shown(video, [n / FPS, 2]), range(COUNT)))
    assert got == [[n, 50] for n in range(COUNT)]


def test_decord_is_behind_the_same_interface(tmp_path):
    pytest.importorskip("decord")
    turned = [numbered(n).rotate(-90, expand=True) for n in range(COUNT)]
    for path in (
        counting(tmp_path / "a.mp4", options=B_FRAMES),
        write_video(tmp_path / "b.mp4", turned, FPS, prepare=lambda stream: stream.set_display_rotation(90)),
    ):
        video = open_video(path, "decord")
        assert (video.duration, video.size, shown(video, [2, 1])) == (3, (128, 96), [50, 25])
    with pytest.raises(InputError, match="decord cannot read"):
        open_video(counting(tmp_path / "a.gif", **KINDS["animated.gif"]), "decord").frames([1])


def test_a_missing_decoder_says_what_to_do(tmp_path, monkeypatch):
    path = counting(tmp_path / "a.mp4")
    monkeypatch.setitem(sys.modules, "decord", None)
    with pytest.raises(InputError, match="pip install"):
        open_video(path, "decord")
    with pytest.raises(InputError, match="pyav or decord"):
        open_video(path, "opencv")


@given(st.tuples(st.integers(1, 8192), st.integers(1, 8192)), st.integers(1, 9000))
def test_fitting_never_enlarges_or_vanishes(size, side):
    fitted = fit(size, side)
    assert max(fitted) == min(side, max(size))
    assert all(1 <= new <= old for new, old in zip(fitted, size, strict=True))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5), st.sampled_from([-100, 100]))
def test_spliced_clocks_run_on(lengths, jump):
    seconds = np.concatenate([n * jump + np.arange(length) / FPS for n, length in enumerate(lengths)])
    assert close_splices(seconds, 1 / FPS) == pytest.approx(np.arange(sum(lengths)) / FPS)
