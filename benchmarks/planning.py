"""How often the planner's plan is the right one, and how long it takes.

python -m benchmarks.planning [--planner M] [--every N] [--no-exemplars] [--held-out] [--words]

With --words the questions are about speech and screen text, and the senses are scored too.
"""

import argparse
import re
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

from ltr_agent.evidence import Sense
from ltr_agent.exemplars import ExemplarBank
from ltr_agent.exemplars.senses import SENSES, read_labelled
from ltr_agent.notation import write_numbered
from ltr_agent.plan import Plan, Rule
from ltr_agent.steps import Steps, create_steps

# Words about the footage, which have no place in a description of what to find.
_FRAMING = re.compile(r"(?im)^find.*\b(scene|part|clip|segment|footage|bit|stretch|moment|video|we see|seen|shown)\b")
_MARK = re.compile(r"\[(?:(\d):)?(.*?)\]")


class Case(NamedTuple):
    """`words` has one word for each find, in order."""

    kind: str
    question: str
    options: list[str]
    words: list[str]

    def accepts(self, plan: str) -> bool:
        finds = [rf"find: .*{word[:3]}.*\n" for word in self.words]
        found = "".join(finds) or r"find: each option\n"
        if self.kind == "simple":
            pattern = "simple"
        elif self.kind == "reasoned":
            pattern = r"(.*\n)*(look|reason).*\n(.*\n)*(look|reason).*"
        elif self.kind == "scan":
            pattern = "scan: .*"
        elif self.kind == "nested":
            pattern = rf"{finds[0]}{finds[1].replace(':', ' after #1:')}(look after #2: .*|answer: count)"
        elif self.kind == "between":
            pattern = rf"({found}|{finds[1]}{finds[0]})look between #1 and #2: .*"
        elif self.kind == "order":
            pattern = r"(find: .*\n){3}answer: order"
        elif self.kind in get_args(Rule):
            pattern = f"{found}answer: {self.kind}"
        else:
            pattern = f"{found}look {self.kind} #1: .*" if finds else f"look {self.kind}: .*"
        return bool(re.fullmatch(pattern, plan, re.IGNORECASE)) and not _FRAMING.search(plan)


def cases(held_out: bool = False, words: bool = False) -> list[Case]:
    if words:
        return list(_read("planning_words.txt"))[held_out::2]
    return list(_read("planning_held_out.txt" if held_out else "planning_questions.txt"))


def _read(file: str) -> Iterator[Case]:
    kind = ""
    for line in Path(__file__).with_name(file).read_text("utf-8").splitlines():
        if line.startswith("= "):
            kind = line[2:]
        elif not line.startswith("#"):
            question, _, options = line.partition(" | ")
            words = [word for _, word in sorted(_MARK.findall(question), key=lambda mark: mark[0])]
            yield Case(kind, _MARK.sub(r"\2", question), options.split("; ") if options else [], words)


def planned(steps: Steps, question: str, options: list[str], retrieve: bool = True) -> str:
    asked: dict[str, Any] = {"question": question, "options": options}
    asked["exemplars"] = steps["retrieve_exemplars"].invoke(asked) if retrieve else []
    if steps["check_if_perceptual"].invoke(asked):
        return write_numbered(Plan())
    return write_numbered(Plan.model_validate(steps["split_question"].invoke(asked)), options)


def score_senses(bank: ExemplarBank, held_out: bool) -> None:
    labelled = list(read_labelled(Path(__file__).with_name("planning_senses.txt")).items())[held_out::2]
    labelled += [(case.question, "seen") for case in cases(held_out)]
    pairs = Counter((right, bank.sense(text)) for text, right in labelled)
    for right in SENSES:
        print(f"{right} taken for:", ", ".join(f"{given} {pairs[right, given]}" for given in get_args(Sense)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planner")
    parser.add_argument("--every", type=int, default=1, help="take every N-th question")
    parser.add_argument("--no-exemplars", action="store_true")
    parser.add_argument("--held-out", action="store_true", help="use the held-out questions, and hide the misses")
    parser.add_argument("--words", action="store_true")
    arguments = parser.parse_args()
    steps = create_steps(planner=arguments.planner)
    if arguments.words:
        score_senses(steps.kit.exemplars, arguments.held_out)
    planned(steps, "Is this warm?", [])
    marks, seconds = defaultdict(list), []
    for case in cases(arguments.held_out, arguments.words)[:: arguments.every]:
        began = time.perf_counter()
        plan = planned(steps, case.question, case.options, not arguments.no_exemplars)
        seconds.append(time.perf_counter() - began)
        marks[case.kind].append(case.accepts(plan))
        if not (case.accepts(plan) or arguments.held_out):
            print(f"wrong ({case.kind}): {case.question} -> {plan!r}", flush=True)
    print(", ".join(f"{kind} {sum(right)}/{len(right)}" for kind, right in marks.items()))
    total = sum(map(sum, marks.values()))
    print(f"{total}/{len(seconds)} right, median {statistics.median(seconds):.2f} s a question")


if __name__ == "__main__":
    main()
