"""The toolkit as an MCP server, over stdio or loopback HTTP."""

import asyncio
import base64
import secrets
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout, suppress
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp.types as types
import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import BaseModel, Field

from ltr_agent.description import Chapter
from ltr_agent.errors import InputError, LtrError
from ltr_agent.evidence import Quote
from ltr_agent.folders import APP
from ltr_agent.progress import Progress, listening
from ltr_agent.reasoner import cancellable
from ltr_agent.run import Run
from ltr_agent.spans import Span
from ltr_agent.times import clock
from ltr_agent.toolkit.desk import Desk, Origin
from ltr_agent.toolkit.requests import REQUESTS, Lookup, Request
from ltr_agent.usage import Usage
from ltr_agent.video.core import spread
from ltr_agent.viewer.pictures import jpegs, video_of

MAX_RUNNING = 64
EVIDENCE_FRAMES = 4
FRAME_SIDE = 512

Context = ServerRequestContext[Any]


class Step(BaseModel):
    id: str
    parent: str | None
    kind: str
    question: str
    answer: str | None
    evidence: list[Span]


class Result(BaseModel):
    """A run or a description. Times are seconds from the first frame."""

    id: str
    status: str = Field(description="done, not_found, unanswered or capped; or running, to be collected later.")
    answer: str | None = None
    option: int | None = Field(None, description="The index of the chosen option.")
    confidence: float | None = None
    evidence: list[Span] = []
    spans: list[Span] = Field([], description="What locate_in_video found, best first.")
    quotes: list[Quote] = Field([], description="The words, said or on screen, that the answer rests on.")
    caption: str | None = Field(None, description="From describe_video, as are chapters and next_event.")
    chapters: list[Chapter] = []
    next_event: str | None = None
    notice: str | None = None
    nodes: list[Step] = []
    usage: Usage = Usage()


class Job:
    """A request's work, which goes on after the call that began it has returned."""

    def __init__(self, desk: Desk, request: Request, run_id: str) -> None:
        self._run_id, self._latest = run_id, "starting"
        self._watchers: set[asyncio.Queue[Progress | None]] = set()
        self.task = asyncio.create_task(self._work(desk, request))
        self.task.add_done_callback(lambda _: self._tell(None))

    async def result(self, context: Context, seconds: float) -> types.CallToolResult:
        """Pass on progress until the work ends. After `seconds`, say how to collect it instead."""
        events: asyncio.Queue[Progress | None] = asyncio.Queue()
        self._watchers.add(events)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    sent = 0  # The protocol wants a number that only rises, and a run's size is not known ahead.
                    while not (self.task.done() and events.empty()) and (progress := await events.get()):
                        sent += 1
                        await context.session.report_progress(sent, None, _described(progress))
        finally:
            self._watchers.discard(events)
        if self.task.done():
            return self.task.result()
        later = f"Still working ({self._latest}). Call {Lookup.tool} with this run id to collect the answer."
        return types.CallToolResult(
            content=[types.TextContent(text=f"{later}\nStatus: running\nRun id: {self._run_id}")],
            structured_content=Result(id=self._run_id, status="running", notice=later).model_dump(),
        )

    async def _work(self, desk: Desk, request: Request) -> types.CallToolResult:
        loop = asyncio.get_running_loop()

        def heard(progress: Progress) -> None:
            loop.call_soon_threadsafe(self._tell, progress)

        def answer() -> types.CallToolResult:
            with listening(heard):
                text, artifact, run = desk.answer(request, Origin(run_id=self._run_id))
            result = {"id": self._run_id} | artifact
            return types.CallToolResult(
                content=[types.TextContent(text=text), *(_evidence(desk, run) if run else ())],
                structured_content=Result.model_validate(result).model_dump(),
            )

        try:
            return await cancellable(answer)
        except LtrError as error:
            return _failure(error)

    def _tell(self, progress: Progress | None) -> None:
        self._latest = _described(progress) if progress else self._latest
        for events in self._watchers:
            events.put_nowait(progress)


