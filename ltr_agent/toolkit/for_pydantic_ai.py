"""The tools for Pydantic AI."""

from functools import partial
from typing import Any

from pydantic_ai import RunContext, Tool, ToolReturn
from pydantic_ai.exceptions import ToolFailed

from ltr_agent.errors import LtrError
from ltr_agent.reasoner import cancellable
from ltr_agent.toolkit.desk import Desk, Origin
from ltr_agent.toolkit.requests import Request


def pydantic_tool(desk: Desk, request: type[Request]) -> Tool[Any]:
    async def invoke(context: RunContext[Any], /, **arguments: Any) -> ToolReturn:
        origin = Origin(context.conversation_id, context.tool_call_id)
        try:
            reply = await cancellable(partial(desk.answer, request.parse(arguments), origin))
        except LtrError as error:
            raise ToolFailed(str(error)) from None  # ModelRetry would end the agent's run at the second failure.
        return ToolReturn(reply.text, metadata=reply.artifact)

    return Tool.from_schema(invoke, request.tool, request.description(), request.parameters(), takes_ctx=True)
