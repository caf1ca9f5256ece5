"""Video tools for agents, safe to put in front of untrusted users."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from langchain_core.tools import BaseTool, BaseToolkit
from pydantic import PrivateAttr

from ltr_agent.errors import missing_extra
from ltr_agent.reasoner import Reasoner
from ltr_agent.toolkit.access import Access, Roots
from ltr_agent.toolkit.desk import Desk
from ltr_agent.toolkit.for_langchain import VideoTool
from ltr_agent.toolkit.requests import REQUESTS

if TYPE_CHECKING:
    from agents import FunctionTool
    from pydantic_ai import Tool


class VideoToolkit(BaseToolkit):
    """The tools of docs/agents.md, for LangChain, the OpenAI Agents SDK and Pydantic AI.

    The tools read files under `roots` (default: the working folder) and URLs on `hosts` (default: none).
    A run can be looked up only by its `owner`; without one, by its thread, or else through this toolkit.
    """

    _desk: Desk = PrivateAttr()

    def __init__(
        self,
        reasoner: Reasoner | None = None,
        roots: Roots = None,
        *,
        hosts: Collection[str] = (),
        owner: str | None = None,
        strategy: str = "tree",
    ) -> None:
        super().__init__()
        self._desk = Desk(reasoner or Reasoner(), Access(roots, hosts), owner, strategy)

    @property
    def reasoner(self) -> Reasoner:
        return self._desk.reasoner

    def get_tools(self) -> list[BaseTool]:
        """For `create_agent`, `ToolNode` and `bind_tools`."""
        return [VideoTool(self._desk, request) for request in REQUESTS]

    def get_openai_agents_tools(self) -> "list[FunctionTool]":
        if not find_spec("agents"):
            raise missing_extra("openai-agents", "The OpenAI Agents SDK")
        from ltr_agent.toolkit.for_openai_agents import function_tool

        return [function_tool(self._desk, request) for request in REQUESTS]

    def get_pydantic_ai_tools(self) -> "list[Tool[Any]]":
        if not find_spec("pydantic_ai"):
            raise missing_extra("pydantic-ai", "Pydantic AI")
        from ltr_agent.toolkit.for_pydantic_ai import pydantic_tool

        return [pydantic_tool(self._desk, request) for request in REQUESTS]