def create_server(desk: Desk, wait: float) -> Server[Any]:
    """A call that takes over `wait` seconds returns its run id, and the work goes on. Clients wait 60."""
    requests = {request.tool: request for request in REQUESTS}
    jobs: dict[str, Job] = {}

    def begin(request: Request, run_id: str) -> Job:
        ended = [name for name, job in jobs.items() if job.task.done()]
        if len(jobs) - len(ended) >= MAX_RUNNING:
            raise InputError(f"{MAX_RUNNING} runs are in progress, which is the limit. Collect one first.")
        for name in ended[:-MAX_RUNNING]:  # Never collected. Those that reached a run are in the store.
            del jobs[name]
        jobs[run_id] = Job(desk, request, run_id)
        return jobs[run_id]

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in requests:
                raise InputError(f"There is no tool {params.name[:40]!r}. Choose from: {', '.join(requests)}.")
            request = requests[params.name].parse(params.arguments or {})
            run_id = request.run_id.strip() if isinstance(request, Lookup) else secrets.token_hex(8)
            job = jobs.get(run_id) or begin(request, run_id)
        except InputError as error:
            return _failure(error)
        try:
            return await job.result(context, wait)
        except asyncio.CancelledError:
            if not isinstance(request, Lookup):  # Nobody has been told this run's id.
                job.task.cancel()
            raise
        finally:
            if job.task.done():
                jobs.pop(run_id, None)

    async def list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=bool(desk.access.hosts))
        tool = partial(types.Tool, output_schema=Result.model_json_schema(), annotations=hints)
        return types.ListToolsResult(
            tools=[tool(name=r.tool, description=r.description(), input_schema=r.parameters()) for r in REQUESTS]
        )

    @asynccontextmanager
    async def lifespan(server: Server[Any]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for job in jobs.values():
                job.task.cancel()

    return Server(
        APP,
        version=version(APP),
        instructions=f"Describes videos and audio files, answers questions and finds moments. It reads {desk.access}.",
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_stdio(server: Server[Any]) -> None:
    """Until the client closes stdin."""
    # The SDK points descriptor 1 at stderr while it serves, but what `print` had buffered would come out after.
    async with stdio_server() as (reader, writer):
        with redirect_stdout(sys.stderr):
            await server.run(reader, writer, server.create_initialization_options())


async def serve_http(server: Server[Any], listener: socket.socket, token: str) -> None:
    """At /mcp on a loopback socket, until interrupted. The SDK refuses a Host or Origin that is not loopback."""
    host, port = listener.getsockname()
    auth = AuthSettings.model_validate({"issuer_url": f"http://{host}:{port}", "resource_server_url": None})
    app = server.streamable_http_app(host=host, auth=auth, token_verifier=_OneToken(token))
    config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2)
    await uvicorn.Server(config).serve([listener])


class _OneToken:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        right = secrets.compare_digest(token.encode(), self._token)
        return AccessToken(token=token, client_id=APP, scopes=[]) if right else None


def _evidence(desk: Desk, run: Run) -> list[types.ContentBlock]:
    """A few of the frames that the answer rests on, each after its time. None if the video has gone or changed."""
    times = spread(sorted(run.tree.root.frames or [span.middle for span in run.evidence]), EVIDENCE_FRAMES)
    blocks: list[types.ContentBlock] = []
    with suppress(InputError):
        desk.access.stored_path(run.tree.video)
        video = video_of(run.tree)
        if not video.has_picture:
            return []
        for time, jpeg in zip(times, jpegs(video, times, FRAME_SIDE), strict=True):
            picture = types.ImageContent(data=base64.b64encode(jpeg).decode(), mime_type="image/jpeg")
            blocks += [types.TextContent(text=f"Frame at {clock(time)}:"), picture]
    return blocks


def _described(progress: Progress) -> str:
    return f"{progress.label}: {progress.done / progress.total if progress.total else 1:.0%}"


def _failure(error: LtrError) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=f"Error: {error}")], is_error=True)
