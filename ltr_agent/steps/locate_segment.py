"""Find every occurrence of a thing, coarse to fine: the index proposes, and the model confirms and sets the edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from ltr_agent.evidence import VISUAL, Sense
from ltr_agent.models.ledger import BudgetSpent, current_ledger
from ltr_agent.occurrences import accepted, likelihood, runs, span_of
from ltr_agent.progress import report
from ltr_agent.spans import Span, merge
from ltr_agent.steps import judging, key_objects, reading, scoring
from ltr_agent.steps.asking import unanswered
from ltr_agent.steps.judging import Judge, Numbers, Probes, Unusable
from ltr_agent.steps.kit import Kit, Stretch
from ltr_agent.steps.scoring import Scores
from ltr_agent.steps.words import CLEAR, MATCH, STRONG, gather
from ltr_agent.tree import Answer
from ltr_agent.video.footage import Footage
from ltr_agent.video.pieces import Piece

PROMPTS = judging.PROMPTS | scoring.PROMPTS | reading.PROMPTS
# The model sees at most this many pieces. The rest are judged by the seen piece that they look most like.
MOST_SEEN, LOOK_ALIKE = 96, 0.92
# Motion before a fixed camera lifts a piece in the queue by this much, in the index's log odds.
STIR_LIFT = 3.0
# Without a match, a small model is shown this many stirring pieces, and a larger one sheets of any pieces.
STIRS_SWEPT, SHEET_TILES = 24, 16
REFINED_SPANS = 2
WEAK_SIGHT = 0.6


class Sought(Stretch):
    query: str = Field(min_length=1, description='What to find: "a dog barking", "she mentions the budget".')
    presumed: bool = Field(False, description="A question takes it to be there, so a weaker match will do.")
    sense: Sense | None = Field(None, description="Whether it is seen, said or written. By default, the query says.")
    strict: bool = Field(False, description="If it is not seen, a mention of it does not count.")


def create(kit: Kit) -> BaseTool:
    @tool(args_schema=Sought)
    def locate_segment(**arguments: Any) -> dict[str, Any]:
        """Find when something is seen, said or written in a video. `evidence` holds every occurrence, with a score."""
        return _located(kit, Sought(**arguments)).model_dump()

    return locate_segment


def _located(kit: Kit, sought: Sought) -> Answer:
    """The query's own sense is tried first. What is not there may still be in the picture, or in the speech."""
    eye = kit.eye(sought.strategy)
    footage = eye.footage(sought.video, sought.start, sought.end, sought.subtitles)
    sense = kit.sense(footage, sought.query, sought.sense)
    sense = "seen" if sense == "either" and sought.strict else sense

    def in_words(among: Sense, floor: float) -> Answer:
        words = gather(kit, footage, sought.query, among, sought.original)
        # "She speaks" is every sentence, and "a person" is none.
        return (
            reading.nothing(words) if words.general and sense not in ("said", "written") else reading.find(words, floor)
        )

    said = None if sense == "seen" else in_words(sense, CLEAR if sense == "either" else MATCH)
    if said and (sense == "said" or (said.status == "done" and (sense != "either" or sought.presumed))):
        return said
    seen = _in_frames(eye, footage, sought)
    weak = seen.status == "done" and (seen.confidence or 0) < WEAK_SIGHT
    if said and said.status == "done":
        return _both(seen, said) if seen.status == "done" and not weak else said
    if sense in VISUAL and not sought.strict and (weak or seen.status == "not_found"):
        # A weak sight is weighed against subtitles, but is no reason to transcribe.
        said = in_words(sense, STRONG) if weak else in_words("either", MATCH if sense == "either" else CLEAR)
        if said.status == "done":
            return said
    return seen


def _both(seen: Answer, said: Answer) -> Answer:
    spans = merge([*seen.evidence, *said.evidence])
    return seen.model_copy(update={"evidence": spans, "answer": ", ".join(map(str, spans)), "quotes": said.quotes})


def _in_frames(kit: Kit, footage: Footage, sought: Sought) -> Answer:
    for kind in (Scores,) if kit.small else (Numbers, Probes):
        try:
            found = Search(kind(kit, footage, sought.query), sought.presumed).run()
        except Unusable:
            continue  # A host may serve a model that cannot name frames after all.
        found.objects = key_objects.named(kit, footage, sought.query, found)
        return found
    return unanswered()


