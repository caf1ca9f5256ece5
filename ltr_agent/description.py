"""A whole video in brief: a caption, chapters and the likely next event."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel

from ltr_agent import passages
from ltr_agent.errors import InputError
from ltr_agent.evidence import Quote
from ltr_agent.models.ledger import Ledger, recording
from ltr_agent.progress import report
from ltr_agent.spans import Span, covered, merge
from ltr_agent.steps.describing import SCENES, Scene, describe, narrated
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.styles import Example
from ltr_agent.steps.summarising import line
from ltr_agent.tree import Tree
from ltr_agent.usage import Usage
from ltr_agent.video.core import spread
from ltr_agent.video.footage import Footage
from ltr_agent.video.scenes import joined

MAX_CHAPTERS = 60
# Chapters by topic: one for this much speech, within a limit. Their edges fall between passages of this length.
TOPIC_SECONDS, MAX_TOPICS, PASSAGE_CHARACTERS = 90, 12, 200
ANCHORS = 32
# The characters of speech that a model is shown at once.
SPEECH, SPEECH_FOR_SMALL = 12_000, 1200
LAST_SCENES, LAST_QUOTES = 2, 4
NOTHING_SAID = "The recording has no picture, and no speech was found in it."


class Chapter(BaseModel):
    start: float
    end: float
    title: str

    @property
    def span(self) -> Span:
        return Span(start=self.start, end=self.end)


class Description(BaseModel):
    """`text` tells every scene in order. The status is "capped" if a budget cut the work short."""

    caption: str
    chapters: list[Chapter]
    next_event: str | None
    text: str
    status: Literal["done", "capped"] = "done"
    notice: str | None = None
    usage: Usage = Usage()


def describe_video(kit: Kit, tree: Tree, examples: Sequence[Example], transcribe: bool) -> Description:
    """Of the tree's window, with its subtitles and strategy."""
    began, eye = time.monotonic(), kit.eye(tree.strategy)
    footage = eye.footage(tree.video, tree.window.start, tree.window.end, tree.subtitles)
    quotes, fault = _speech(kit, footage, transcribe)
    with recording(Ledger("describe", kit.settings.max_calls, kit.settings.max_tokens)) as ledger:
        scenes = describe(eye, footage, most=MAX_CHAPTERS).scenes
        told = _written(kit, footage.window, scenes, quotes, examples)
    told.status = "capped" if ledger.capped else "done"
    told.notice = " ".join(filter(None, (footage.video.notice, fault))) or None
    told.usage = ledger.usage.model_copy(update={"seconds": round(time.monotonic() - began, 3)})
    return told


def _speech(kit: Kit, footage: Footage, transcribe: bool) -> tuple[list[Quote], str | None]:
    """The sentences, or else what is wrong with subtitles that were only found and that the picture can do without."""
    video, window, subtitles = footage.video, footage.window, footage.subtitles
    needed = transcribe or subtitles or not video.has_picture
    if not needed and kit.speech.source(video) in (None, kit.speech.transcriber.name):
        return [], None
    try:
        return passages.sentences(kit.speech.heard(video, window.start, window.end, subtitles)), None
    except InputError as error:
        if needed:
            raise
        return [], f"The speech was left out. {error}"


def _written(
    kit: Kit, window: Span, scenes: list[Scene], quotes: list[Quote], examples: Sequence[Example]
) -> Description:
    if not scenes and not quotes:
        return Description(caption=NOTHING_SAID, chapters=[], next_event=None, text="")
    small = kit.using(kit.reader).small
    room = SPEECH_FOR_SMALL if small else SPEECH
    # A small model writes every token into its caption, the wrong ones too.
    shown = [replace(scene, tokens={}) if small and scene.captions else scene for scene in scenes]
    notes = narrated(kit, spread(shown, SCENES) if small else shown, passages.sample(quotes, room))
    ending = shown[-LAST_SCENES:]
    last_words = [quote for quote in quotes[-LAST_QUOTES:] if not ending or quote.end > ending[0].span.start]

    report("Summing up", 0, 2)
    caption = line(kit, "describing.summary", notes, [(e.description, e.caption) for e in examples if e.caption])
    report("Summing up", 1, 2)
    sequels = [(each.description, each.next_event) for each in examples if each.next_event]
    next_event = line(kit, "describing.next_event", narrated(kit, ending, last_words) if small else notes, sequels)
    report("Summing up", 2, 2)

    chapters = _by_picture(scenes)
    topics = min(MAX_TOPICS, max(1, round(covered(quote.span for quote in quotes) / TOPIC_SECONDS)))
    if len(chapters) < topics:  # The picture says less than the words do, as in a talk.
        chapters = _by_topic(kit, window, quotes, topics, room // 2)
    caption = caption or max(chapters, key=lambda chapter: chapter.span.length).title
    text = narrated(kit, scenes, passages.sample(quotes, SPEECH))
    return Description(caption=caption, chapters=chapters, next_event=next_event, text=text)


def _by_picture(scenes: Sequence[Scene]) -> list[Chapter]:
    """Neighbours with the same title are one chapter."""
    spans = merge(scene.span.model_copy(update={"note": _title(scene)}) for scene in scenes)
    return [Chapter(start=round(span.start, 3), end=round(span.end, 3), title=span.note) for span in spans]


def _title(scene: Scene) -> str:
    terms = [listed[0] for kind, listed in scene.tokens.items() if kind != "attributes"]
    return scene.captions[0] if scene.captions else f"Perhaps: {', '.join(terms) or 'unclear'}."


def _by_topic(kit: Kit, window: Span, quotes: Sequence[Quote], count: int, room: int) -> list[Chapter]:
    runs = passages.stretches(quotes, PASSAGE_CHARACTERS)
    firsts = [0]
    if min(count, len(runs)) > 1:
        # A passage is placed by how near it is to others from all over the recording.
        texts = [" ".join(quote.text for quote in run) for run in runs]
        places = np.stack([kit.meanings.cosines(anchor, texts) for anchor in spread(texts, ANCHORS)], axis=1)
        firsts = joined(places - places.mean(axis=0), np.ones(len(runs)), count)
    edges = [window.start, *(runs[first][0].start for first in firsts[1:]), window.end]
    chapters = []
    for number, (first, stop) in enumerate(zip(firsts, [*firsts[1:], len(runs)], strict=True)):
        said = [quote for run in runs[first:stop] for quote in run]
        title = line(kit, "describing.title", narrated(kit, [], passages.sample(said, room))) or said[0].text
        chapters.append(Chapter(start=edges[number], end=edges[number + 1], title=title))
        report("Naming chapters", number + 1, len(firsts))
    return chapters
