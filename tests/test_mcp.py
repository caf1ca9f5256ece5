"""`ltr mcp` in its own process, called by the official client."""

import asyncio
import base64
import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from ltr_agent import InputError, mcp_server
from ltr_agent.cli import serve
from ltr_agent.toolkit.access import Access
from ltr_agent.toolkit.desk import Desk
from tests import world
from tests.file_host import FileHost, page
from tests.stand_ins import QUESTION
from tests.test_describe import SUBTITLES, recording

PROJECT = Path(__file__).parents[1]
ASK = {"video": "clip.mp4", "question": QUESTION}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("user")
    (home / "Videos").mkdir()
    world.paint(home / "Videos" / "clip.mp4")
    world.paint(home / "private.mp4", [("purple", 1)])
    return home


def command(home, *more):
    """The client configuration in tools/, with fake models."""
    entry = json.loads((PROJECT / "tools" / "mcp_config.json").read_text())["mcpServers"]["video"]
    assert entry["command"] == "ltr"
    environment = {"HOME": str(home), "LTR_HOME": str(home / "ltr"), "HOLD": str(home / "hold")}
    arguments = ["-m", "tests.stand_ins", *entry["args"], "--wait", "0.3", *more]
    return StdioServerParameters(command=sys.executable, args=arguments, env=environment, cwd=PROJECT)


@pytest.fixture(scope="module")
def http(home):
    """The server's URL and token."""
    start = command(home, "--http", "--port", "0")
    environment = start.env | {"PATH": os.environ["PATH"]}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([start.command, *start.args], env=environment, cwd=start.cwd, **pipes) as server:
        try:
            said = server.stderr.readline() + server.stderr.readline()
            token_file = Path(said.split("the token in ")[1].strip())
            assert token_file.stat().st_mode & 0o077 == 0
            yield re.search(r"http://127\.0\.0\.1:\d+/mcp", said)[0], token_file.read_text()
        finally:
            server.terminate()
        assert token_file.read_text() not in said + server.stderr.read()


@asynccontextmanager
async def over_http(url, token, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60) as http_client,
        Client(streamable_http_client(url, http_client=http_client), **options) as client,
    ):
        yield client


async def collected(client, result, **options):
    async with asyncio.timeout(60):
        while not result.is_error and result.structured_content["status"] == "running":
            result = await client.call_tool("get_video_run", {"run_id": result.structured_content["id"]}, **options)
    return result


def in_process(home, see=world.see, wait=30, hosts=()):
    desk = Desk(world.reasoner(see), Access([home / "Videos"], hosts), owner="test")
    return Client(mcp_server.create_server(desk, wait))


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "legacy"), ("http", "legacy"), ("http", "auto")])
def test_the_official_client_calls_every_tool_and_collects_a_slow_run(home, request, transport, mode):
    progress, faults = [], []

    async def heard(done, total, message):
        progress.append(message)

    async def received(message):
        if isinstance(message, Exception):  # How the client reports a line that is not protocol.
            faults.append(message)

    async def use(connection):
        async with connection as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["ask_video", "locate_in_video", "get_video_run", "describe_video"]
            assert all(tool.output_schema and tool.annotations.read_only_hint for tool in tools)

            (home / "hold").touch()
            slow = await client.call_tool("ask_video", ASK, progress_callback=heard)
            run_id = slow.structured_content["id"]
            still = await client.call_tool("get_video_run", {"run_id": run_id}, progress_callback=heard)
            assert slow.structured_content["status"] == still.structured_content["status"] == "running"
            assert run_id in slow.content[0].text
            (home / "hold").unlink()
            answer = await collected(client, still, progress_callback=heard)
            assert (answer.structured_content["id"], answer.structured_content["answer"]) == (run_id, "yellow")
            assert [node["kind"] for node in answer.structured_content["nodes"]] == ["reason", "locate", "look"]

            located = await client.call_tool("locate_in_video", {"video": "clip.mp4", "query": "white"})
            located = await collected(client, located)
            (span,) = located.structured_content["spans"]
            assert (span["start"], span["end"]) == pytest.approx((16, 20), abs=0.6)
            for result, colour in ((answer, "yellow"), (located, "white")):
                images = [base64.b64decode(block.data) for block in result.content if block.type == "image"]
                assert colour in [world.colour_of(Image.open(io.BytesIO(image))) for image in images]
                assert len(images) <= 4

            told = await client.call_tool("describe_video", {"video": "clip.mp4", "start": "16"})
            told = await collected(client, told)
            assert told.content[0].text.startswith('Caption: "white"')
            assert [chapter["start"] for chapter in told.structured_content["chapters"]] == [16]

            refused = await collected(client, await client.call_tool("ask_video", ASK | {"video": "../private.mp4"}))
            assert refused.is_error and "that this tool may read" in refused.content[0].text

    options = {"mode": mode, "message_handler": received}
    if transport == "stdio":
        asyncio.run(use(Client(command(home), **options)))
    else:
        asyncio.run(use(over_http(*request.getfixturevalue("http"), **options)))
    assert any("on node 0" in message for message in progress) and not faults


