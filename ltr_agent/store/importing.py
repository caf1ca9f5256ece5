"""Reading an exported run. Whoever wrote the file chose every value in it."""

import json
import re
from datetime import UTC
from pathlib import Path, PureWindowsPath

from pydantic import TypeAdapter, ValidationError

from ltr_agent.edits import ANCHORS
from ltr_agent.errors import InputError
from ltr_agent.folders import data_folder
from ltr_agent.settings import Settings
from ltr_agent.store.record import EXPORT_MARK, FORMAT, Record, new_id
from ltr_agent.tree import ROOT, Budget, Node, Tree
from ltr_agent.usage import Usage
from ltr_agent.video.reader import open_video

LARGEST = 50_000_000  # Characters. A run that spends the default budget of tokens comes to about 3 million.
MOST_NODES = 1000
_ID = re.compile(r"[0-9a-f]{12}")
_NODE_ID = re.compile(r"0(?:\.[1-9][0-9]{0,5}){0,32}")
_LARGEST_NUMBER = 1e15
# A schema's validator would open any address but one within the schema itself.
_OUTWARD = re.compile(r'"\$(?:ref|dynamicRef|recursiveRef|id)": "(?!#)')


def imported(text: str) -> Record:
    """A checked record that can choose no model, raise no budget and name no file but its own video."""
    record = _parsed(text)
    if fault := _fault(record.tree):
        raise InputError(f"The exported run is not valid: {fault}.")
    record.id = record.id if _ID.fullmatch(record.id) else new_id()
    record.origin = record.origin if _ID.fullmatch(record.origin or "") else None
    record.owner = record.model.spec = record.planner.spec = None
    tree = record.tree
    if tree.status != "pending":
        record.status = tree.status
    elif record.status != "failed":
        record.status = "paused"
    tree.subtitles = None
    _limit(tree)
    if not _is_here(tree):
        # Whatever is at that path here is some other file, which the viewer must not serve.
        name = re.sub(r"[^\w .-]", "_", PureWindowsPath(tree.video).name).strip(". ")[:100]
        tree.video = str(data_folder() / "not-imported" / (name or "video"))
    return record


def _parsed(text: str) -> Record:
    if len(text) > LARGEST:
        raise InputError(f"An exported run may have at most {LARGEST // 10**6} MB.")
    try:
        document = json.loads(text, parse_float=_number, parse_int=_whole, parse_constant=_number)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not the JSON that `ltr export` writes: {error}.") from None
    try:
        version = TypeAdapter(int).validate_python(document[EXPORT_MARK])
    except (LookupError, TypeError, ValueError):
        raise InputError("This JSON is not an exported run. Make one with: ltr export RUN --out FILE") from None
    if version > FORMAT:
        raise InputError(f"This run has format {version}, from a newer ltr-agent. Upgrade to import it.")
    try:
        record = Record.model_validate(document.get("run"))
        record.created = record.created.astimezone(UTC)
        record.model_dump_json(exclude={"tree": {"video"}})
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, ("run", *problem["loc"])))[:100]
        raise InputError(f"The exported run is not valid: {where}: {problem['msg']}.") from None
    except (ValueError, OverflowError):
        raise InputError("The exported run is not valid: it holds a date or text that cannot be stored.") from None
    return record


def _number(text: str) -> float:
    if not abs(number := float(text)) < _LARGEST_NUMBER:
        raise ValueError(f"{text[:20]} is not a usable number")
    return number


def _whole(text: str) -> int:
    return int(_number(text))


def _fault(tree: Tree) -> str | None:
    if ROOT not in tree.nodes or len(tree.nodes) > MOST_NODES:
        return f"it must have a root and at most {MOST_NODES} nodes"
    if not 0 <= tree.window.start < tree.window.end:
        return "its window is empty"
    if _OUTWARD.search(json.dumps(tree.item_schema)):
        return "its schema refers to another file or host"
    for key, node in tree.nodes.items():
        parent = key.rpartition(".")[0] or None
        if key != node.id or not _NODE_ID.fullmatch(key) or node.parent != parent:
            return f"node {key[:40]!r} has a wrong id or parent"
        if parent and parent not in tree.nodes:
            return f"the parent of node {key} is missing"
        if fault := _node_fault(tree, node):
            return f"node {key} {fault}"
    return None


def _node_fault(tree: Tree, node: Node) -> str | None:
    anchors = node.scope.anchors
    if len(anchors) != ANCHORS[node.scope.relation] or any(
        f"{node.parent}.{anchor.sibling}" not in tree.nodes or anchor.sibling >= node.number for anchor in anchors
    ):
        return "has a scope that names no earlier sibling"
    if node.option is not None and not 0 <= node.option < len(node.options):
        return "chose an option that it does not have"
    if node.stands_for is not None and not 0 <= node.stands_for < len(tree.nodes[node.parent or ROOT].options):
        return "stands for an option that its parent does not have"
    return None


def _limit(tree: Tree) -> None:
    settings = Settings()
    tree.budget = Budget(**{name: min(amount, getattr(settings, name)) for name, amount in tree.budget})
    tree.usage = Usage(**{name: max(amount, 0) for name, amount in tree.usage})


def _is_here(tree: Tree) -> bool:
    # A path that starts with two slashes names another machine on Windows.
    if not Path(tree.video).is_absolute() or re.match(r"[\\/]{2}", tree.video):
        return False
    try:
        return open_video(tree.video, Settings().decoder).fingerprint == tree.fingerprint
    except (InputError, OSError, ValueError):
        return False
