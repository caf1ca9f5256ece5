"""From whatever a planner wrote to a plan that the tree can run. Pure."""

import re
from collections.abc import Sequence

from ltr_agent.notation import AROUND, EACH_OPTION, FOLLOWS, read
from ltr_agent.plan import Anchor, Part, Plan, Scope
from ltr_agent.quantities import TIME, ordinal_name, times_in
from ltr_agent.scopes import EDGE, stated_text
from ltr_agent.wording import best_match, content, orderings, tokens

MOST_LINES = 8
# Rules that compare parts, with what each still means when there is only one part.
_COMPARING = {
    "first": "when", "last": "when", "order": "when", "longest": "duration", "shortest": "duration",
    "most": "count", "absent": None, "precedes": "present", FOLLOWS: "present",
}  # fmt: skip
_VERDICTS = frozenset({"yes", "no", "true", "false", "before", "after", "once", "twice", "never", "times"})
_FOOTAGE = "scene|part|clip|segment|footage|(?<=the )shot|section|portion|bit|stretch|moment|sequence"
# Words about the footage, before or after what it shows. An encoder would look for them too.
_FRAMING = re.compile(
    rf"^(?:(?:the|a|an|each) (?:{_FOOTAGE}) (?:of|with|where|when|in which|about|showing|featuring|that shows) "
    r"|the one (?:with|where) |(?:we|you) (?:see|saw|watch|get to see) |the video (?:shows|(?:cuts|switches) to) )+"
    r"| (?:(?:is|are|being) (?:shown|seen)|(?:is |are )?on screen|in the video)$",
    re.IGNORECASE,
)
_NAMED_FOOTAGE = re.compile(
    r"^(?:the )?((?!(?:the|an?) )\S+(?: \S+){0,2}?) (?:scene|part|clip|segment|footage|bit)s?$", re.IGNORECASE
)
_COUNTED = re.compile(
    r"(?:how many times|how often) (?:does|do|did|is|are|was|were) (.+?)(?: (?:appear|occur|happen|shown|seen))?"
    r"(?: in (?:the|this) \w+)?\W*$",
    re.IGNORECASE,
)
# How `flattened` opens a part: with its scope, or as a search.
_FLAT_OPENING = re.compile(r'(?:After|Before|During|Between|At) (?:[^"]*".*"|[\w: ]+): |When, if ever, is ".*" seen\?')


def plan_from(reply: str, question: str, options: Sequence[str] = (), shown: Sequence[str] = ()) -> Plan:
    """The plan in `reply`, or the empty plan if none can be had.

    `shown` holds the questions of the exemplars in the prompt, whose words a small planner may copy.
    """
    draft = read(reply)
    builder = _Builder(question, options, shown)
    for line, part in enumerate(draft.parts[:MOST_LINES], 1):
        builder.add(line, part)
    return builder.finish(draft.rule)


def flattened(plan: Plan, question: str) -> Plan:
    """The plan as the LTR paper has them: self-contained questions, with no scopes and no rule."""
    asked = []
    for part in plan.parts:
        where = stated_text(part.scope)
        if part.scope.anchors:
            events = [
                f'{f"the {ordinal_name(a.occurrence)} " if a.occurrence else ""}"{plan.parts[a.sibling - 1].question}"'
                for a in part.scope.anchors
            ]
            where = f"{part.scope.relation} {' and '.join(events)}"
        text = f'When, if ever, is "{part.question}" seen?' if part.kind == "locate" else part.question
        asked.append(f"{where[0].upper()}{where[1:]}: {text}" if where else text)
    # A question that is one of its own parts is as simple as it will get.
    if tokens(question) in map(tokens, asked) or _restates(plan, question):
        return Plan()
    return Plan(parts=[Part(kind="reason", question=text) for text in dict.fromkeys(asked)])


def _restates(plan: Plan, question: str) -> bool:
    """Whether `question` is a flattened part, and `plan` only narrows it to where it already is."""
    opening = _FLAT_OPENING.match(question)
    places = [part.question if part.kind == "locate" else stated_text(part.scope) for part in plan.parts]
    return opening is not None and any(places) and content(" ".join(places)) <= content(opening[0])


def _described(thing: str) -> str:
    """From "the scene with a dog" to "a dog"."""
    bare = _FRAMING.sub("", thing.strip(" .?\"'"))
    bare = _NAMED_FOOTAGE.sub(r"\1", bare).strip("\"'") or thing
    return bare + '"' * (bare.count(' "') == bare.count('"') == 1)  # As in: he says "stop"


