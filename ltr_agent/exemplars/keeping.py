"""Putting back the words that say where an answer lies, when a planner has dropped them. Pure."""

import re
from collections.abc import Callable

from ltr_agent.evidence import VISUAL, Sense
from ltr_agent.passages import asks_for_picture, topic
from ltr_agent.plan import Plan
from ltr_agent.quantities import times_in
from ltr_agent.wording import content

_JOINER = (
    r"(?<!such )\b(?:(?:right|just|straight|directly|immediately|shortly) )?"
    r"(?:when|while|whilst|as|after|before|during|once|at the (?:moment|time|point)(?: when| that)?)\b"
)
_CLAUSE_BREAK = re.compile(f",|{_JOINER}", re.IGNORECASE)
_MOMENT = re.compile(rf"{_JOINER} (?!(?:do|does|did|is|are|was|were|will|has|have|can|should)\b)\w", re.IGNORECASE)
_SEQUENCE = re.compile(
    r"\b(?:after|before|follow|next|prior|prev|preced|then|later|earl|once|lead|until)", re.IGNORECASE
)
_EDGE = re.compile(r"\b(?:start|begin|open|first|intro|end|clos|last|final|conclu|outro)", re.IGNORECASE)


def names_a_moment(question: str) -> bool:
    """Whether it has a clause such as "while she sings", or a stated time."""
    return bool(_MOMENT.search(question) or times_in(question))


def with_senses(plan: Plan, question: str, sense: Callable[[str], Sense]) -> Plan:
    """A part is searched or answered by the sense of its own words, so each gets that of its clause of the question."""
    asked = sense(question)
    if asked == "seen":
        return plan
    if asked not in VISUAL and _misread(plan, question, asked, sense):
        return Plan()
    plan = plan.model_copy(deep=True)
    clauses = [clause.strip(" ?.") for clause in _CLAUSE_BREAK.split(question) if re.search(r"\w", clause)]
    anchors = {anchor.sibling for part in plan.parts for anchor in part.scope.anchors}
    main = dict.fromkeys(clauses)
    for find in (plan.parts[number - 1] for number in anchors):
        clause = max(clauses, key=lambda clause: len(content(clause) & content(find.question)), default="")
        if clauses[1:] and content(clause) & content(find.question):
            main.pop(clause, None)
            # "the goats" for "we hear about the goats"; "she explains" for "she explains the tides".
            lost = sense(find.question) in VISUAL and sense(clause) in ("said", "written")
            if lost or (topic(clause) and not topic(find.question)):
                find.question = clause
    split = 0 < len(main) < len(clauses)
    rest = f"{', '.join(main)}?" if split else question
    wanted = sense(rest)

    at_once = not _SEQUENCE.search(question) and (asked not in VISUAL or names_a_moment(question))
    others = [part for number, part in enumerate(plan.parts, 1) if number not in anchors]
    for part in others:
        if part.scope.relation in ("before", "after") and at_once:
            part.scope.relation = "during"
        if part.kind == "locate":
            part.sense = wanted if wanted in ("said", "written") else None
        elif len(others) == 1:
            changed = (sense(part.question) in VISUAL) != (wanted in VISUAL)
            # "What does she say?" for "What does she say about tax?"
            vaguer = split and wanted not in VISUAL and content(part.question) < content(rest)
            if vaguer or (changed and (split or not anchors)):
                part.question = rest[0].upper() + rest[1:]
            # If the question is about speech and its moment is a sight, then the speech is what it asks for.
            sights = {sense(plan.parts[number - 1].question) for number in anchors} == {"seen"}
            heard = "said" if asked == "said" and wanted in VISUAL else wanted
            part.sense = heard if sights and heard != "seen" and not asks_for_picture(rest) else None
    return plan


def _misread(plan: Plan, question: str, asked: Sense, sense: Callable[[str], Sense]) -> bool:
    """Whether a plain fact was taken for something to time, or was put at a time that the question does not name."""
    if len(plan.parts) != 1:
        return False
    if plan.rule in ("when", "duration", "count"):
        return asked == sense(plan.parts[0].question) == "told"
    return (
        not plan.rule
        and plan.parts[0].scope.relation == "stated"
        and not (_EDGE.search(question) or times_in(question))
    )