@dataclass
class Search:
    judge: Judge
    presumed: bool

    def run(self) -> Answer:
        judge, footage = self.judge, self.judge.footage
        label = f"Looking for {judge.query[:40]}"
        queue = sorted(footage.pieces, key=lambda piece: -judge.prior(piece) - STIR_LIFT * bool(piece.stir))
        batch = queue[: judge.batch]
        while batch and len(judge.said) < MOST_SEEN and self._look(batch):
            report(label, len(judge.said), min(len(queue), MOST_SEEN) + 1)
            batch = self._next([piece for piece in queue if piece not in judge.said], batch)
        report(label, 1, 1)
        if not judge.said:
            raise BudgetSpent(current_ledger().capped or "calls")

        odds, seen = self._with_look_alikes(), len(judge.said)
        found = runs(accepted(odds, self.presumed))
        best = likelihood(max(odds.values()))
        if not found:
            examined = f"The index covered {footage.window}, and the model saw {seen} of its {len(queue)} stretches."
            text = f'Not found: "{judge.query}". {examined}'
            return Answer(status="not_found", answer=text, confidence=round(1 - best, 4))
        spans = [span_of(run, odds) for run in found]
        for number in sorted(range(len(spans)), key=lambda number: -spans[number].score)[:REFINED_SPANS]:
            spans[number] = self._refined(found[number], spans[number])
        shown = [max(run, key=lambda piece: (piece in judge.said, odds[piece])).key for run in found]
        text = ", ".join(map(str, spans))
        return Answer(status="done", answer=text, confidence=best, evidence=spans, frames=footage.times(shown))

    def _look(self, pieces: Sequence[Piece]) -> bool:
        """Show the model as many of the pieces as the budget allows, and say whether that was all."""
        count = len(pieces)
        while count and not current_ledger().affords(self.judge.calls(pieces[:count])):
            count -= 1
        if count:
            self.judge.look(pieces[:count])
        return count == len(pieces)

    def _next(self, unseen: list[Piece], last: Sequence[Piece]) -> list[Piece]:
        """The pieces to see next, from those left in the queue; none once the matches have dried up."""
        judge = self.judge
        found = accepted(judge.odds())
        if not found:
            if isinstance(judge, Numbers):
                return unseen[:SHEET_TILES]
            return [piece for piece in unseen if piece.stir][: min(judge.batch, max(0, STIRS_SWEPT - len(judge.said)))]
        touched = {(row, piece.shot) for piece in found for row in (piece.first, piece.stop)}
        beside = [piece for piece in unseen if touched & {(piece.first, piece.shot), (piece.stop, piece.shot)}]
        stirring = any(piece.stir for piece in set(found) & set(last))
        deep = not set(found).isdisjoint(last[len(last) // 2 :])
        further = [piece for piece in unseen if piece not in beside and (deep or (stirring and piece.stir))]
        # Half of each batch goes down the queue, so that one long occurrence cannot use up the search.
        return [*beside[: judge.batch // 2 if further else None], *further][: judge.batch]

    def _with_look_alikes(self) -> dict[Piece, float]:
        odds, vectors = dict(self.judge.odds()), self.judge.footage.timeline.vectors
        if len(odds) >= MOST_SEEN:
            seen = list(odds)
            known = vectors[[piece.key for piece in seen]]
            for piece in self.judge.footage.pieces:
                likeness = known @ vectors[piece.key] - [each.still != piece.still for each in seen]
                if likeness.max() > LOOK_ALIKE:
                    odds.setdefault(piece, odds[seen[likeness.argmax()]])
        return odds

    def _refined(self, run: list[Piece], span: Span) -> Span:
        """An edge at a cut, or where motion starts or stops, is exact. Any other is moved by one more look."""
        footage = self.judge.footage
        tests = {}
        for edge, inner, step in (("start", run[0], -1), ("end", run[-1], 1)):
            number = footage.pieces.index(inner) + step
            outer = footage.pieces[number] if 0 <= number < len(footage.pieces) else inner
            if outer.shot == inner.shot and not (inner.still or outer.still) and abs(outer.key - inner.key) > 1:
                row = (inner.key + outer.key) // 2
                tests[edge] = inner, outer, inner._replace(first=row, stop=row + 1, keys=(row,))
        try:
            if not tests or not self._look([middle for _, _, middle in tests.values()]):
                return span
        except Unusable:
            return span
        odds, edges = self.judge.odds(), {}
        for edge, (inner, outer, middle) in tests.items():
            shows = odds[middle] > (odds.get(inner, 1.0) + odds.get(outer, -1.0)) / 2
            edges[edge] = sum(footage.times([middle.key, (outer if shows else inner).key])) / 2
        return span.model_copy(update=edges)
