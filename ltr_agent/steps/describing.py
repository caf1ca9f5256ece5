"""A stretch of video as text that any language model can read (VidIL): captions, visual tokens and speech, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ltr_agent.evidence import Quote
from ltr_agent.spans import Span
from ltr_agent.steps import captions, summarising
from ltr_agent.steps.asking import softmax
from ltr_agent.steps.kit import Kit
from ltr_agent.video.core import DENSE_SECONDS, core_rows, spread
from ltr_agent.video.footage import Footage
from ltr_agent.video.matching import SCALE
from ltr_agent.video.scenes import Stretch, stretches, telling_rows

PROMPTS = (
    captions.PROMPTS
    | summarising.PROMPTS
    | {
        "describing.text": """\
{% for scene in scenes %}
{% if scenes | length > 1 %}{{ scene.order }} ({{ scene.span }}): {% endif %}
{{ scene.captions | join(" Then: ") }}
{%- for kind, terms in scene.tokens.items() %} {{ kind | title }}: {{ terms | join(", ") }}.{% endfor %}

{% for quote in scene.quotes %}
{{ "Said" if quote.source == "speech" else "On screen" }} ({{ quote.span }}): "{{ quote }}"
{% endfor %}
{% endfor %}"""
    }
)
SCENES = 8
# On 122 short shots, five events and three objects named the activity better than three or eight events alone.
TOKENS = {"objects": 3, "events": 5, "attributes": 2}
FEWEST_VOTES = 0.02  # As a share of the best term's.
VOTING_SECONDS = 32


@dataclass(frozen=True)
class Scene:
    """`frames` are the times that were looked at. `tokens` lists the vocabulary's best terms by kind, best first."""

    span: Span
    frames: list[float]
    captions: list[str]
    tokens: dict[str, list[str]]


@dataclass(frozen=True)
class Described:
    text: str
    scenes: list[Scene]

    @property
    def frames(self) -> list[float]:
        return [time for scene in self.scenes for time in scene.frames]


def describe(
    kit: Kit, footage: Footage, phrases: Sequence[str] = (), most: int = SCENES, quotes: Sequence[Quote] = ()
) -> Described:
    """At most `most` captions by `kit.model`, in as many scenes or fewer, with `quotes` among them by time.

    `phrases` only choose the scenes, and only where the footage is too long for all of it to be told.
    """
    scenes = _scenes(kit, footage, phrases, most) if footage.video.has_picture else []
    return Described(narrated(kit, scenes, quotes), scenes)


def narrated(kit: Kit, scenes: Sequence[Scene], quotes: Sequence[Quote] = ()) -> str:
    """Each quote follows the last scene to start before its middle."""
    scenes = scenes or [Scene(Span(start=0, end=0), [], [], {})]
    under: list[list[Quote]] = [[] for _ in scenes]
    later_starts = [scene.span.start for scene in scenes[1:]]
    for quote in sorted(quotes, key=lambda quote: quote.start):
        line = quote.model_copy(update={"text": " ".join(quote.text.split())})
        under[int(np.searchsorted(later_starts, quote.span.middle))].append(line)
    told = [
        vars(scene) | {"order": _order(number, len(scenes)), "quotes": under[number]}
        for number, scene in enumerate(scenes)
    ]
    return kit.prompt("describing.text", scenes=told)


def _order(number: int, count: int) -> str:
    return "First" if number == 0 else "Finally" if number == count - 1 else ("After that", "Then")[number % 2]


def _scenes(kit: Kit, footage: Footage, phrases: Sequence[str], most: int) -> list[Scene]:
    timeline, pieces = footage.timeline, footage.pieces
    if phrases and footage.window.length > most * DENSE_SECONDS:
        core = core_rows(timeline, pieces, footage.matches(phrases).max(axis=0), most)
        held = ((piece, [row for row in core if piece.first <= row < piece.stop]) for piece in pieces)
        chosen = {Stretch(piece.start, piece.end, piece.first, piece.stop): rows for piece, rows in held if rows}
    else:
        parts = stretches(timeline, pieces, most)
        each = 2 if 2 * len(parts) <= min(most, SCENES) else 1  # Two show a change within the scene.
        chosen = {part: telling_rows(timeline, pieces, part, each) for part in parts}
    said = captions.of_rows(kit, footage, [row for rows in chosen.values() for row in rows])
    return [
        Scene(
            Span(start=part.start, end=part.end),
            footage.times(rows),
            list(dict.fromkeys(said[row] for row in rows if row in said)),
            _tokens(kit, footage, part),
        )
        for part, rows in chosen.items()
    ]


def _tokens(kit: Kit, footage: Footage, part: Stretch) -> dict[str, list[str]]:
    """Each second shares one vote among the terms, so that a brief sight counts as well as a lasting one."""
    seen = footage.timeline.vectors[spread(range(part.first, part.stop), VOTING_SECONDS)]
    tokens = {}
    for kind, terms in kit.vocabulary.terms.items():
        if terms:
            logits = SCALE * seen @ kit.vocabulary.vectors(kind, footage.index.encoder).T
            votes = np.sum([softmax(second) for second in logits], axis=0)
            best = np.argsort(-votes, kind="stable")[: TOKENS[kind]]
            tokens[kind] = [terms[row] for row in best if votes[row] >= FEWEST_VOTES * votes.max()]
    return tokens
