"""The LangGraph wiring: one flat graph, in which recursion is edges.

START -> begin -> schedule -> each task that is due -> schedule ... -> finish -> END
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from langchain_core.embeddings import Embeddings
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langgraph.channels import EphemeralValue
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer, Send
from pydantic import ValidationError
from pydantic_core import to_jsonable_python
from typing_extensions import TypedDict

from ltr_agent.edits import Edit, edited
from ltr_agent.errors import InputError
from ltr_agent.growth import Outcome, apply
from ltr_agent.models.caller import Model
from ltr_agent.models.ledger import BudgetSpent, Ledger, recording
from ltr_agent.progress import listening, report
from ltr_agent.seed import budget, check_video, seed
from ltr_agent.settings import Settings
from ltr_agent.steps import Steps, create_steps
from ltr_agent.tree import PLANNING, ROOT, Task, Tree, due
from ltr_agent.video.clip import FrameEncoder
from ltr_agent.video.download import local_path
from ltr_agent.video.screen import Ocr
from ltr_agent.video.speech import Transcriber

Json = dict[str, Any]
Admit = Callable[[str], Path]


def _grown(tree: Json, update: Json) -> Json:
    """An update is a whole tree, or one step's outcome."""
    if "nodes" in update:
        return update
    growing = Tree.model_validate(tree)
    apply(growing, Outcome.model_validate(update))
    return _plain(growing)


class Input(TypedDict, total=False):
    """A question; or an `edit` of the thread's tree; or a `tree` to go on with.

    The fields last for one step, so that a thread's next question inherits nothing from this one.
    """

    video: Annotated[str, EphemeralValue]
    question: Annotated[str, EphemeralValue]
    options: Annotated[list[str] | None, EphemeralValue]
    start: Annotated[float | str | None, EphemeralValue]
    end: Annotated[float | str | None, EphemeralValue]
    strategy: Annotated[str | None, EphemeralValue]
    subtitles: Annotated[str | None, EphemeralValue]
    edit: Annotated[Json | None, EphemeralValue]
    tree: Annotated[Json, _grown]


class Output(TypedDict, total=False):
    answer: str | None
    option: int | None
    status: str
    tree: Annotated[Json, _grown]


class State(Input, Output, total=False):
    """Plain JSON: never pixels, models or keys."""


Graph = CompiledStateGraph[State, None, Input, Output]


def create_graph(
    model: Model | None = None,
    planner: Model | None = None,
    checkpointer: Checkpointer = None,
    *,
    embeddings: Embeddings | None = None,
    encoder: FrameEncoder | None = None,
    describer: Model | None = None,
    transcriber: Transcriber | None = None,
    ocr: Ocr | None = None,
    steps: Sequence[BaseTool] = (),
    admit: Admit = local_path,
    **settings: Any,
) -> Graph:
    """A compiled graph. Invoke it with `video` and `question`; it gives `answer`, `option`, `status` and `tree`.

    `admit` turns the input's video into the file to read. For untrusted input, pass `Access(roots, hosts).path`.
    """
    tools = create_steps(
        model,
        planner,
        settings=Settings(**settings),
        embeddings=embeddings,
        encoder=encoder,
        describer=describer,
        transcriber=transcriber,
        ocr=ocr,
        steps=steps,
    )
    return wire(tools, checkpointer, admit)


def wire(steps: Steps, checkpointer: Checkpointer, admit: Admit | None = None) -> Graph:
    graph = StateGraph(State, input_schema=Input, output_schema=Output)
    graph.add_node("begin", partial(_begin, steps, admit))
    graph.add_node("schedule", lambda state: {})  # Does nothing: it is the place to pause between steps.
    graph.add_node("finish", _finish)
    for name, tool in steps.items():
        graph.add_node(name, partial(_work, tool))
        graph.add_edge(name, "schedule")
    graph.add_edge(START, "begin")
    graph.add_edge("begin", "schedule")
    graph.add_conditional_edges("schedule", _route, [*steps, "finish"])
    graph.add_edge("finish", END)
    # A parent graph's own limit would otherwise apply. The budgets are what ends a run.
    limits: RunnableConfig = {"recursion_limit": 10_000, "max_concurrency": steps.kit.settings.concurrency}
    return graph.compile(checkpointer, name="ltr_agent").with_config(limits)


def _begin(steps: Steps, admit: Admit | None, state: State) -> Output:
    """Without `admit`, the input is a run's own checked tree."""
    settings, edit = steps.kit.settings, state.get("edit")
    video, question = state.get("video"), state.get("question")
    if state.get("tree") and (edit or (video is None and question is None)):
        try:
            tree = Tree.model_validate(state["tree"])
            tree = edited(tree, Edit.model_validate(edit)) if edit else tree
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"The edit or tree is faulty at {problem['loc']}: {problem['msg']}.") from None
        if admit:
            tree.video, tree.budget = str(admit(tree.video)), budget(settings)
            tree.subtitles = tree.subtitles and str(admit(tree.subtitles))
            check_video(tree, settings.decoder)
    elif isinstance(video, str | Path) and question is not None:
        window = state.get("start") or None, None if state.get("end") == "" else state.get("end")
        path, subtitles = (admit(str(name)) if admit and name else name for name in (video, state.get("subtitles")))
        strategy = state.get("strategy") or "tree"
        tree = seed(settings, path or "", question, state.get("options"), *window, strategy, subtitles=subtitles)
    else:
        raise InputError("The graph's input needs both a video and a question.")
    steps.sign(tree)
    return {"tree": _plain(tree), "answer": None, "option": None, "status": "pending"}


def _route(state: State) -> list[Send] | str:
    tree = Tree.model_validate(state["tree"])
    tasks = due(tree)
    shares = (_share(tree, task, rank, len(tasks)) for rank, task in enumerate(tasks))
    sends = [Send(task.step, {"task": task.model_dump(), **share}) for task, share in zip(tasks, shares, strict=True)]
    return sends or "finish"


def _share(tree: Tree, task: Task, rank: int, count: int) -> dict[str, int]:
    """A task's part of what is left. One call is kept back, so that a capped run still gives its best answer."""
    calls, tokens = tree.budget.max_calls - tree.usage.model_calls, tree.budget.max_tokens - tree.usage.tokens
    if task.node == ROOT and task.step not in PLANNING:
        return {"max_calls": calls if tokens > 0 else min(calls, 1), "max_tokens": max(tokens, 1)}
    return {"max_calls": (calls - 1 + rank) // count, "max_tokens": tokens // count}


def _work(tool: BaseTool, state: Json) -> Output:
    task = Task.model_validate(state["task"])
    outcome = Outcome(node=task.node, step=task.step, stamp=task.stamp, window=task.window)
    ledger = Ledger(task.step, state["max_calls"], state["max_tokens"])
    write = get_stream_writer()
    with recording(ledger), listening(lambda progress: write({"ltr_progress": progress._asdict()})):
        label = f"{task.step} on node {task.node}"
        report(label, 0, 1)
        try:
            outcome.result = to_jsonable_python(task.verdict or tool.invoke(task.arguments))
        except BudgetSpent as spent:
            ledger.capped = spent.limit
        report(label, 1, 1)
    outcome.calls, outcome.capped = ledger.calls, ledger.capped
    return {"tree": outcome.model_dump(mode="json")}


def _finish(state: State) -> Output:
    tree = Tree.model_validate(state["tree"])
    return {"answer": tree.root.answer, "option": tree.root.option, "status": tree.status}


def _plain(tree: Tree) -> Json:
    return tree.model_dump(mode="json")
