"""What the six tools work with: the models, the index, the words, the exemplars and the prompts."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel, Field

from ltr_agent.errors import InputError
from ltr_agent.evidence import Sense
from ltr_agent.models.caller import Caller
from ltr_agent.models.request import Reply, Request
from ltr_agent.plan import Strategy
from ltr_agent.settings import Settings
from ltr_agent.spans import Span
from ltr_agent.video.footage import Footage, window_of
from ltr_agent.video.frame import Frame
from ltr_agent.video.index import VideoIndex
from ltr_agent.video.reader import open_video
from ltr_agent.video.screen import ScreenText
from ltr_agent.video.speech import Speech
from ltr_agent.video.vocabulary import Vocabulary

if TYPE_CHECKING:
    from ltr_agent.exemplars import ExemplarBank
    from ltr_agent.steps.meanings import Meanings

YES_NO = ("yes", "no")
PAPER_FRAMES, PAPER_SIDE = 16, 336
_TEMPLATES = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


class Stretch(BaseModel):
    video: str = Field(description="The video's path.")
    start: float | None = Field(None, description="The first second to consider.")
    end: float | None = Field(None, description="The last second to consider.")
    subtitles: str | None = Field(None, description="A subtitle file to use in place of the video's own speech.")
    original: str | None = Field(None, description="The question or query before it was put into English.")
    strategy: Strategy = Field(
        "tree", description='"paper" and "direct" look at 16 frames from all over. "text" shows the model none.'
    )


class Viewed(Stretch):
    question: str = Field(min_length=1, description="A question about the video.")
    options: list[str] | None = Field(None, max_length=26, description="The answers to choose from, if any.")


@dataclass(frozen=True)
class Kit:
    """`prompts` holds a Jinja template for each name, such as "asking.open"."""

    model: Caller
    planner: Caller
    describer: Caller
    index: VideoIndex
    speech: Speech
    screen: ScreenText
    vocabulary: Vocabulary
    meanings: "Meanings"
    exemplars: "ExemplarBank"
    prompts: Mapping[str, str]
    settings: Settings

    def prompt(self, name: str, /, **values: Any) -> str:
        try:
            return _compiled(self.prompts[name]).render(values).strip()
        except TemplateError as error:
            raise InputError(f"The prompt {name!r} is faulty: {error}. It may use: {', '.join(values)}.") from None

    @property
    def small(self) -> bool:
        """Whether the model is too small to follow a format, so that it is scored in place of asked."""
        return not self.model.reads_numbers

    @property
    def reader(self) -> Caller:
        """The model that answers from words. A small vision model reads them worse than any planner."""
        return self.planner if self.small and self.model.sees else self.model

    def blind(self, strategy: str) -> bool:
        """Whether the model is given descriptions in place of frames."""
        return strategy == "text" or not self.model.sees

    def using(self, model: Caller) -> "Kit":
        return replace(self, model=model)

    def eye(self, strategy: str) -> "Kit":
        """The kit whose model is shown frames."""
        return self.using(self.describer) if self.blind(strategy) else self

    def sense(self, footage: Footage, text: str, given: Sense | None = None) -> Sense:
        return (given or self.exemplars.sense(text)) if footage.video.has_picture else "said"

    def request(self, text: str, frames: Sequence[Frame], **reply: Any) -> Request:
        """Every step opens with the same words, so that the same frames make the same prefix."""
        system = "" if self.small else self.prompt("asking.system" if frames else "asking.reading")
        return Request(text, system, frames=frames, **reply)

    def footage(self, video: str, start: float | None, end: float | None, subtitles: str | None = None) -> Footage:
        opened = open_video(video, self.settings.decoder)
        window: Span = window_of(opened, start, end)
        return Footage(opened, window, self.index, trim=self.small, subtitles=Path(subtitles) if subtitles else None)


def log_odds(reply: Reply) -> float | None:
    """Of yes against no, or None if the reply says neither."""
    if reply.probabilities is None:
        return None
    yes, no = (max(reply.probabilities[word], 1e-6) for word in YES_NO)
    return math.log(yes / no)


@functools.lru_cache(256)
def _compiled(source: str) -> Template:
    return _TEMPLATES.from_string(source)
