"""What an answer can rest on, beside spans: words with their times, and objects with their frames."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from ltr_agent.spans import Span

# Where an answer lies. "told" is a fact that no picture shows by itself, so it is either said or written.
# "either" is in the speech if that speaks of it, and otherwise in the picture.
Sense = Literal["seen", "said", "written", "told", "either"]
VISUAL = ("seen", "either")


class Quote(BaseModel):
    """Words that are spoken, or written on screen, from `start` to `end`."""

    model_config = ConfigDict(frozen=True)

    start: float
    end: float
    text: str
    speaker: str = ""
    source: Literal["speech", "screen"] = "speech"

    @property
    def span(self) -> Span:
        return Span(start=self.start, end=self.end)

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


class KeyObject(BaseModel):
    """A thing that bears on a question. `frames` holds the times of the frames that show it."""

    name: str
    frames: list[float]
