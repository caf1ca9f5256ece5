"""Commands that list, read, move and delete stored runs. Only `show --boxes` loads a model."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ltr_agent.cli import corrections
from ltr_agent.cli.stored import RunArgument, open_store, to_read
from ltr_agent.cli.terminal import Commands, JsonOption, note, out, plain, print_json, progress_bars, say
from ltr_agent.cli.tree_view import print_run
from ltr_agent.errors import InputError

if TYPE_CHECKING:
    from ltr_agent.store import Summary

LISTED = 30


def runs(
    limit: Annotated[int | None, typer.Option(min=1, help=f"How many. Default: {LISTED}, or all with --json.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List stored runs, newest first."""
    if as_json:
        print_json([summary.model_dump() | {"created": _created(summary)} for summary in open_store().recent(limit)])
        return
    limit = limit or LISTED
    found = open_store().recent(limit + 1)
    for summary in found[:limit]:
        when = f"{summary.created.astimezone():%Y-%m-%d %H:%M}" if summary.created else ""
        asked = " ".join(f"{summary.question} {f'-> {summary.answer}' if summary.answer else ''}".split())
        line = plain(f"{summary.id}  {when:16}  {summary.status:10}  {asked}")
        if out.is_terminal:
            line.truncate(out.width, overflow="ellipsis")
        out.print(line, soft_wrap=True)
    if not found:
        note("There are no runs yet. Make one with: ltr ask VIDEO QUESTION")
    elif len(found) > limit:
        note(f"These are the newest {limit}. For more, raise --limit.")


def show(
    run: RunArgument,
    node: Annotated[str | None, typer.Argument(help="Show this node's prompts, replies, frames and cost.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write the run to this file as a self-contained page.")] = None,
    boxes: Annotated[bool, typer.Option("--boxes", help="Run the detector, and box the key objects.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a run's tree, or one node in full."""
    from ltr_agent.cli.details import print_boxes, print_node

    stored = to_read(run)
    chosen = stored.nodes if node is None or html else [stored.tree.node(node)]
    with progress_bars(live=boxes):
        found = {each.id: stored.boxes(each.id) for each in chosen} if boxes else {}
    dumped = {node_id: {"boxes": [box.model_dump() for box in own]} for node_id, own in found.items()}
    if html:
        from ltr_agent.viewer.export import to_html

        _write(html, to_html(stored.record, boxes=found), stored.tree.video, as_json)
    elif as_json and node is None:
        whole = stored.to_dict()
        print_json(whole | {"nodes": [each | dumped.get(each["id"], {}) for each in whole["nodes"]]})
    elif as_json:
        [shown] = chosen
        more = {"usage": shown.usage.model_dump()} | dumped.get(shown.id, {})
        print_json(shown.model_dump(exclude={"stamps", "reading"}) | more)
    elif boxes:
        for each in [each for each in chosen if each.objects] or chosen[:1]:
            print_boxes(each, found[each.id])
    elif node is None:
        print_run(stored, as_json)
    else:
        print_node(chosen[0])


def compare(
    run: RunArgument,
    other: Annotated[str | None, typer.Argument(help="Without it, RUN is compared with the run it came from.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Show where two runs differ, node by node."""
    from ltr_agent.cli.details import print_comparison
    from ltr_agent.compare import compare as rows_of

    a = to_read(run)
    if other is not None:
        b = to_read(other)
    elif a.record.origin:
        a, b = to_read(a.record.origin), a
    else:
        raise InputError(f"Run {a.id} was not edited or forked from another. Name a second run to compare it with.")
    if as_json:
        sides = {
            name: {key: value for key, value in side.to_dict().items() if key != "nodes"}
            for name, side in (("a", a), ("b", b))
        }
        print_json(sides | {"rows": [row.model_dump() for row in rows_of(a.tree, b.tree)]})
    else:
        print_comparison(a, b, rows_of(a.tree, b.tree))


def export(
    run: RunArgument,
    path: Annotated[Path | None, typer.Option("--out", help="Write to this file, and not to stdout.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as JSON, with its prompts and replies."""
    record = to_read(run).record
    if path:
        _write(path, record.exported(), record.tree.video, as_json)
    else:
        print(record.exported())


def import_run(
    file: Annotated[Path, typer.Argument(help="A file from `ltr export`, or - for stdin.", show_default=False)],
    as_json: JsonOption = False,
) -> None:
    """Store an exported run."""
    from ltr_agent.store.importing import LARGEST
    from ltr_agent.stored_run import StoredRun

    try:
        with open(sys.stdin.fileno() if str(file) == "-" else file, encoding="utf-8-sig") as source:  # noqa: PTH123
            text = source.read(LARGEST + 1)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{file} is not UTF-8 text. Write it with: ltr export RUN --out FILE") from None
    stored = StoredRun(open_store().import_json(text))
    if not Path(stored.tree.video).exists():
        note(f"Its video is not on this machine. To attach a copy: ltr fork {stored.id} --video PATH")
    if as_json:
        print_json(stored.to_dict())
    else:
        say(stored.id)


def delete(
    ids: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs' ids, or the starts of them.")],
    as_json: JsonOption = False,
) -> None:
    """Delete runs. Runs that were edited or forked from them stay."""
    store = open_store()
    deleted = [store.delete(run_id) for run_id in dict.fromkeys([store.resolve(start) for start in ids])]
    if as_json:
        print_json({"deleted": deleted})
    else:
        say(f"Deleted {', '.join(deleted)}.")


def _created(summary: "Summary") -> str | None:
    return summary.created.isoformat() if summary.created else None


def _write(path: Path, text: str, video: str, as_json: bool) -> None:
    if str(path.resolve()) in (video, open_store().database.name):
        raise InputError(f"{path} is the run's video or the store itself. Name another file.")
    try:
        path.write_text(text + "\n", "utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    if as_json:
        print_json({"path": path})
    else:
        say(f"Wrote {path}.")


COMMANDS: Commands = {
    "runs": runs,
    "show": show,
    **corrections.COMMANDS,
    "compare": compare,
    "export": export,
    "import": import_run,
    "delete": delete,
}
