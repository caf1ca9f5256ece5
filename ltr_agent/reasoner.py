"""What users call."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool
from pydantic import BaseModel

from ltr_agent.description import Description, describe_video
from ltr_agent.errors import InputError, ModelError
from ltr_agent.models.caller import Model
from ltr_agent.models.ledger import Ledger, recording
from ltr_agent.progress import Progress, listening
from ltr_agent.run import Run
from ltr_agent.seed import checked_text, seed
from ltr_agent.settings import Settings
from ltr_agent.spans import Span
from ltr_agent.steps import create_steps
from ltr_agent.steps.styles import Examples, read_examples
from ltr_agent.store import Store
from ltr_agent.store.record import ModelName, Record
from ltr_agent.tree import Answer, Tree
from ltr_agent.video.clip import FrameEncoder
from ltr_agent.video.screen import Ocr
from ltr_agent.video.speech import Transcriber

if TYPE_CHECKING:
    from ltr_agent.graph import Graph

Time = float | str | None
File = str | Path | None
T = TypeVar("T")


class Reasoner:
    """Answers questions about videos. Safe to share between threads; models load on first use.

    `model` sees and `planner` plans: each is a LangChain chat model, "provider:name" or "local:hub-id-or-folder".
    `steps` replace the tools of the same name. Other keywords are the settings of docs/settings.md.
    """

    def __init__(
        self,
        model: Model | None = None,
        planner: Model | None = None,
        *,
        embeddings: Embeddings | None = None,
        encoder: FrameEncoder | None = None,
        describer: Model | None = None,
        transcriber: Transcriber | None = None,
        ocr: Ocr | None = None,
        steps: Sequence[BaseTool] = (),
        **settings: Any,
    ) -> None:
        self.settings = Settings(**settings)
        self._parts: dict[str, Any] = {"embeddings": embeddings, "encoder": encoder, "steps": steps}
        self._parts |= {"describer": describer, "transcriber": transcriber, "ocr": ocr}
        self.steps = create_steps(model, planner, settings=self.settings, **self._parts)
        self.model, self.planner = self.steps.kit.model, self.steps.kit.planner
        self._models = self.model.spec or model, self.planner.spec or (model if planner is None else planner)
        self.store = Store(self.settings.store)

    @cached_property
    def graph(self) -> "Graph":
        from ltr_agent.graph import wire

        return wire(self.steps, self.store.checkpointer)

    def ask(
        self,
        video: str | Path,
        question: str,
        options: Sequence[str] | None = None,
        start: Time = None,
        end: Time = None,
        strategy: str = "tree",
        *,
        schema: type[BaseModel] | None = None,
        subtitles: File = None,
    ) -> Run:
        """Answer a question. Bad input raises InputError; a model's failure gives the status "failed".

        With a `schema`, the video is scanned and `run.items` holds one instance for each finding.
        `subtitles` names a file to use in place of the video's own speech.
        """
        return self.start(video, question, options, start, end, strategy, schema=schema, subtitles=subtitles).finish()

    async def aask(
        self,
        video: str | Path,
        question: str,
        options: Sequence[str] | None = None,
        start: Time = None,
        end: Time = None,
        strategy: str = "tree",
        *,
        schema: type[BaseModel] | None = None,
        subtitles: File = None,
    ) -> Run:
        """`ask`, in a thread. Cancelling stops the work and leaves a run that can be resumed."""
        asked = partial(self.ask, video, question, options, start, end, strategy, schema=schema, subtitles=subtitles)
        return await cancellable(asked)

    def start(
        self,
        video: str | Path,
        question: str,
        options: Sequence[str] | None = None,
        start: Time = None,
        end: Time = None,
        strategy: str = "tree",
        *,
        schema: type[BaseModel] | None = None,
        subtitles: File = None,
        run_id: str | None = None,
        owner: str | None = None,
    ) -> Run:
        """A run paused before its first step. If `run_id` is already stored, that run is returned."""
        item_schema = schema.model_json_schema() if schema else None
        tree = seed(self.settings, video, question, options, start, end, strategy, item_schema, subtitles)
        record = self.store.find(run_id) if run_id else None
        return Run(self, record or self.record(tree, owner=owner, **({"id": run_id} if run_id else {})), schema)

    def locate(
        self,
        video: str | Path,
        query: str,
        start: Time = None,
        end: Time = None,
        *,
        strategy: str = "tree",
        subtitles: File = None,
    ) -> list[Span]:
        """Every span in which `query` is seen, said or written, best first; [] if there is none."""
        found, ledger = self.search(video, query, start, end, strategy=strategy, subtitles=subtitles)
        if ledger.capped:
            raise InputError(f"The search ran out of {ledger.capped}. Raise max_{ledger.capped}, or narrow the window.")
        return sorted(found.evidence, key=lambda span: -span.score)

    def search(
        self,
        video: str | Path,
        query: str,
        start: Time = None,
        end: Time = None,
        *,
        strategy: str = "tree",
        subtitles: File = None,
    ) -> tuple[Answer, Ledger]:
        """`locate`, with what was examined and the calls that it took."""
        tree = seed(self.settings, video, checked_text(query, "query"), None, start, end, strategy, subtitles=subtitles)
        where = {"video": tree.video, "start": tree.window.start, "end": tree.window.end, "subtitles": tree.subtitles}
        asked = {"query": tree.root.question, "strategy": strategy}
        with recording(Ledger("locate_segment", self.settings.max_calls, self.settings.max_tokens)) as ledger:
            found = Answer.model_validate(self.steps["locate_segment"].invoke(where | asked))
        if found.status == "unanswered":
            raise ModelError(found.answer or f"{self.model.name} gave no usable reply.")
        return found, ledger

    def describe(
        self,
        video: str | Path,
        start: Time = None,
        end: Time = None,
        examples: Examples = None,
        *,
        strategy: str = "tree",
        subtitles: File = None,
        transcribe: bool = False,
    ) -> Description:
        """A caption, chapters and the likely next event. With `transcribe`, a video with no subtitles is heard too."""
        shown = read_examples(examples)
        tree = seed(self.settings, video, "What is in it?", None, start, end, strategy, subtitles=subtitles)
        return describe_video(self.steps.kit, tree, shown, transcribe)

    def load(self, run_id: str) -> Run:
        """A stored run. It goes on with the models that it recorded, whatever this reasoner's are."""
        return Run(self, self.store.load(run_id))

    def record(self, tree: Tree, **fields: Any) -> Record:
        """Store `tree` as a new run of this reasoner's models."""
        self.steps.sign(tree)
        model, planner = (ModelName(name=role.name, spec=role.spec) for role in (self.model, self.planner))
        record = Record(tree=tree, model=model, planner=planner, **fields)
        self.store.save(record)
        return record

    def matching(self, record: Record, model: Model | None = None, planner: Model | None = None) -> "Reasoner":
        """A reasoner with the given models and, for the rest, the record's own. It never swaps one silently."""
        roles = ("model", model, record.model), ("planner", planner, record.planner)
        mine = dict(zip((self.planner.name, self.model.name), reversed(self._models), strict=True))
        if model is None and planner is None and (self.model.name, self.planner.name) == record.names:
            return self
        chosen = [mine.get(recorded.name) or recorded.spec if given is None else given for _, given, recorded in roles]
        settings = self.settings.model_dump(exclude={"model", "planner"})
        parts = {name: part for name, part in self._parts.items() if part is not None}
        other = Reasoner(chosen[0], chosen[1], **settings | parts)
        for (role, given, recorded), built in zip(roles, (other.model, other.planner), strict=True):
            if given is None and built.name != recorded.name:
                raise InputError(
                    f"Run {record.id} used {recorded.name} as its {role}, which cannot be rebuilt from here. "
                    f"Load it with Reasoner({role}=that model) and the same settings, or fork it with another {role}."
                )
        other.store = self.store
        return other


class Cancelled(BaseException):
    """Stops a worker thread whose caller has gone. Like KeyboardInterrupt, it passes `except Exception`."""


async def cancellable(work: Callable[[], T]) -> T:
    """Run `work` in a thread, which stops at its next report of progress once the caller is cancelled."""
    gone = threading.Event()

    def stop_if_gone(_: Progress) -> None:
        if gone.is_set():
            raise Cancelled

    # A thread of its own: a few long runs would fill the event loop's pool, which the host app needs too.
    thread = ThreadPoolExecutor(1)
    try:
        with listening(stop_if_gone):
            return await asyncio.wrap_future(thread.submit(copy_context().run, work))
    finally:
        thread.shutdown(wait=False)
        gone.set()
