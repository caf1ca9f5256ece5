"""How near chapter edges lie to the splices of spliced videos.

python -m benchmarks.chapters LOCATE_FILE [--scenes]

LOCATE_FILE is JSON Lines with `video` and `spans`. Its spans must cover each video, so that their ends are the splices.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from ltr_agent import Reasoner
from ltr_agent.description import MAX_CHAPTERS
from ltr_agent.video.scenes import stretches

TOLERANCE = 1.0


def splices(file: Path) -> dict[Path, list[float]]:
    ends = defaultdict(set)
    for row in map(json.loads, file.read_text("utf-8").splitlines()):
        ends[file.parent / row["video"]].update(time for span in row["spans"] for time in span)
    return {video: sorted(times)[1:-1] for video, times in ends.items()}


def edges(reasoner: Reasoner, video: Path, scenes: bool) -> list[float]:
    if not scenes:
        return [chapter.start for chapter in reasoner.describe(video).chapters[1:]]
    footage = reasoner.steps.kit.footage(str(video), None, None)
    return [scene.start for scene in stretches(footage.timeline, footage.pieces, MAX_CHAPTERS)[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--scenes", action="store_true", help="index only: the edges before equal titles are joined")
    arguments = parser.parse_args()
    reasoner, totals = Reasoner(), np.zeros(4, int)
    for video, true in splices(arguments.file).items():
        found = edges(reasoner, video, arguments.scenes)
        near = np.abs(np.subtract.outer(true, found)) <= TOLERANCE
        counts = near.any(axis=1).sum(), len(true), near.any(axis=0).sum(), len(found)
        print("{}: {} of {} splices found; {} of {} edges are splices".format(video.name, *counts), flush=True)
        totals += counts
    hit, wanted, right, given = totals
    print(f"recall {hit / wanted:.1%} ({hit} of {wanted}), precision {right / max(given, 1):.1%} ({right} of {given})")


if __name__ == "__main__":
    main()
