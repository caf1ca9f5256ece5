"""Each command in a process of its own, with the default models, on a video and on one ten times as long."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.footage import long_video
from benchmarks.questions import QUESTIONS
from benchmarks.ratio import Ratio
from ltr_agent.times import clock

SHORT = 30
CUE_SECONDS = 5


def measure(footage: list[Path], work: Path) -> list[Ratio]:
    """Cold is with no index. Warm is the same command again."""
    with tempfile.TemporaryDirectory(dir=work) as home:
        small, large = (long_video(footage, seconds, work) for seconds in (SHORT, 10 * SHORT))
        _ltr(home, "ask", small, "What is said?", "--subtitles", _subtitles(Path(home), SHORT))  # Fits the exemplars.
        few, many = dict(_times(home, small, SHORT)), dict(_times(home, large, 10 * SHORT))
    return [Ratio(f"ltr {name}, ten times the video", many[name], few[name], "s", "under 10") for name in few]


def _times(home: str, video: Path, seconds: int) -> Iterator[tuple[str, float]]:
    subtitles, exported = _subtitles(Path(home), seconds), Path(home, f"{seconds}.json")
    for command in (["index"], ["locate", "a red car"], ["describe"], ["ask", QUESTIONS[0]]):
        _ltr(home, "cache", "--clear")
        for state in ("cold", "warm"):
            taken, printed = _ltr(home, command[0], video, *command[1:], "--json")
            yield f"{command[0]}, {state}", taken
    run = json.loads(printed)["id"]
    yield "ask about speech", _ltr(home, "ask", video, "What does she say about stop 3?", "--subtitles", subtitles)[0]
    for command in (
        ["frames", video, "--out", home],
        ["transcript", video, "--subtitles", subtitles],
        ["runs"],
        ["show", run],
        ["edit", run, "0.1", "--span", "2-4"],
        ["fork", run],
        ["resume", run],
        ["compare", run, run],
        ["export", run, "--out", exported],
        ["delete", run],
        ["import", exported],
        ["cache"],
    ):
        yield str(command[0]), _ltr(home, *command)[0]


def _subtitles(folder: Path, seconds: int) -> Path:
    cues = (
        f"{clock(start):0>5}.000 --> {clock(start + 4):0>5}.000\nStop {number} has {number + 7} seats."
        for number, start in enumerate(range(0, seconds, CUE_SECONDS))
    )
    path = folder / f"{seconds}.vtt"
    path.write_text("\n\n".join(["WEBVTT", *cues]))
    return path


def _ltr(home: str, *arguments: object) -> tuple[float, bytes]:
    command, began = [sys.executable, "-m", "ltr_agent", *map(str, arguments)], time.perf_counter()
    printed = subprocess.run(command, env=os.environ | {"LTR_HOME": home}, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - began, printed
