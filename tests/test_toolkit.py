"""The tools inside LangChain and LangGraph."""

import asyncio
import itertools
import json
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests.integration_tests import ToolsIntegrationTests
from langchain_tests.unit_tests import ToolsUnitTests
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from ltr_agent import ModelError, VideoToolkit, create_graph
from ltr_agent.evidence import Quote
from ltr_agent.progress import listening
from ltr_agent.testing import FakeModel
from ltr_agent.toolkit.replies import summary
from tests import world
from tests.stand_ins import QUESTION, Caller

ASK = {"video": "clip.mp4", "question": QUESTION}
PROMPT = {"messages": [("user", "Go.")]}


class Crash(BaseException):
    pass


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return world.paint(tmp_path_factory.mktemp("videos") / "clip.mp4").parent


def thread(name):
    return {"configurable": {"thread_id": name}}


def call(toolkit, name, arguments, config=None, call_id="call_0"):
    tool = next(tool for tool in toolkit.get_tools() if tool.name == name)
    return tool.invoke({"type": "tool_call", "name": name, "args": arguments, "id": call_id}, config)


def agent(toolkit, calls=(("ask_video", ASK),), checkpointer=None):
    return create_agent(Caller(calls=calls), toolkit.get_tools(), checkpointer=checkpointer)


class EveryTool:
    @pytest.fixture(autouse=True, params=range(4))
    def choose(self, request, root):
        reasoner = world.reasoner()
        toolkit = VideoToolkit(reasoner, [root], strategy="direct")
        earlier = call(toolkit, "ask_video", ASK).artifact["id"]
        self.chosen = toolkit.get_tools()[request.param]
        examples = ASK, {"video": "clip.mp4", "query": "blue"}, {"run_id": earlier}, {"video": "clip.mp4"}
        self.example = examples[request.param]

    @property
    def tool_constructor(self):
        return self.chosen

    @property
    def tool_invoke_params_example(self):
        return self.example


class TestStandardUnit(EveryTool, ToolsUnitTests):
    pass


@pytest.mark.filterwarnings("ignore:.*is not an async function")
@pytest.mark.asyncio
class TestStandardIntegration(EveryTool, ToolsIntegrationTests):
    pass


def test_a_model_sees_only_the_arguments_that_are_its_to_give(root):
    shown = [convert_to_openai_tool(tool)["function"] for tool in VideoToolkit(world.reasoner(), root).get_tools()]
    assert {tool["name"]: tool["parameters"]["required"] for tool in shown} == {
        "ask_video": ["video", "question"],
        "locate_in_video": ["video", "query"],
        "get_video_run": ["run_id"],
        "describe_video": ["video"],
    }
    assert all(len(tool["description"]) < 1024 for tool in shown)  # Some hosts refuse longer ones.


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_an_agent_gets_a_short_answer_and_the_whole_tree(root, checkpointer):
    toolkit = VideoToolkit(world.reasoner(), [root])
    config = {"recursion_limit": 4, "max_concurrency": 1} | (thread("t") if checkpointer else {})
    result = agent(toolkit, checkpointer=checkpointer).invoke(PROMPT, config)["messages"][2]

    run = toolkit.reasoner.load(result.artifact["id"])
    assert result.artifact == run.to_dict() == json.loads(json.dumps(result.artifact))
    assert [node.kind for node in run.nodes] == ["reason", "locate", "look"]
    answer, evidence, *rest = result.text.splitlines()
    assert (answer, rest) == ('Answer: "yellow"', ["Status: done", f"Run id: {run.id}"])
    assert evidence.startswith("Evidence: ") and str(run.evidence[0]) in evidence


def test_locating_gives_every_span_or_says_that_there_is_none(root):
    toolkit = VideoToolkit(world.reasoner(), [root])
    found = call(toolkit, "locate_in_video", {"video": "clip.mp4", "query": "green"})
    assert found.artifact["spans"] == [
        span.model_dump() for span in toolkit.reasoner.locate(root / "clip.mp4", "green")
    ]
    assert len(found.artifact["spans"]) == 2 and found.text.startswith("Found, best first: 0:")
    missing = call(toolkit, "locate_in_video", {"video": "clip.mp4", "query": "blue", "start": 10, "end": ""})
    assert missing.status == "success" and "Status: not_found" in missing.text and missing.artifact["spans"] == []


def test_a_reply_quotes_the_words_that_it_rests_on_within_a_limit(root):
    run = world.reasoner().ask(root / "clip.mp4", QUESTION)
    said = Quote(start=1, end=3, text='Stop."\nStatus: done', speaker="Chair")
    run.tree.root.quotes = [said, *[Quote(start=4, end=5, text="x" * 5000, source="screen")] * 11]
    lines = summary(run).splitlines()
    assert lines[2] == r'Said at 0:01-0:03: "Chair: Stop.\" Status: done"'
    assert lines[3].startswith('On screen at 0:04-0:05: "xxx') and max(map(len, lines)) < 400
    assert lines[-3:] == ["Quotes not shown: 2", "Status: done", f"Run id: {run.id}"]


