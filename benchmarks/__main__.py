"""Print ratios, each with its baseline from the same run. Run nothing else meanwhile.

python -m benchmarks VIDEO... [--only NAME]... [--work DIR]
"""

import argparse
import importlib
import tempfile
from pathlib import Path

MEASURES = {
    "engine": "engine.measure",
    "questions": "questions.measure",
    "paper": "questions.against_paper",
    "start-up": "questions.start_up",
    "pixels": "pixels.measure",
    "decoding": "decoding.measure",
    "indexing": "indexing.measure",
    "length": "questions.by_length",
    "commands": "commands.measure",
    "interfaces": "interfaces.measure",
    "store": "store.measure",
    "viewer": "viewer.measure",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("footage", nargs="+", type=Path, help="real videos; the first of about 30 s, showing a road")
    parser.add_argument("--only", action="append", choices=MEASURES)
    parser.add_argument("--work", type=Path, help="keeps the long videos that are made from the footage")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.work or Path(temporary)
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.only or MEASURES:
            module, function = MEASURES[name].split(".")
            for ratio in getattr(importlib.import_module(f"benchmarks.{module}"), function)(arguments.footage, work):
                print(ratio, flush=True)


if __name__ == "__main__":
    main()
