"""A screen recording of a meeting: slides, a transcript with known action items, and a brief error dialog.

A script is TOML. `slides` are [title|point|point..., lines of "Role: words"], which share `seconds` by their length.
`actions` are [a few words of the sentence that gives the task, words of which a right finding has one...].
"""

import itertools
import json
from pathlib import Path

import pysubs2
from PIL import Image, ImageDraw, ImageFont

from benchmarks.narration import ENCODE, ffmpeg, said_at, sentences

VIDEO, TRUTH = "meeting.mp4", "meeting.json"
SIZE, FPS = (1280, 720), 2
DIALOG_SECONDS = 3
WORDS_A_SECOND = 2.4
SMALL_PRINT = 13  # Pixels, as on a desktop.


def make(script: dict, out: Path) -> None:
    """The recording, its subtitles, and what is to be found in it."""
    work = out / "parts"
    work.mkdir(parents=True, exist_ok=True)
    cues, starts = _transcript(script["slides"], script["seconds"])
    dialog = script["dialog"]
    shown = dialog["at"], dialog["at"] + DIALOG_SECONDS
    edges = sorted({*starts, *shown, script["seconds"]})
    listing = ""
    for start, end in itertools.pairwise(edges):
        number = sum(each <= start for each in starts)
        picture = _slide(script["title"], number, *script["slides"][number - 1][0].split("|"))
        if shown[0] <= start < shown[1]:
            _draw_dialog(picture, dialog["title"], dialog["text"])
        picture.save(work / f"slide_{start}.png")
        listing += f"file slide_{start}.png\nduration {end - start}\n"
    # ffmpeg drops the last picture's duration unless another follows it.
    (work / "slides.txt").write_text(f"{listing}file slide_{edges[-2]}.png\n")
    pace = "-vf", f"format=yuv420p,fps={FPS}", "-g", 30 * FPS, "-t", script["seconds"]
    ffmpeg("-f", "concat", "-i", work / "slides.txt", *pace, *ENCODE, out / VIDEO)
    cues.save((out / VIDEO).with_suffix(".srt"))
    actions = [{"span": said_at(said, cues), "words": words} for said, *words in script["actions"]]
    (out / TRUTH).write_text(json.dumps({"actions": actions, "dialog": dialog | {"span": shown}}, indent=1))


def _transcript(slides: list[list[str]], seconds: int) -> tuple[pysubs2.SSAFile, list[int]]:
    """A cue for each sentence, with its speaker; and the second at which each slide comes up."""
    turns = [[turn.split(": ", 1) for turn in talk.strip().splitlines()] for _, talk in slides]
    talks = [[(role, sentence) for role, words in talk for sentence in sentences(words)] for talk in turns]
    a_word = seconds / sum(len(sentence.split()) for talk in talks for _, sentence in talk)
    cues, starts, clock = pysubs2.SSAFile(), [], 0.0
    for talk in talks:
        starts.append(int(clock))
        for role, sentence in talk:
            words = len(sentence.split())
            end = clock + words * min(a_word, 1 / WORDS_A_SECOND)
            cues.append(pysubs2.SSAEvent(round(clock * 1000), round(end * 1000), f"{role}: {sentence}"))
            clock += words * a_word
    return cues, starts


def _slide(meeting: str, number: int, title: str, *points: str) -> Image.Image:
    picture = Image.new("RGB", SIZE, "#fbfbf8")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, SIZE[0], 120), "#1f3a5f")
    draw.text((70, 34), title, "white", ImageFont.load_default(44))
    for row, point in enumerate(points):
        draw.ellipse((80, 214 + 90 * row, 92, 226 + 90 * row), "#c8553d")
        draw.text((112, 200 + 90 * row), point, "#222222", ImageFont.load_default(32))
    draw.text((70, 676), f"{meeting}   |   {number}", "#777777", ImageFont.load_default(16))
    return picture


def _draw_dialog(picture: Image.Image, title: str, text: str) -> None:
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(SMALL_PRINT)
    draw.rectangle((760, 470, 1180, 610), "#f0f0f0", "#555555")
    draw.rectangle((761, 471, 1179, 497), "#d6dbe3")
    draw.text((772, 476), title, "black", font)
    draw.ellipse((776, 516, 804, 544), "#d13438")
    draw.text((790, 530), "x", "white", ImageFont.load_default(20), "mm")
    draw.multiline_text((820, 514), text, "black", font, spacing=6)
    draw.rectangle((1090, 574, 1166, 598), "#e1e1e1", "#555555")
    draw.text((1128, 586), "OK", "black", font, "mm")
