"""A run as one self-contained HTML file, and as a notebook's output."""

import base64
import html
import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ltr_agent.errors import InputError
from ltr_agent.store.record import Record
from ltr_agent.tree import Tree
from ltr_agent.viewer.page import page
from ltr_agent.viewer.pictures import jpegs, video_of
from ltr_agent.viewer.view import view_of

if TYPE_CHECKING:
    from ltr_agent.video.detector import Box

OVERVIEW_FRAMES = 12  # Spread evenly, so that the timeline shows something everywhere.
QUALITY = 65


class Allowance(NamedTuple):
    """How many frames are embedded, their longest side, and the most characters that they take together."""

    frames: int
    side: int
    characters: int


IN_A_FILE = Allowance(240, 448, 4_000_000)
IN_A_NOTEBOOK = Allowance(64, 320, 600_000)  # A notebook keeps a copy for every cell that shows a run.


def to_html(
    record: Record, allowance: Allowance = IN_A_FILE, boxes: Mapping[str, Sequence["Box"]] | None = None
) -> str:
    """The whole run, prompts and replies included. If its video is gone, the page says so and has no frames.

    `boxes`, by node, are drawn over the key objects' frames.
    """
    try:
        frames, problem = _frames(record.tree, allowance), None
    except InputError as error:
        frames, problem = [], str(error)
    data = {
        "run": view_of(record),
        "frames": frames,
        "footage": {"problem": problem, "playable": False, "picture": bool(frames)},
        "boxes": {node_id: [box.model_dump() for box in own] for node_id, own in (boxes or {}).items()},
    }
    return page(record.tree.root.question, data, live=False).html


def notebook_html(record: Record) -> str:
    """The same page in a frame that cannot reach the notebook."""
    inner = html.escape(to_html(record, IN_A_NOTEBOOK))
    return (
        f'<iframe sandbox="allow-scripts" title="Reasoning tree" srcdoc="{inner}" '
        'style="width:100%;height:760px;border:1px solid #8884;border-radius:8px"></iframe>'
    )


def _frames(tree: Tree, allowance: Allowance) -> list[tuple[float, str]]:
    video = video_of(tree)
    if not video.has_picture:
        return []
    times = _by_importance(tree)[: allowance.frames]
    files = jpegs(video, times, allowance.side, QUALITY)
    addresses = [f"data:image/jpeg;base64,{base64.b64encode(file).decode()}" for file in files]
    sizes = itertools.accumulate(map(len, addresses))
    fitting = sum(size <= allowance.characters for size in sizes)
    return sorted(zip(times[:fitting], addresses[:fitting], strict=True))


def _by_importance(tree: Tree) -> list[float]:
    """What the answers rest on, an overview, then all else that a model saw. Nodes take turns."""
    nodes, window = tree.walk(), tree.window
    rested_on = [node.frames or [span.middle for span in node.evidence] for node in nodes]
    overview = [window.start + window.length * (n + 0.5) / OVERVIEW_FRAMES for n in range(OVERVIEW_FRAMES)]
    named = [[time for each in node.objects for time in each.frames] for node in nodes]
    seen = [[time for call in node.calls for time in call.frames] for node in nodes]
    return list(dict.fromkeys([*_in_turns(rested_on), *_in_turns(named), *overview, *_in_turns(seen)]))


def _in_turns(lists: list[list[float]]) -> list[float]:
    return [time for turn in itertools.zip_longest(*lists) for time in turn if time is not None]
