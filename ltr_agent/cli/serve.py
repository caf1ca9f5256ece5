"""The command that serves the tools over MCP."""

import os
import secrets
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ltr_agent.cli import loopback
from ltr_agent.cli.terminal import Commands, ModelOption, PlannerOption, TextStrategyOption, note, reasoner
from ltr_agent.errors import InputError, missing_extra
from ltr_agent.folders import data_folder

SHORTEST_TOKEN = 16


def mcp(
    root: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="A folder whose videos may be read. Repeat for more. Default: the working folder."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="HOST", help="A host or host:port whose URLs may be fetched. Repeat for more."),
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Serve on 127.0.0.1 with a token, not on stdio.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for --http. 0 picks a free one.")] = 8766,
    wait: Annotated[
        float, typer.Option(min=0, help="Seconds after which a call returns a run id to collect later.")
    ] = 45,
    model: ModelOption = None,
    planner: PlannerOption = None,
    strategy: TextStrategyOption = "tree",
) -> None:
    """Serve the video tools to an MCP client."""
    if not find_spec("mcp"):
        raise missing_extra("mcp", "The MCP server")
    import asyncio

    from ltr_agent.mcp_server import create_server, serve_http, serve_stdio
    from ltr_agent.toolkit.access import Access
    from ltr_agent.toolkit.desk import Desk

    access = Access(root or None, allow_host or ())
    if not http:
        server = create_server(Desk(reasoner(model, planner), access, "mcp over stdio", strategy), wait)
        note(f"Serving MCP on stdio. It reads {access}.")
        return asyncio.run(serve_stdio(server))

    token, source = _token()
    server = create_server(Desk(reasoner(model, planner), access, f"mcp with {token}", strategy), wait)
    with loopback.listener(port) as listener:
        note(f"Serving MCP at http://127.0.0.1:{listener.getsockname()[1]}/mcp", "")
        note(f"It reads {access}. Send 'Authorization: Bearer TOKEN', with the token in {source}")
        return asyncio.run(serve_http(server, listener, token))


def _token() -> tuple[str, str]:
    """The token and where it is kept. It is never printed, since stderr often goes to a log."""
    token, source = os.environ.get("LTR_MCP_TOKEN", "").strip(), "LTR_MCP_TOKEN"
    if not token:
        path = data_folder() / "mcp-token"
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
                path.write_text(secrets.token_urlsafe(32))
            token, source = path.read_text("utf-8-sig").strip(), str(path)
        except (OSError, UnicodeError):
            raise InputError(f"Cannot keep the token in {path}. Set LTR_MCP_TOKEN instead.") from None
    if len(token) < SHORTEST_TOKEN or not token.isascii():
        raise InputError(f"The token in {source} must be at least {SHORTEST_TOKEN} ASCII characters.")
    return token, source


COMMANDS: Commands = {"mcp": mcp}