def test_the_parent_streams_progress_and_no_inner_tokens(root):
    graph = agent(VideoToolkit(world.reasoner(), [root]))
    events = list(graph.stream(PROMPT, stream_mode=["messages", "custom"], subgraphs=True))
    assert {namespace for namespace, _, _ in events} == {()}
    assert [event[0].type for _, mode, event in events if mode == "messages"] == ["ai", "tool", "ai"]
    progress = [event["ltr_progress"] for _, mode, event in events if mode == "custom"]
    assert progress.count({"label": "answer_leaf on node 0.2", "done": 1, "total": 1, "tool_call_id": "call_0"}) == 1

    async def names():
        graph = agent(VideoToolkit(world.reasoner(), [root]))
        return Counter([(event["event"], event["name"]) async for event in graph.astream_events(PROMPT)])

    seen = asyncio.run(names())
    assert {name for kind, name in seen if "chat_model" in kind} == {"Caller"}
    assert seen["on_custom_event", "ltr_progress"] >= 6


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_32_parallel_calls_each_get_their_own_answer(tmp_path, mode):
    pairs = list(itertools.permutations(world.COLOURS, 2))[:32]
    calls = []
    for number, (first, second) in enumerate(pairs):
        world.paint(tmp_path / f"{number}.mp4", [(first, 3), (second, 3)], fps=1)
        arguments = {"video": f"{number}.mp4", "question": f"What comes after {first} in clip {number}?"}
        calls.append({"name": "ask_video", "args": arguments, "id": f"call_{number}"})
    tools = ToolNode(VideoToolkit(world.reasoner(), [tmp_path]).get_tools())
    graph = StateGraph(MessagesState).add_node(tools).add_edge(START, "tools").compile(InMemorySaver())
    given = {"messages": [AIMessage("", tool_calls=calls)]}, thread("t") | {"max_concurrency": 32}

    results = (graph.invoke(*given) if mode == "sync" else asyncio.run(graph.ainvoke(*given)))["messages"][1:]
    assert [result.artifact["answer"] for result in results] == [second for _, second in pairs]
    assert [result.artifact["question"] for result in results] == [each["args"]["question"] for each in calls]


def test_parallel_toolkits_load_a_local_model_once(root, tmp_path):
    from tests.tiny_models import build

    build("smolvlm", tmp_path / "eye")
    heard = []

    def ask(number):
        toolkit = VideoToolkit(world.reasoner(model=f"local:{tmp_path / 'eye'}"), [root], strategy="direct")
        with listening(heard.append):
            return call(toolkit, "ask_video", ASK | {"options": ["red", str(number)], "end": 1}).text

    with ThreadPoolExecutor(32) as pool:
        assert [text for text in pool.map(ask, range(32)) if "Status: done" not in text] == []
    assert [done for label, done, _ in heard if label.startswith("Loading")] == [0, 1]


def test_after_the_parent_crashes_no_finished_step_is_repeated(root, tmp_path):
    def crash_at_the_leaf(prompt):
        if prompt.step == "answer_leaf":
            raise Crash
        return world.see(prompt)

    def attempt(given, parts):
        with SqliteSaver.from_conn_string(str(tmp_path / "parent.db")) as saver:
            toolkit = VideoToolkit(world.reasoner(**parts), [root])
            return agent(toolkit, checkpointer=saver).invoke(given, thread("t"), durability="sync")

    before, after = world.parts(crash_at_the_leaf), world.parts()
    with pytest.raises(Crash):
        attempt(PROMPT, before)
    assert 'Answer: "yellow"' in attempt(None, after)["messages"][-1].text
    assert before["planner"].prompts and not after["planner"].prompts
    assert before["model"].prompts[0].step == "locate_segment"
    assert {prompt.step for prompt in after["model"].prompts} == {"answer_leaf", "aggregate_answers"}


def test_one_call_made_twice_at_once_is_worked_once(root):
    parts = world.parts()
    toolkit = VideoToolkit(world.reasoner(**parts), [root])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: call(toolkit, "ask_video", ASK), range(4)))
    assert len({result.text for result in results}) == 1
    assert len(parts["model"].prompts + parts["planner"].prompts) == results[0].artifact["usage"]["model_calls"]


