"""Speech and text on screen: make videos from scripts, then score the default models on them.

python -m benchmarks.narrated make OUT --clips FOLDER
python -m benchmarks.narrated score OUT [--only NAME]...

Making needs the ffmpeg command and piper-tts. `--clips` holds one folder of clips for each activity in the script.
"""

import argparse
import json
import time
import tomllib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks import meeting, narration
from ltr_agent import Reasoner, Span
from ltr_agent.evaluation import evaluate, read_rows
from ltr_agent.evaluation.tabulation import estimate

HERE = Path(__file__).parent
NEAR = 2.0
# An action item is often settled over a few turns, but a finding that spans minutes has not been placed.
ACTION_SLACK, LONGEST_FINDING = 10.0, 90.0
ACTION_ITEMS = "List all the action items from this meeting."


def accuracy(reasoner: Reasoner, out: Path, folder: str, strategy: str) -> Iterator[str]:
    found = evaluate(reasoner, out / folder / "questions.jsonl", strategy)
    summary = found.summary
    yield f"accuracy {estimate(summary['accuracy'], summary['intervals']['accuracy'])}, n {summary['count']}"
    yield ", ".join(f"{kind} {own['accuracy']:.2f}" for kind, own in summary["by_type"].items())
    yield f"{summary['per_question']['seconds']:.1f} s a question"
    for _, result, _ in found.marks[0]:
        if not result.correct:
            yield f"wrong: {result.id}, run {result.run} {result.error or ''}"


def located(reasoner: Reasoner, out: Path, folder: str) -> Iterator[str]:
    near, rejected = [], []
    for row in read_rows(out / folder / "locate.jsonl"):
        spans = reasoner.locate(row.video, row.query)
        if not row.spans:
            rejected.append(not spans)
        elif not spans:
            near.append(False)
            yield f"{row.id}: not found"
        else:
            errors = spans[0].start - row.spans[0].start, spans[0].end - row.spans[0].end
            near.append(max(map(abs, errors)) <= NEAR)
            yield f"{row.id}: start {errors[0]:+.1f} s, end {errors[1]:+.1f} s"
    yield f"both ends within {NEAR:g} s: {sum(near)} of {len(near)}"
    yield f"never said, and not found: {sum(rejected)} of {len(rejected)}"


def action_items(reasoner: Reasoner, out: Path) -> Iterator[str]:
    actions = json.loads((out / meeting.TRUTH).read_text())["actions"]
    run = reasoner.ask(out / meeting.VIDEO, ACTION_ITEMS)
    findings = run.tree.root.evidence
    hits = [[gives(finding, **action) for action in actions] for finding in findings]
    yield f"found {sum(map(any, zip(*hits, strict=True)))} of {len(actions)}, run {run.id}"
    yield f"false {sum(not any(row) for row in hits)} of {len(findings)} findings"


def dialog(reasoner: Reasoner, out: Path) -> Iterator[str]:
    truth = json.loads((out / meeting.TRUTH).read_text())["dialog"]
    spans = reasoner.locate(out / meeting.VIDEO, truth["query"])
    start, end = truth["span"]
    found = bool(spans) and max(abs(spans[0].start - start), abs(spans[0].end - end)) <= NEAR
    yield f"found: {found}, at {', '.join(map(str, spans[:3]))}"
    run = reasoner.ask(out / meeting.VIDEO, truth["question"])
    yield f"read: {truth['answer'] in (run.answer or '')}, {run.answer!r}, run {run.id}"


def gives(finding: Span, span: Sequence[float], words: Sequence[str]) -> bool:
    placed = finding.start - ACTION_SLACK <= span[1] and span[0] <= finding.end + ACTION_SLACK
    brief = finding.end - finding.start <= LONGEST_FINDING
    return placed and brief and any(word in finding.note.lower() for word in words)


SCORES = {
    "subtitles-tree": partial(accuracy, folder=narration.SUBTITLED, strategy="tree"),
    "subtitles-direct": partial(accuracy, folder=narration.SUBTITLED, strategy="direct"),
    "subtitles-locate": partial(located, folder=narration.SUBTITLED),
    "whisper-tree": partial(accuracy, folder=narration.BARE, strategy="tree"),
    "whisper-direct": partial(accuracy, folder=narration.BARE, strategy="direct"),
    "whisper-locate": partial(located, folder=narration.BARE),
    "actions": action_items,
    "dialog": dialog,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    make, score = commands.add_parser("make"), commands.add_parser("score")
    for command in (make, score):
        command.add_argument("out", type=Path)
    make.add_argument("--clips", type=Path, required=True)
    make.add_argument("--script", type=Path, default=HERE / "narrated_script.toml")
    make.add_argument("--meeting", type=Path, default=HERE / "narrated_meeting.toml")
    make.add_argument("--voice", default="en_US-john-medium", help="one of rhasspy/piper-voices, of medium quality")
    score.add_argument("--only", action="append", choices=SCORES)
    given = parser.parse_args()
    if given.command == "make":
        narration.make(tomllib.loads(given.script.read_text("utf-8")), given.clips, given.voice, given.out)
        meeting.make(tomllib.loads(given.meeting.read_text("utf-8")), given.out)
        return
    reasoner = Reasoner()
    for name in given.only or SCORES:
        began = time.perf_counter()
        for line in SCORES[name](reasoner, given.out):
            print(f"{name}: {line}", flush=True)
        print(f"{name}: took {time.perf_counter() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main()
