"""The one implementation behind every framework's tools: a request comes in, and a reply goes out."""

import hashlib
import json
import logging
import secrets
from typing import Any, NamedTuple

from langchain_core.runnables.config import var_child_runnable_config

from ltr_agent.errors import InputError, LtrError, ModelError
from ltr_agent.reasoner import Reasoner
from ltr_agent.run import Run
from ltr_agent.toolkit.access import Access
from ltr_agent.toolkit.replies import artifact, overview, summary
from ltr_agent.toolkit.requests import Describe, Lookup, Request, VideoRequest, closely

_log = logging.getLogger(__name__)


class Origin(NamedTuple):
    """What the framework, never the model, says about a call. `run_id` names the run if one is started."""

    thread: str | None = None
    call_id: str | None = None
    run_id: str | None = None


class Reply(NamedTuple):
    """`text` is for the calling model and `artifact` for its program. A description is no run."""

    text: str
    artifact: dict[str, Any]
    run: Run | None = None


class Desk:
    """Safe to share between threads. Runs belong to `owner`; without one, to their thread, or else to this desk."""

    def __init__(self, reasoner: Reasoner, access: Access, owner: str | None = None, strategy: str = "tree") -> None:
        self.reasoner, self.access = reasoner, access
        self._owner, self._strategy, self._self = owner, strategy, secrets.token_hex()

    def answer(self, request: Request, origin: Origin) -> Reply:
        """Raises only LtrError, with a message that is fit for the calling model."""
        # A parent graph's callbacks would stream our inner tokens as its own, and its limits would bind our graph.
        parent = var_child_runnable_config.set(None)
        try:
            if isinstance(request, Describe):
                return self._described(request)
            run = self._finished(self._run_id(request, origin), self._owner_of(origin))
            return Reply(summary(run, steps=isinstance(request, Lookup)), artifact(run), run)
        except LtrError:
            raise
        except Exception as error:
            _log.exception("%s failed", request.tool)
            raise LtrError(f"{request.tool} failed with an unexpected {type(error).__name__}.") from error
        finally:
            var_child_runnable_config.reset(parent)

    def _described(self, request: Describe) -> Reply:
        path, (start, end) = self.access.path(request.video), request.window
        strategy = closely(self._strategy)
        told = self.reasoner.describe(path, start, end, strategy=strategy, transcribe=bool(request.transcribe))
        return Reply(overview(told), told.model_dump())

    def _owner_of(self, origin: Origin) -> str:
        """With the roots and hosts, so that a caller given less access cannot read runs made with more."""
        who = ["owner", self._owner] if self._owner else ["thread", origin.thread] if origin.thread else [self._self]
        return _digest(who, sorted(map(str, self.access.roots)), sorted(self.access.hosts))

    def _run_id(self, request: Request, origin: Origin) -> str:
        if isinstance(request, Lookup):
            return request.run_id.strip()
        assert isinstance(request, VideoRequest)
        request.check()
        reasoner, owner, path = self.reasoner, self._owner_of(origin), self.access.path(request.video)
        tree, file = request.tree(reasoner.settings, path, self._strategy), path.stat()
        reasoner.steps.sign(tree)
        # Some providers number their calls from 0 each turn, so the id covers all that bears on the answer.
        inputs = tree.model_dump(mode="json"), file.st_size, file.st_mtime_ns
        run_id = origin.run_id or _digest(owner, origin.thread, origin.call_id or secrets.token_hex(), *inputs)[:16]
        reasoner.record(tree, id=run_id, owner=owner)  # The store keeps a run that already has this id.
        return run_id

    def _finished(self, run_id: str, owner: str) -> Run:
        record = self.reasoner.store.find(run_id)
        if record is None or record.owner != owner:
            raise InputError(f"You have no run {run_id!r}. Give the run id from one of your earlier results.")
        run = Run(self.reasoner, record)
        if not run.finished:
            self.access.stored_path(run.tree.video)
        if not run.finish().finished:
            raise ModelError(f"{run.error} To try again from there, call {Lookup.tool} with the run id {run.id}.")
        return run


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