def test_an_audio_file_gives_quotes_and_no_pictures(home):
    recording(home / "Videos" / "memo.wav", 8)
    (home / "Videos" / "memo.srt").write_text(SUBTITLES)

    async def use():
        async with in_process(home, see=lambda prompt: "1") as client:
            return await client.call_tool("locate_in_video", {"video": "memo.wav", "query": "the budget"})

    found = asyncio.run(use())
    assert [block.type for block in found.content] == ["text"]
    assert 'Said at 0:05-0:07: "The budget is approved."' in found.content[0].text
    assert found.structured_content["quotes"][0]["text"] == "The budget is approved."


def test_http_needs_the_token_and_a_loopback_host_and_origin(http):
    url, token = http
    client_info = {"name": "test", "version": "1"}
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client_info}
    body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": opening}

    def status(**headers):
        return httpx.post(
            url, json=body, headers={"Accept": "application/json, text/event-stream"} | headers
        ).status_code

    bearer = f"Bearer {token}"
    assert status(authorization=bearer) == 200
    assert status() == status(authorization=bearer[:-1]) == 401
    assert status(authorization=bearer, host="other.test") == 421
    assert status(authorization=bearer, origin="http://other.test") == 403


def test_a_short_token_and_a_taken_port_are_named(home, monkeypatch):
    monkeypatch.setenv("LTR_MCP_TOKEN", "short")
    with pytest.raises(InputError, match="at least 16"):
        serve.mcp([home], http=True, port=0)
    monkeypatch.delenv("LTR_MCP_TOKEN")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        serve.mcp([home], http=True, port=taken.getsockname()[1])


def test_a_cancelled_call_stops_its_run_and_another_server_resumes_it(home):
    looking, cancelled, steps = threading.Event(), threading.Event(), set()
    store = world.reasoner().store

    def see(prompt):
        steps.add(prompt.step)
        looking.set()
        cancelled.wait(20)
        return world.see(prompt)

    async def cancel():
        async with in_process(home, see) as client:
            task = asyncio.create_task(client.call_tool("ask_video", ASK))
            await asyncio.to_thread(looking.wait, 20)
            task.cancel()
            await asyncio.wait([task])
            await client.list_tools()
            cancelled.set()
            with store.working_on(store.recent()[0].id) as left:  # Once the worker has let go.
                return left

    async def resume(run_id):
        async with in_process(home) as client:
            return await client.call_tool("get_video_run", {"run_id": run_id})

    run = asyncio.run(cancel())
    assert run.status == "paused" and steps == {"locate_segment"}
    assert asyncio.run(resume(run.id)).structured_content["answer"] == "yellow"


def test_a_slow_downloads_failure_is_collected_and_runs_in_progress_are_limited(home, monkeypatch):
    monkeypatch.setattr(mcp_server, "MAX_RUNNING", 1)
    released = threading.Event()

    async def use(host):
        url = host.serve("/a.mp4", lambda request: released.wait(20) and page(status=404)(request))
        async with in_process(home, wait=0.05, hosts=[host.address]) as client:
            slow = await client.call_tool("ask_video", ASK | {"video": url})
            assert "which is the limit" in (await client.call_tool("ask_video", ASK)).content[0].text
            released.set()
            assert "404 Not Found" in (await collected(client, slow)).content[0].text
            assert "There is no tool" in (await client.call_tool("delete_video", {})).content[0].text

    with FileHost() as host:
        asyncio.run(use(host))