class _Builder:
    """Takes a draft's lines in order, so that an anchor can only name what is already there."""

    def __init__(self, question: str, options: Sequence[str], shown: Sequence[str]) -> None:
        self.question, self.options = question, list(options)
        self.own = content(" ".join([question, *options]))
        self.foreign = content(" ".join(shown)) - self.own - content(" ".join(AROUND.values()))
        self.parts: list[Part] = []
        self.number_of: dict[int, int | None] = {}  # By line. None: the line was dropped.

    def add(self, line: int, part: Part) -> None:
        scope = self._scope(part.scope)
        if part.kind != "locate":
            text = self.question if content(part.question) & self.foreign else part.question
            again = part.kind == "reason" and tokens(text) == tokens(self.question)
            self._append(Part(kind="look" if again else part.kind, question=text, scope=scope, scan=part.scan))
        elif part.question == EACH_OPTION:
            self._add_options(scope)
        else:
            words = content(part.question)
            # A bare number is the planner's guess at the answer.
            copied = len(words & self.foreign) > len(words & self.own) or part.question.strip(" .").isdigit()
            thing = Part(kind="locate", question=_described(part.question), scope=scope)
            self.number_of[line] = None if copied else self._append(thing)

    def finish(self, rule: str | None) -> Plan:
        rule = self._completed(rule)
        parts = self.parts
        if rule == FOLLOWS:
            rule = self._swap_last_two()
        if not rule and len(parts) == 1 and parts[0].kind == "locate":
            self._append(Part(question=self.question, scope=Scope(relation="during", anchors=[Anchor(sibling=1)])))
        looks = [part for part in parts if part.kind != "locate"]
        if len(parts) == 1 and looks and not (parts[0].scan or parts[0].scope.relation == "stated"):
            return Plan()
        if not rule and len(looks) == 1 and looks[0] is parts[-1] and not looks[0].scan:
            looks[0].options = self.options
        if rule in _COMPARING or rule == "present":
            self._match_options()
        return Plan.model_validate({"parts": parts, "rule": rule})

    def _append(self, part: Part) -> int:
        """The number of `part`, or of the earlier one that it repeats."""
        keys = [(p.kind, tokens(p.question), p.scope, p.stands_for) for p in [*self.parts, part]]
        number = keys.index(keys[-1]) + 1
        if number > len(self.parts):
            self.parts.append(part)
        return number

    def _add_options(self, scope: Scope) -> None:
        if orders := orderings(self.options):
            for step in orders[0]:
                self._append(Part(kind="locate", question=step, scope=scope))
        elif len(self.options) > 1 and any(map(_is_a_thing, self.options)):
            for index, option in enumerate(self.options):
                if option.strip():
                    self._append(Part(kind="locate", question=option, scope=scope, stands_for=index))

    def _located(self) -> list[int]:
        return [number for number, part in enumerate(self.parts, 1) if part.kind == "locate"]

    def _candidates(self) -> list[int]:
        """The located parts that no other part takes its scope from."""
        named = {anchor.sibling for part in self.parts for anchor in part.scope.anchors}
        return [number for number in self._located() if number not in named]

    def _scope(self, scope: Scope) -> Scope:
        if scope.relation == "stated":
            return self._stated(scope)
        located = [number for number in self.number_of.values() if number]
        if scope.relation == "whole" or not located:
            return Scope()
        anchors = []
        for anchor in scope.anchors or [Anchor(sibling=0)]:
            number = self.number_of.get(anchor.sibling, located[-1])
            if number is None:
                return Scope()
            anchors.append(Anchor(sibling=number, occurrence=anchor.occurrence))
        if scope.relation == "between" and anchors[0] == anchors[-1]:
            one, other = located[-2:] if len(located) > 1 else located * 2
            nth = (1, 2) if one == other else (None, None)
            anchors = [Anchor(sibling=one, occurrence=nth[0]), Anchor(sibling=other, occurrence=nth[1])]
        return Scope(relation=scope.relation, anchors=anchors)

    def _stated(self, scope: Scope) -> Scope:
        """A time that the planner changed is put back as the question has it. One it made up is dropped."""
        asked = times_in(self.question)
        written = sorted({abs(time) for time in (scope.start, scope.end) if time is not None})
        edge = (scope.start, scope.end) in ((None, EDGE), (-EDGE, None))
        if edge or all(time in asked for time in written):
            return scope
        if len(asked) != len(written):
            return Scope()
        right = dict(zip(written, sorted(asked), strict=True))
        start, end = (t if t is None else right[abs(t)] * (-1 if t < 0 else 1) for t in (scope.start, scope.end))
        return Scope(relation="stated", start=start, end=end)

    def _completed(self, rule: str | None) -> str | None:
        """The rule that the parts can bear out, after adding the options if it needs them."""
        if not rule and any(part.stands_for is not None for part in self.parts[-1:]):
            return "present"
        if rule in _COMPARING and rule not in ("precedes", FOLLOWS) and not self._candidates()[1:]:
            self._choose_among_options()
        if rule == "count" and not self.parts and (counted := _COUNTED.search(self.question)):
            self._append(Part(kind="locate", question=_described(counted[1])))
        if not self._candidates():
            return None
        if rule in _COMPARING and len(self._candidates()) < 2:
            return _COMPARING[rule]
        return rule

    def _choose_among_options(self) -> None:
        before, self.parts = self.parts, []
        self._add_options(Scope())
        self.parts = self.parts or before

    def _swap_last_two(self) -> str:
        # Nothing is anchored to either, but the later one may itself need a part that lies between them.
        former = self._candidates()[-2]
        self.parts.append(self.parts.pop(former - 1))
        for part in self.parts:
            part.scope = part.scope.model_copy(deep=True)
            for anchor in part.scope.anchors:
                anchor.sibling -= anchor.sibling > former
        return "precedes"

    def _match_options(self) -> None:
        """Tie each thing named in the question to the option that names it, if that is plain for all."""
        parts = [self.parts[number - 1] for number in self._candidates()]
        if len(parts) < 2 or orderings(self.options) or any(part.stands_for is not None for part in parts):
            return
        matches = [best_match(part.question, self.options) for part in parts]
        if None not in matches and len(set(matches)) == len(matches):
            for part, match in zip(parts, matches, strict=True):
                part.stands_for = match


def _is_a_thing(option: str) -> bool:
    return bool(set(tokens(TIME.sub(" ", option.casefold()))) - _VERDICTS - {"about", "to", "at", "time"})
