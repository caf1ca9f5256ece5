"""A narrated video whose words, pictures and times are known exactly: a script spoken over labelled clips.

A script is TOML. `scenes` are [activity, words]. `questions` are [type, question, right option, wrong options...].
`queries` are [query, a few words of the sentence that it is after], with "" for what is never said.
"""

import hashlib
import itertools
import json
import random
import re
import subprocess
import wave
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import pysubs2

VIDEO = "narrated.mp4"
SUBTITLED, BARE = "subtitled", "bare"
RATE = 22050  # Of Piper's medium voices.
FPS = 15
PAUSE = 0.45
CLIP_SECONDS = 8
FIT = f"fps={FPS},scale=640:360:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=640:360:-1:-1,setsar=1"
ENCODE = ["-c:v", "libx264", "-preset", "ultrafast", "-crf", "26", "-pix_fmt", "yuv420p"]


def make(script: dict, clips: Path, voice: str, out: Path) -> None:
    """The video with its subtitles in one folder, and without them in another, each with the question files."""
    work, subtitled, bare = out / "parts", out / SUBTITLED, out / BARE
    for folder in (work, subtitled, bare):
        folder.mkdir(parents=True, exist_ok=True)
    cues, sounds, shots, clock = pysubs2.SSAFile(), [], [], 0.0
    for activity, words in script["scenes"]:
        began = clock
        for sentence in sentences(words):
            sound = _spoken(sentence, voice, work)
            start, end = clock + PAUSE, clock + PAUSE + len(sound) / RATE
            cues.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), sentence))
            sounds.append((start, sound))
            clock = end
        clock = round((clock + PAUSE) * FPS) / FPS
        shots += _shots(sorted((clips / activity).glob("*.mp4")), round((clock - began) * FPS), work)
    _write_sound(sounds, clock, work / "speech.wav")
    (work / "shots.txt").write_text("".join(f"file {shot.name}\n" for shot in shots))
    ffmpeg("-f", "concat", "-i", work / "shots.txt", "-i", work / "speech.wav", "-c:v", "copy", subtitled / VIDEO)
    # Other bytes, so that nothing which is cached for the one is found for the other.
    ffmpeg("-i", subtitled / VIDEO, "-c", "copy", "-movflags", "faststart", bare / VIDEO)
    cues.save((subtitled / VIDEO).with_suffix(".srt"))
    for folder in (subtitled, bare):
        write_rows(folder / "questions.jsonl", VIDEO, _questions(script["questions"]))
        write_rows(folder / "locate.jsonl", VIDEO, _queries(script["queries"], cues))


def sentences(words: str) -> list[str]:
    return re.split(r"(?<=[.?!]) ", " ".join(words.split()))


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def write_rows(file: Path, video: str, rows: Iterable[dict]) -> None:
    lines = (json.dumps({"id": f"{file.stem}_{number}", "video": video} | row) for number, row in enumerate(rows))
    file.write_text("".join(f"{line}\n" for line in lines))


def said_at(words: str, cues: pysubs2.SSAFile) -> list[float]:
    """The span of the one cue that holds these words."""
    found = [cue for cue in cues if words in cue.text]
    if len(found) != 1:
        raise ValueError(f"{words!r} is in {len(found)} sentences of the script, and must be in one.")
    return [found[0].start / 1000, found[0].end / 1000]


def _questions(questions: list[list[str]]) -> Iterable[dict]:
    """Each place holds the right option equally often, so a liking for one letter gains nothing."""
    places = random.Random(0).sample(range(len(questions)), len(questions))
    for place, (kind, question, right, *options) in zip(places, questions, strict=True):
        options.insert(place % (len(options) + 1), right)
        yield {"type": kind, "question": question, "options": options, "answer": right}


def _queries(queries: list[list[str]], cues: pysubs2.SSAFile) -> Iterable[dict]:
    return ({"query": query, "spans": [said_at(words, cues)] if words else []} for query, words in queries)


def _kept(work: Path, suffix: str, *recipe: object) -> Path:
    return work / f"{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}{suffix}"


@cache
def _piper(voice: str):
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    locale, name, quality = voice.split("-")
    stem = f"{locale[:2]}/{locale}/{name}/{quality}/{voice}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (stem, f"{stem}.json")))


def _spoken(sentence: str, voice: str, work: Path) -> np.ndarray:
    file = _kept(work, ".pcm", sentence, voice)
    if not file.exists():
        file.write_bytes(b"".join(chunk.audio_int16_bytes for chunk in _piper(voice).synthesize(sentence)))
    return np.fromfile(file, np.int16)


def _write_sound(sounds: list[tuple[float, np.ndarray]], seconds: float, target: Path) -> None:
    track = np.zeros(round(seconds * RATE), np.int16)
    for start, sound in sounds:
        track[round(start * RATE) :][: len(sound)] = sound
    with wave.open(str(target), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(track.tobytes())


def _shots(clips: list[Path], frames: int, work: Path) -> list[Path]:
    """An activity's clips in turn, in equal shots that last `frames` together."""
    edges = np.linspace(0, frames, -(-frames // (CLIP_SECONDS * FPS)) + 1).round().astype(int)
    shots = []
    for clip, length in zip(itertools.cycle(clips), np.diff(edges).tolist()):
        shot = _kept(work, ".mp4", clip.name, length)
        if not shot.exists():
            held = f"{FIT},tpad=stop=-1:stop_mode=clone"
            ffmpeg("-ss", 1, "-i", clip, "-an", "-vf", held, "-frames:v", length, "-g", 4 * FPS, *ENCODE, shot)
        shots.append(shot)
    return shots
