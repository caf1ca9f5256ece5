"""Whether parents are right when their sub-questions are, with the tree and with each node asked alone.

python -m benchmarks.consistency LOCATE OUT [--write-only]

LOCATE holds every activity's spans in each spliced video, and the right answers follow from those. The trees go to
OUT/trees.jsonl, which `ltr eval` also takes. Results are kept beside them, so running again resumes.
"""

import argparse
import itertools
import json
import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.compare import markdown
from ltr_agent import Reasoner
from ltr_agent.evaluation import evaluate, read_rows
from ltr_agent.evaluation.tabulation import tables

Spans = dict[str, list[list[float]]]


def write_trees(locate: Path, file: Path) -> None:
    rng, rows = random.Random(0), []
    for number, (video, queries) in enumerate(itertools.groupby(read_rows(locate), lambda row: row.video)):
        spans = {row.query: [[span.start, span.end] for span in row.spans] for row in queries}
        rows += [{"video": video} | tree for tree in _trees(spans, rng, holds=number % 2 == 0)]
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _trees(spans: Spans, rng: random.Random, holds: bool) -> Iterator[dict]:
    """Six parents on the same few activities, so that their frames are read once. `holds` balances the answers."""
    once = sorted((name for name in spans if len(spans[name]) == 1), key=spans.get)
    anchor, follower = rng.choice([(a, b) for a, b in itertools.pairwise(once) if spans[a][0][1] == spans[b][0][0]])
    others = rng.sample([name for name in once if name not in (anchor, follower)], 3)
    early, middle, late = sorted(others, key=spans.get)
    absent = rng.choice([name for name in spans if not spans[name]])

    def choice(question: str, right: str, *wrong: str) -> dict:
        return {"question": question, "options": rng.sample([right, *wrong], len(wrong) + 1), "answer": right}

    def verdict(question: str, true: bool) -> dict:
        return {"question": question, "options": ["yes", "no"], "answer": "yes" if true else "no"}

    def located(*names: str) -> list[dict]:
        return [{"query": name, "spans": spans[name]} for name in names]

    def shown(*names: str) -> list[dict]:
        return [verdict(f"Does the video show {name}?", bool(spans[name])) for name in names]

    for one, other in ((early, middle), (late, anchor) if spans[late] > spans[anchor] else (anchor, late)):
        parent = verdict(f"Do we see {one} before we see {other}?", spans[one] < spans[other])
        yield parent | {"type": "precedes", "rule": "precedes", "children": located(one, other)}

    parent = choice("Which of these is shown first?", early, middle, late)
    yield parent | {"type": "first", "rule": "first", "children": located(*parent["options"])}

    after = {"scope": {"relation": "after", "anchors": [{"sibling": 1}]}}
    following = choice(f"What is shown right after {anchor}?", follower, *others) | after
    parent = verdict(f"Does the video cut from {anchor} straight to {follower if holds else middle}?", holds)
    yield parent | {"type": "follows", "children": [*located(anchor), following]}

    pair = rng.sample([early, absent if holds else late], 2)
    parent = verdict(f"Does the video show both {pair[0]} and {pair[1]}?", not holds)
    yield parent | {"type": "both", "children": shown(*pair)}

    pair = [middle, absent] if holds else [absent, middle]
    parent = {"question": "Which of these does the video show?", "options": pair, "answer": middle}
    yield parent | {"type": "either", "children": shown(*pair)}


def report(reasoner: Reasoner, out: Path) -> str:
    summary = evaluate(reasoner, out / "trees.jsonl", ["direct", "tree"], out=out / "trees.results.jsonl").summary
    return "\n\n".join(map(markdown, tables(summary)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("locate", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--write-only", action="store_true", help="write the trees, and load no model")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    write_trees(given.locate, given.out / "trees.jsonl")
    if not given.write_only:
        print(report(Reasoner(), given.out))


if __name__ == "__main__":
    main()
