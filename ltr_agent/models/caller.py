"""The one way any chat model is called: within the step's budget, and on the record."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

from langchain_core.language_models import BaseChatModel

from ltr_agent.errors import InputError
from ltr_agent.models.backend import Backend, Outcome, derives_from
from ltr_agent.models.hosted import Hosted
from ltr_agent.models.in_process import InProcess
from ltr_agent.models.ledger import Ledger, current_ledger
from ltr_agent.models.messages import readable
from ltr_agent.models.request import Reply, Request
from ltr_agent.models.source import Server, from_object, from_spec, split_spec
from ltr_agent.settings import DEFAULT_MODEL, DEFAULT_PLANNER, Settings
from ltr_agent.usage import Call

if TYPE_CHECKING:
    from ltr_agent.models.local import ChatLocal

Model: TypeAlias = BaseChatModel | str


class Caller:
    """A model in one role. Get a pair from `connect`. Safe to share between threads.

    `name` differs when the model does. `spec` rebuilds the model under the same settings, and is None for
    a model object. `scores` is true if a reply's probabilities are the model's own. `frame_side` is the
    longest side of frame worth sending.
    """

    def __init__(self, backend: Backend, spec: str | None, presumed_to_see: bool, sees: bool | None = None) -> None:
        self.name, self.scores, self.frame_side = backend.name, backend.scores, backend.frame_side
        self.spec = spec
        self._backend, self._presumed_to_see, self._sees = backend, presumed_to_see, sees

    @property
    def sees(self) -> bool:
        """Whether it takes frames: as the settings say, else as the model says, else as its role suggests."""
        known = self._backend.sees if self._sees is None else self._sees
        return self._presumed_to_see if known is None else known

    @property
    def reads_numbers(self) -> bool:
        """Whether it can name a range of numbered frames."""
        return self._backend.reads_numbers

    def load(self) -> None:
        """Load the weights or set up the client now, and not in the first call."""
        self._backend.load()

    def ask_one(self, request: Request) -> Reply:
        return self.ask([request])[0]

    def ask(self, requests: Sequence[Request]) -> list[Reply]:
        """A reply to each request, in order. An unusable one is asked for again, once, within the budget."""
        if not requests:
            return []
        ledger = current_ledger()
        ledger.allow(len(requests))
        if any(request.frames for request in requests) and not self.sees:
            raise InputError(
                f"{self.name} reads text only, so it cannot look at frames. "
                'Use strategy="text" (--strategy text), or name a vision model and make this one the planner.'
            )
        self.load()
        outcomes = self._send(requests, ledger)
        replies = [outcome.reply for outcome in outcomes]
        again = {outcome.position: outcome.again for outcome in outcomes if outcome.again}
        if again and ledger.affords(len(again)):
            for position, outcome in zip(again, self._send(list(again.values()), ledger), strict=True):
                replies[position] = outcome.reply
        return replies

    def _send(self, requests: Sequence[Request], ledger: Ledger) -> list[Outcome]:
        outcomes: list[Outcome] = []
        began = time.monotonic()
        try:
            for outcome in self._backend.send(requests):
                outcomes.append(outcome)
        finally:
            seconds = time.monotonic() - began
            outcomes.sort(key=lambda outcome: outcome.position)
            for outcome in outcomes:
                request = requests[outcome.position]
                call = Call(
                    step=ledger.step,
                    model=self.name,
                    prompt=readable(request),
                    reply=outcome.message.text
                    + (f" [log probability {outcome.reply.log_probability:.1f}]" if request.scored else ""),
                    frames=[frame.time for frame in request.frames],
                    probabilities=outcome.reply.probabilities,
                    usage=outcome.usage(len(request.frames), seconds / len(outcomes)),
                )
                ledger.calls.append(call)
        return outcomes


def connect(model: Model | None, planner: Model | None, settings: Settings) -> tuple[Caller, Caller]:
    """The seeing and the planning model: as named here, else in the settings, else the defaults.

    A model named without a planner does both jobs. Nothing is loaded or contacted yet.
    """
    model = settings.model if model is None else model
    planner = settings.planner if planner is None else planner
    if model is None and planner is None and (settings.base_url or settings.planner_base_url):
        raise InputError("A base URL is set but no model is named. Name the one it serves, as openai:NAME.")
    if planner is None:
        planner = DEFAULT_PLANNER if model is None else model
    model = DEFAULT_MODEL if model is None else model

    server = Server(settings.base_url, "LTR_API_KEY") if settings.base_url else None
    planner_server = None
    if settings.planner_base_url:
        planner_server = Server(settings.planner_base_url, "LTR_PLANNER_API_KEY")
    elif not _is_hosted_spec(model) or _provider(planner) == _provider(model):
        # Otherwise a planner meant for the user's own server would send their questions to the provider.
        planner_server = server

    same = planner is model or (isinstance(model, str) and planner == model)
    seeing = _backend(model, server, settings)
    shared = same and (planner_server == server or not _is_hosted_spec(model))
    planning = seeing if shared else _backend(planner, planner_server, settings)
    return (
        Caller(seeing, _spec(model), presumed_to_see=True),
        Caller(planning, _spec(planner), presumed_to_see=same, sees=settings.planner_sees),
    )


def connect_describer(describer: Model | None, model: Caller, settings: Settings) -> Caller:
    """The model that looks when frames must stay here. A base URL is the answering model's, so it never applies."""
    chosen = (settings.describer or DEFAULT_MODEL) if describer is None else describer
    if model.scores and chosen == model.spec:
        return model
    return Caller(_backend(chosen, None, settings), _spec(chosen), presumed_to_see=True)


def _backend(model: Model, server: Server | None, settings: Settings) -> Backend:
    if isinstance(model, str):
        provider, name = split_spec(model)
        if provider == "local":
            return InProcess(name)
        return Hosted(from_spec(model, server, settings.timeout), settings)
    if not isinstance(model, BaseChatModel):
        raise InputError(f"A model is a LangChain chat model or 'provider:name', not a {type(model).__name__}.")
    if derives_from(model, "ltr_agent.models.local"):
        return InProcess(cast("ChatLocal", model))
    return Hosted(from_object(model), settings)


def _spec(model: Model) -> str | None:
    return model if isinstance(model, str) else None


def _provider(model: Model) -> str | None:
    return split_spec(model)[0] if isinstance(model, str) else None


def _is_hosted_spec(model: Model) -> bool:
    return _provider(model) not in (None, "local")
