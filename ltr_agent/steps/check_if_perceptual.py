"""Decide whether a question needs splitting, from the first word of its plan."""

from typing import Any

from langchain_core.tools import BaseTool, tool

from ltr_agent.evidence import Sense
from ltr_agent.exemplars.keeping import names_a_moment
from ltr_agent.notation import FIRST_WORD, RULES, opener_of, opens_a_split
from ltr_agent.passages import asks_for_picture, asks_for_speech
from ltr_agent.plan import UNIFORM
from ltr_agent.steps.kit import Kit
from ltr_agent.steps.planning import Planning, Shown
from ltr_agent.steps.words import STRONG, gather

# It is asked with the prompts of split_question.
PROMPTS: dict[str, str] = {}
_TIMING = ("when", "count", "present", "absent", "duration", "precedes", "follows")


def create(kit: Kit) -> BaseTool:
    @tool(args_schema=Shown)
    def check_if_perceptual(**arguments: Any) -> bool:
        """Say whether one look at a video would answer a question (true), or it needs splitting (false)."""
        planning = Planning(kit, Shown(**arguments))
        first_word = planning.request(max_tokens=4, stop=FIRST_WORD)
        reply = planning.known or kit.planner.ask_one(first_word).text
        return not opens_a_split(reply) or (not planning.known and _is_told(kit, planning.shown, opener_of(reply)))

    return check_if_perceptual


def _is_told(kit: Kit, shown: Shown, opener: str) -> bool:
    """Whether the speech answers outright what would have to be worked out from the picture.

    "Why did the bridge fall?" needs three looks in a silent film, and one in a lecture on it.
    """
    if not shown.video or shown.strategy in UNIFORM or opener == "scan":
        return False
    footage = kit.footage(shown.video, shown.start, shown.end, shown.subtitles)
    question = shown.question
    sense, pictured = kit.sense(footage, question), asks_for_picture(question)
    if not footage.video.has_picture and not asks_for_speech(question) and (pictured or opener not in RULES):
        return True
    if pictured or (sense in ("said", "written") and (opener in _TIMING or names_a_moment(question))):
        return False
    if sense == "seen" and (opener in RULES or names_a_moment(question)):
        return False
    needed: Sense = "seen" if sense == "seen" else "either"
    words = gather(kit, footage, question, needed)
    if names_a_moment(question) and sense != "told":  # Then the moment itself must be one that is spoken of.
        return words.best >= STRONG and not asks_for_speech(question)
    return not words.general and words.bear_on(shown.options or [], needed)
