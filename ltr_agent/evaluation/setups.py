"""A reasoner with a strategy: what answers a row, wherever it runs."""

import hashlib
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import get_args

from PIL import Image

from ltr_agent.errors import InputError, LtrError, ModelError, StoreError
from ltr_agent.evaluation.media import playable
from ltr_agent.evaluation.results import Reply, Result, is_right
from ltr_agent.evaluation.rows import Asked, Row
from ltr_agent.exemplars.files import saved_file
from ltr_agent.growth import mark_presumed
from ltr_agent.models.retries import one_line
from ltr_agent.plan import UNIFORM, Strategy
from ltr_agent.reasoner import Reasoner
from ltr_agent.run import Run
from ltr_agent.seed import checked_text, seed
from ltr_agent.tree import ROOT, Answer, Node, Tree

# Settings that cannot change an answer, or that the models' names already cover.
INCIDENTAL = {
    "concurrency", "timeout", "attempts", "store", "cache_megabytes", "exemplars",
    "model", "planner", "base_url", "planner_base_url",
}  # fmt: skip


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


class Setup:
    """Safe to share between threads."""

    def __init__(self, reasoner: Reasoner, strategy: str = "tree") -> None:
        if strategy not in get_args(Strategy):
            raise InputError(f"There is no strategy {strategy!r}. Choose from: {', '.join(get_args(Strategy))}.")
        self.reasoner, self.strategy = reasoner, strategy
        planner = "" if strategy == "direct" else reasoner.planner.name
        self.names = {"strategy": strategy, "model": reasoner.model.name, "planner": planner}

    @cached_property
    def signature(self) -> str:
        """Differs when the models, prompts, exemplars, settings or this package's version do."""
        steps, settings = self.reasoner.steps, self.reasoner.settings
        exemplars = []
        for file in filter(None, (settings.exemplars, settings.vocabulary, saved_file())):
            with suppress(OSError):
                exemplars.append(file.expanduser().read_bytes())
        used = {"answer_leaf", "locate_segment"} if self.strategy == "direct" else set(steps)
        prompts = {step: signature for step, signature in steps.signatures.items() if step in used}
        senses = steps.kit.index.encoder.name, steps.kit.describer.name, steps.kit.speech.transcriber.name
        parts = prompts, exemplars, senses, settings.model_dump(exclude=INCIDENTAL)
        return digest([self.names, *parts, version("ltr-agent")])

    @property
    def width(self) -> int:
        """Rows to have in flight by default. One in-process model already takes every core."""
        return 1 if self.reasoner.model.scores else self.reasoner.settings.concurrency

    def load(self, kinds: Iterable[str]) -> None:
        """Load what rows of these kinds need, so that no row's time includes it."""
        kit, kinds = self.reasoner.steps.kit, set(kinds)
        kit.model.load()
        kit.eye(self.strategy).model.load()
        if "question" in kinds and self.strategy != "direct":
            kit.planner.load()
            kit.exemplars.nearest("What happens?")
        if "query" in kinds or self.strategy not in UNIFORM:
            kit.index.encoder.texts(["a picture"])
            kit.index.encoder.images([Image.new("RGB", (224, 224))])
        _ = self.reasoner.graph

    def answer(self, row: Row) -> Result:
        """Whatever is wrong with this one row gives a failed result."""
        result, began = Result.of(row), time.monotonic()
        try:
            video = playable(row.video)
            if row.children and self.strategy != "direct":
                run = Run(self.reasoner, self.reasoner.record(self._supplied(row, video))).finish()
                replies = self._replies(run, result, [node for node, _ in row.walk()])
            else:
                replies = {node: self._alone(asked, row, video, result) for node, asked in row.walk()}
            result = result.model_copy(update=dict(replies.pop(ROOT)) | {"children": replies})
        except StoreError:
            raise
        except Exception as error:  # An archive holds files that break decoders in ways of their own.
            result.error = str(error) if isinstance(error, LtrError) else f"{type(error).__name__}: {one_line(error)}"
            result.model_failed = isinstance(error, ModelError)
        result.status = "failed" if result.error else result.status
        result.correct = is_right(row, result)
        result.usage = result.usage.model_copy(update={"seconds": round(time.monotonic() - began, 3)})
        return result

    def _alone(self, asked: Asked, row: Row, video: str, result: Result) -> Reply:
        window, subtitles = (row.start, row.end), row.subtitles or None
        if asked.query:
            found, ledger = self.reasoner.search(
                video, asked.query, *window, strategy=self.strategy, subtitles=subtitles
            )
            result.usage += ledger.usage
            return _reply(found, "capped" if ledger.capped else found.status)
        run = self.reasoner.ask(video, asked.question, asked.options, *window, self.strategy, subtitles=subtitles)
        return self._replies(run, result, [ROOT])[ROOT]

    def _replies(self, run: Run, result: Result, nodes: list[str]) -> dict[str, Reply]:
        """Also enters the run's cost in `result`."""
        result.run, result.usage = result.run or run.id, result.usage + run.usage
        if not run.finished:
            raise ModelError(run.error)
        found = run.tree.nodes
        return {node: _reply(found[node], run.status if node == ROOT else found[node].status) for node in nodes}

    def _supplied(self, row: Row, video: str) -> Tree:
        """The row's own tree, without its gold answers, for the bottom-up stage alone."""
        about = row.text, row.options, row.start, row.end, self.strategy
        tree = seed(self.reasoner.settings, video, *about, subtitles=row.subtitles or None)
        for node, asked in row.walk():
            tree.nodes[node] = Node(
                id=node,
                parent=node.rpartition(".")[0] or None,
                kind="locate" if asked.query else "reason" if asked.children else "look",
                question=checked_text(asked.text, "sub-question"),
                options=asked.options,
                scope=asked.scope,
                rule=asked.rule,
                extended=True,
            )
        for parent in tree.nodes.values():
            mark_presumed(tree, parent)
        return tree


def _reply(answer: Answer, status: str) -> Reply:
    spans = sorted(answer.evidence, key=lambda span: -span.score)
    return Reply(status=status, answer=answer.answer, option=answer.option, confidence=answer.confidence, spans=spans)
