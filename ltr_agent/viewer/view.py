"""A run as the page reads it. It names files, never their folders."""

import re
from pathlib import PureWindowsPath
from typing import Any

from ltr_agent.store.record import Record
from ltr_agent.stored_run import StoredRun
from ltr_agent.tree import Node

Json = dict[str, Any]

_MODEL_IN_FOLDER = re.compile(r"local:((?:[/~]|[A-Za-z]:\\).*)")


def view_of(record: Record) -> Json:
    """`nodes` has parents before their children; `due` is what the next step will do."""
    run, tree = StoredRun(record), record.tree
    return {
        "id": record.id,
        "status": record.status,
        "finished": record.finished,
        "error": record.error and _without_folders(record.error, record),
        "notice": tree.notice,
        "origin": record.origin,
        "video": file_name(tree.video),
        "subtitles": tree.subtitles and file_name(tree.subtitles),
        "window": tree.window.model_dump(),
        "strategy": tree.strategy,
        "model": _without_folders(record.model.name, record),
        "planner": _without_folders(record.planner.name, record),
        "usage": run.usage.model_dump(),
        "due": [{"node": task.node, "step": task.step} for task in run.due],
        "nodes": [_node(node, record) for node in tree.walk()],
    }


def file_name(path: str) -> str:
    """An imported run may come from any system; a Windows path splits at both kinds of slash."""
    return path.rpartition("/")[2] if path.startswith("/") else PureWindowsPath(path).name


def _node(node: Node, record: Record) -> Json:
    shown = node.model_dump(mode="json", exclude={"stamps", "reading"})
    for call in shown["calls"]:
        call["model"] = _without_folders(call["model"], record)
    return shown | {"scope": str(node.scope), "usage": node.usage.model_dump()}


def _without_folders(text: str, record: Record) -> str:
    for name in (*record.names, text):
        if match := _MODEL_IN_FOLDER.fullmatch(name):
            text = text.replace(match[1], file_name(match[1].rstrip("/\\")))
    return text
