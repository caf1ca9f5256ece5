"""The `ltr` command."""

import gc
import os
import sys

import typer

from ltr_agent.cli import ask, check, debug, describe, evaluate, runs, serve, video
from ltr_agent.cli.terminal import note
from ltr_agent.errors import LtrError

app = typer.Typer(
    help="Answer questions about videos with a checked reasoning tree.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Its tracebacks can show keys.
    rich_markup_mode=None,
)
for module in (ask, describe, video, runs, debug, evaluate, serve, check):
    for name, command in module.COMMANDS.items():
        app.command(name)(command)


def main() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    gc.set_threshold(200_000)  # At the usual 700, collecting while torch and LangGraph are imported takes 0.7 s.
    try:
        app(prog_name="ltr")
    except LtrError as error:
        note(f"Error: {error}", "red")
        sys.exit(1)
