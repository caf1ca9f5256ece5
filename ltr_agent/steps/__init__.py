"""The six tools of the graph. Each also works alone."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from langchain_core.embeddings import Embeddings
from langchain_core.tools import BaseTool

from ltr_agent.errors import InputError
from ltr_agent.exemplars import ExemplarBank
from ltr_agent.models.caller import Model, connect, connect_describer
from ltr_agent.settings import Settings
from ltr_agent.steps import (
    aggregate_answers,
    answer_leaf,
    asking,
    check_if_perceptual,
    describing,
    language,
    locate_segment,
    retrieve_exemplars,
    split_question,
    words,
)
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.meanings import Meanings
from ltr_agent.tree import PLANNING, Step, Tree
from ltr_agent.video.clip import ClipEncoder, FrameEncoder
from ltr_agent.video.index import VideoIndex
from ltr_agent.video.reader import open_video
from ltr_agent.video.screen import Ocr, ScreenText
from ltr_agent.video.speech import Speech, Transcriber, Whisper
from ltr_agent.video.vocabulary import Vocabulary

_MODULES = {
    "retrieve_exemplars": retrieve_exemplars,
    "check_if_perceptual": check_if_perceptual,
    "split_question": split_question,
    "locate_segment": locate_segment,
    "answer_leaf": answer_leaf,
    "aggregate_answers": aggregate_answers,
}
PROMPTS: dict[str, str] = {
    name: text
    for module in (asking, describing, language, words, *_MODULES.values())
    for name, text in module.PROMPTS.items()
}


class Steps(dict[Step, BaseTool]):
    """The tools by name. `signatures` names the model and prompts behind each."""

    kit: Kit
    signatures: dict[Step, str]

    def sign(self, tree: Tree) -> None:
        """Enter in the tree what its steps would run with now, so that work done otherwise falls due."""
        kit, heard = self.kit, None
        if (path := Path(tree.video)).exists():
            video, subtitles = open_video(path, kit.settings.decoder), Path(tree.subtitles) if tree.subtitles else None
            # The fingerprint names only the pictures. The size tells the same ones with another sound apart.
            heard = kit.speech.version(video, subtitles), path.stat().st_size
        # Only the weights' own files say whether the planner reads in the model's place, and they may not be here yet.
        readers = [kit.planner.name * kit.model.scores, kit.describer.name, kit.speech.transcriber.name]
        described = [str(kit.settings.vocabulary), _prompts(kit, ("describing",))]
        tree.signatures, tree.reading = self.signatures, _digest([*readers, *described, heard])


def create_steps(
    model: Model | None = None,
    planner: Model | None = None,
    *,
    settings: Settings | None = None,
    embeddings: Embeddings | None = None,
    encoder: FrameEncoder | None = None,
    describer: Model | None = None,
    transcriber: Transcriber | None = None,
    ocr: Ocr | None = None,
    steps: Sequence[BaseTool] = (),
) -> Steps:
    """Bind the tools to their models; nothing is loaded yet. A tool in `steps` replaces the one of its name."""
    settings = settings or Settings()
    for kind, names, known in (
        ("prompt", settings.prompts, PROMPTS),
        ("step", [s.name for s in steps], _MODULES),
    ):
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no {kind} {unknown[0]!r} to replace. Choose from: {', '.join(known)}.")
    seeing, planning = connect(model, planner, settings)
    kit = Kit(
        model=seeing,
        planner=planning,
        describer=connect_describer(describer, seeing, settings),
        index=VideoIndex(encoder or ClipEncoder(), max_megabytes=settings.cache_megabytes),
        speech=Speech(transcriber or Whisper(settings.whisper), max_megabytes=settings.cache_megabytes),
        screen=ScreenText(ocr, max_megabytes=settings.cache_megabytes),
        vocabulary=Vocabulary(settings.vocabulary),
        meanings=Meanings(embeddings),
        exemplars=ExemplarBank(embeddings, [settings.exemplars] if settings.exemplars else []),
        prompts=PROMPTS | settings.prompts,
        settings=settings,
    )
    own = {step.name: step for step in steps}

    tools, interpreter = Steps(), language.Interpreter(kit)
    tools.kit, tools.signatures = kit, {}
    for name in get_args(Step):
        tools[name] = own.get(name) or interpreter.around(_MODULES[name].create(tools.kit))
        tools.signatures[name] = f"own: {tools[name].description}" if name in own else _signature(tools.kit, name)
    return tools


def _signature(kit: Kit, step: Step) -> str:
    if step == "retrieve_exemplars":
        return ""  # Saving an exemplar must not make stored runs plan again.
    family = PLANNING if step in PLANNING else (step, "asking")
    return f"{(kit.planner if step in PLANNING else kit.model).name} {_digest(_prompts(kit, family))}"


def _prompts(kit: Kit, family: tuple[str, ...]) -> dict[str, str]:
    return {name: text for name, text in kit.prompts.items() if name.startswith(family)}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]