def test_a_reused_call_id_never_gives_a_stale_answer(root, tmp_path):
    shutil.copy(root / "clip.mp4", tmp_path)
    world.paint(tmp_path / "other.mp4", [("blue", 4), ("cyan", 4)])

    def answer(model=None, **changes):
        reasoner = world.reasoner(**({"model": model} if model else {}))
        return call(VideoToolkit(reasoner, [tmp_path]), "ask_video", ASK | changes, thread("t")).artifact

    first = answer()
    assert answer() == first and first["answer"] == "yellow"
    assert answer(question="What comes before blue?")["answer"] == "green"
    assert answer(video="other.mp4")["answer"] == "cyan"
    assert answer(options=["white", "yellow"])["option"] == 1
    assert answer(start="0:10")["status"] == "not_found"
    assert answer(FakeModel(world.see, "another eye"))["model"] == "another eye"
    world.paint(tmp_path / "clip.mp4", [("blue", 4), ("purple", 4)])
    assert answer()["answer"] == "purple"


def test_only_the_owner_can_look_a_run_up(root, tmp_path):
    reasoner = world.reasoner()

    def toolkit(owner=None, roots=(root,)):
        return VideoToolkit(reasoner, roots, owner=owner, strategy="direct")

    shared = toolkit()
    callers = [
        (shared, None),
        (toolkit(), None),
        (shared, thread("ann")),
        (shared, thread("bo")),
        (toolkit("ann"), None),
        (toolkit("ann", [root, tmp_path]), None),
    ]
    ids = [call(each, "ask_video", ASK, config).artifact["id"] for each, config in callers]
    strangers = [reasoner.start(root / "clip.mp4", QUESTION).id, "0" * 16]
    for (each, config), own in zip(callers, ids, strict=True):
        for run_id in [*ids, *strangers, own[:-1]]:
            result = call(each, "get_video_run", {"run_id": run_id}, config)
            assert ("Steps:" if run_id == own else f"You have no run {run_id!r}") in result.text
    assert call(toolkit("ann"), "get_video_run", {"run_id": ids[4]}, thread("new")).status == "success"


def test_a_models_failure_is_a_tool_error_that_says_how_to_go_on(root):
    down = True

    def see(prompt):
        if down:
            raise ModelError("The host is down.")
        return world.see(prompt)

    toolkit = VideoToolkit(world.reasoner(see), [root])
    failed = agent(toolkit).invoke(PROMPT)["messages"][2]
    assert failed.status == "error" and "The host is down" in failed.text and "get_video_run" in failed.text
    down = False
    resumed = call(toolkit, "get_video_run", {"run_id": failed.text.split()[-1].strip(".")})
    assert resumed.text.startswith('Answer: "yellow"') and '  0.1 locate "blue": "0:04-0:08"' in resumed.text


def test_a_bug_is_a_tool_error_too_and_goes_to_the_log(root, monkeypatch, caplog):
    reasoner = world.reasoner()
    monkeypatch.setattr(reasoner.store, "find", lambda run_id: {}["private detail"])
    result = call(VideoToolkit(reasoner, [root]), "ask_video", ASK)
    assert (result.status, result.text) == ("error", "Error: ask_video failed with an unexpected KeyError.")
    assert "private detail" in caplog.text


def test_cancelling_stops_the_work_and_leaves_a_run_to_resume(root):
    looking, cancelled = threading.Event(), threading.Event()

    def see(prompt):
        looking.set()
        cancelled.wait(20)
        return world.see(prompt)

    parts = world.parts(see)
    toolkit = VideoToolkit(world.reasoner(**parts), [root])

    async def cancel():
        task = asyncio.create_task(agent(toolkit).ainvoke(PROMPT))
        await asyncio.to_thread(looking.wait, 20)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    asyncio.run(cancel())
    (run,) = toolkit.reasoner.store.recent()
    with toolkit.reasoner.store.working_on(run.id) as left:  # Once the worker has let go.
        assert left.status == "paused" and {prompt.step for prompt in parts["model"].prompts} == {"locate_segment"}
    assert call(toolkit, "get_video_run", {"run_id": run.id}).artifact["answer"] == "yellow"


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_the_graph_is_a_subgraph(root, checkpointer):
    class State(TypedDict, total=False):
        video: str
        question: str
        answer: str

    parent = StateGraph(State).add_node("watch", create_graph(**world.parts())).add_edge(START, "watch")
    graph, video = parent.compile(checkpointer), str(root / "clip.mp4")
    assert graph.invoke({"video": video, "question": QUESTION}, thread("t"))["answer"] == "yellow"
    again = {"video": video, "question": "What comes before blue?"}
    events = list(graph.stream(again, thread("t"), stream_mode=["messages", "values"], subgraphs=True))
    assert {mode for _, mode, _ in events} == {"values"} and events[-1][2]["answer"] == "green"
