"""A checked question about a video, as the tree that a run starts from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from ltr_agent.errors import InputError
from ltr_agent.plan import UNIFORM, Strategy
from ltr_agent.settings import Settings
from ltr_agent.tree import ROOT, Budget, Node, Tree
from ltr_agent.video.download import local_path
from ltr_agent.video.footage import window_of
from ltr_agent.video.reader import open_video

MAX_CHARACTERS = 4000  # A question and its options together; the default planner's context is 8,192 tokens.
MAX_OPTIONS = 26  # Models choose by letter.


def seed(
    settings: Settings,
    video: str | Path,
    question: str,
    options: Sequence[str] | None = None,
    start: float | str | None = None,
    end: float | str | None = None,
    strategy: str = "tree",
    item_schema: dict[str, Any] | None = None,
    subtitles: str | Path | None = None,
) -> Tree:
    """Raises InputError for input that cannot be used. Loads no model."""
    if strategy not in get_args(Strategy):
        raise InputError(f"There is no strategy {strategy!r}. Choose from: {', '.join(get_args(Strategy))}.")
    choices = _checked_options(options)
    question = checked_text(question, "question", MAX_CHARACTERS - sum(map(len, choices)))
    opened = open_video(local_path(video), settings.decoder)
    scan, uniform = item_schema is not None, strategy in UNIFORM
    if scan and (choices or uniform):
        raise InputError('A schema asks for a list of findings, so it goes with no options, "direct" or "paper".')
    if uniform and not opened.has_picture:
        raise InputError(f'{opened.path.name!r} has no picture, which is all that "{strategy}" uses. Use "tree".')
    planned = strategy != "direct" and not scan
    root = Node(id=ROOT, question=question, options=choices, kind="reason" if planned else "look")
    root.planned, root.scan = planned, scan
    return Tree.model_validate(
        {
            "video": str(opened.path),
            "fingerprint": opened.fingerprint,
            "subtitles": subtitles and str(Path(subtitles).expanduser().resolve()),
            "notice": opened.notice,
            "window": window_of(opened, start, end),
            "strategy": strategy,
            "item_schema": item_schema,
            "budget": budget(settings),
            "nodes": {ROOT: root},
        }
    )


def check_video(tree: Tree, decoder: str, run_id: str = "RUN") -> None:
    """Raises InputError unless the tree's video is still the one that it began with."""
    if not Path(tree.video).exists():
        raise InputError(
            f"The run's video is no longer at {tree.video}. Put it back, or say where it is: "
            f"ltr fork {run_id} --video PATH"
        )
    if tree.video != tree.video.encode(errors="replace").decode():  # Checkpoints would change such a name.
        raise InputError(f"The path {tree.video!r} is not valid UTF-8. Rename the file, and ask again.")
    if open_video(tree.video, decoder).fingerprint != tree.fingerprint:
        raise InputError(
            f"{tree.video} has changed since the run began, or is read by another decoder. "
            "Put the original back, or ask again."
        )


def budget(settings: Settings) -> Budget:
    return Budget(**settings.model_dump(include=set(Budget.model_fields)))


def checked_text(text: str, name: str, limit: int = MAX_CHARACTERS) -> str:
    """The text without space around it, and without the half characters that no store or model takes."""
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"The {name} is empty." if isinstance(text, str) else f"The {name} must be text.")
    if len(text) > limit:
        raise InputError(f"The {name} is too long: the limit is {MAX_CHARACTERS:,} characters, options included.")
    return text.strip().encode(errors="replace").decode()


def _checked_options(options: Sequence[str] | None) -> list[str]:
    if isinstance(options, str):
        raise InputError("Give the options as a list, not as one string.")
    choices = [checked_text(str(option), "option") for option in options or ()]
    if choices and not 2 <= len(choices) <= MAX_OPTIONS:
        raise InputError(f"Give from 2 to {MAX_OPTIONS} options, or none, not {len(choices)}.")
    return choices
