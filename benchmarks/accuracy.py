"""Accuracy on a question file with the default models, its cost against the plain call, and what each part adds.

python -m benchmarks.accuracy QUESTIONS... [--parts QUERIES]
"""

import argparse
import functools
import itertools
import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from benchmarks.fresh import in_fresh_process, peak_megabytes, resident_megabytes
from benchmarks.questions import plain_seconds, warm_reasoner
from benchmarks.ratio import Ratio
from ltr_agent import Reasoner
from ltr_agent.evaluation import evaluate, read_rows
from ltr_agent.evaluation.runner import PROGRESS
from ltr_agent.models.caller import Caller
from ltr_agent.models.request import Reply, Request
from ltr_agent.progress import Progress, listening
from ltr_agent.steps import planning, scoring
from ltr_agent.steps.scoring import Scores
from ltr_agent.video.footage import Footage

MEMORY_EVERY = 20  # Questions.


@contextmanager
def without_index() -> Iterator[None]:
    """The model judges every piece, and CLIP has no say. Cuts and motion still make the pieces."""

    def level(footage: Footage, phrases: list[str]) -> np.ndarray:
        return np.zeros((len(phrases), len(footage.timeline.times)))

    with mock.patch.object(Footage, "matches", level), mock.patch.object(Scores, "batch", 96):
        yield


@contextmanager
def without_confirmation() -> Iterator[None]:
    """Locating goes by the index alone, with the same threshold."""

    def look(judge: Scores, pieces: list) -> None:
        judge.said.update(dict.fromkeys(pieces, 0.0))

    def odds(judge: Scores) -> dict:
        return {piece: scoring.SHOT_INDEX * judge.prior(piece) + scoring.SHOT_BIAS for piece in judge.said}

    with mock.patch.multiple(Scores, look=look, odds=odds):
        yield


def without_check(reasoner: Reasoner) -> AbstractContextManager:
    return mock.patch.dict(vars(reasoner.settings), check=False)


def remember(caller: Caller) -> None:
    """The same request gets the same reply, so the runs without a part need not pay for it again."""
    replies, ask = {}, caller.ask

    def recalled(requests: list[Request]) -> list[Reply]:
        keys = [(repr(replace(each, frames=())), *(hash(f.image.tobytes()) for f in each.frames)) for each in requests]
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in replies}
        replies.update(zip(new, ask(list(new.values())), strict=True))
        return [replies[key] for key in keys]

    caller.ask = recalled


def cost(reasoner: Reasoner, files: list[Path], out: Path | None) -> None:
    plain = in_fresh_process(plain_seconds, Path(next(read_rows(files[0])).video))
    answered = itertools.count(1)

    def tell_memory(progress: Progress) -> None:
        if progress.label == PROGRESS and (count := next(answered)) % MEMORY_EVERY == 0:
            print(f"After {count}: resident {resident_megabytes():.0f} MB, peak {peak_megabytes():.0f} MB", flush=True)

    for file in files:
        began = time.perf_counter()
        with listening(tell_memory):
            summary = evaluate(reasoner, file, out=out if file == files[0] else None).summary
        seconds = (time.perf_counter() - began) / summary["count"]
        print(Ratio("A question, indexing included", seconds, plain, "s", "at most 0.5"))
        print(f"Accuracy {summary['accuracy']:.2f}, peak memory {peak_megabytes():.0f} MB", flush=True)


def parts(reasoner: Reasoner, questions: Path, queries: Path, only: list[str] | None) -> None:
    remember(reasoner.model)
    remember(reasoner.planner)
    for label, removed, strategies in (
        ("everything", nullcontext, ["direct", "tree"]),
        ("no confirmation", without_confirmation, ["tree"]),
        ("no check", functools.partial(without_check, reasoner), ["tree"]),
        ("no exemplars", functools.partial(mock.patch.object, planning, "RETRIEVED", 0), ["tree"]),
        ("no index", without_index, ["tree"]),
    ):
        if only and label.removeprefix("no ") not in ("everything", *only):
            continue
        with removed():
            for summary in (evaluate(reasoner, questions, strategies).summary, evaluate(reasoner, queries).summary):
                print(label, json.dumps({name: summary[name] for name in ("setups", "differences")}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path, nargs="+", help="answered in turn, in one process")
    parser.add_argument("--parts", type=Path, metavar="QUERIES", help="a locate file on the same videos")
    parser.add_argument("--without", action="append", metavar="PART", help="with --parts, try only these")
    parser.add_argument("--out", type=Path, help="a new file for the first file's results")
    arguments = parser.parse_args()
    with TemporaryDirectory() as work, warm_reasoner(Path(work)) as reasoner:
        if arguments.parts:
            parts(reasoner, arguments.questions[0], arguments.parts, arguments.without)
        else:
            cost(reasoner, arguments.questions, arguments.out)


if __name__ == "__main__":
    main()
