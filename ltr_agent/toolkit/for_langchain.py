"""The tools for LangChain and LangGraph."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from typing import Any

from langchain_core.callbacks import dispatch_custom_event
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_stream_writer
from pydantic import PrivateAttr

from ltr_agent.errors import LtrError
from ltr_agent.progress import Progress, listening
from ltr_agent.reasoner import cancellable
from ltr_agent.toolkit.desk import Desk, Origin
from ltr_agent.toolkit.requests import Request

Arguments = dict[str, Any] | str


class VideoTool(BaseTool):
    """The content is a short answer, and the artifact all of it. A failure is a message with the status "error"."""

    _desk: Desk = PrivateAttr()
    _request: type[Request] = PrivateAttr()

    def __init__(self, desk: Desk, request: type[Request]) -> None:
        super().__init__(
            name=request.tool,
            description=request.description(),
            args_schema=request,
            response_format="content_and_artifact",
            handle_tool_error=True,
        )
        self._desk, self._request = desk, request

    def _to_args_and_kwargs(
        self, tool_input: Arguments, tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        # InjectedToolCallId would refuse a plain `invoke`, which has no id.
        return (), {"arguments": tool_input, "call_id": tool_call_id}

    def _run(self, arguments: Arguments, call_id: str | None, config: RunnableConfig) -> tuple[str, dict[str, Any]]:
        thread = config.get("configurable", {}).get("thread_id")
        origin = Origin(None if thread is None else str(thread), call_id)
        try:
            with listening(_forwarder(call_id)):
                reply = self._desk.answer(self._request.parse(arguments), origin)
        except LtrError as error:
            raise ToolException(f"Error: {error}") from None
        return reply.text, reply.artifact

    async def _arun(
        self, arguments: Arguments, call_id: str | None, config: RunnableConfig
    ) -> tuple[str, dict[str, Any]]:
        return await cancellable(partial(self._run, arguments, call_id, config))


def _forwarder(call_id: str | None) -> Callable[[Progress], None]:
    """Sends progress to the parent's "custom" stream and its callbacks, from whichever inner thread reports it."""
    parent = copy_context()

    def send(progress: dict[str, Any]) -> None:
        dispatch_custom_event("ltr_progress", progress)
        with suppress(KeyError):  # The tool is not inside a graph.
            get_stream_writer()({"ltr_progress": progress})

    return lambda progress: parent.copy().run(send, progress._asdict() | {"tool_call_id": call_id})
