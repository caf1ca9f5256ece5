"""A space in which questions are close if they need the same kind of plan, whatever their topic.

Text embeddings mostly encode topic, and hardly tell "before" from "after". So a question's embedding and its
skeleton are mapped, by ridge regression on the built-in exemplars, to the form of its plan.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ltr_agent import notation
from ltr_agent.exemplars.features import Skeletons, Vectors, marked, numbered, ridge, unit, words_of
from ltr_agent.exemplars.files import Exemplar

# Both were chosen on benchmarks/planning_questions.txt, where results are flat around them.
RIDGE = 0.2
TOPIC_WEIGHT = 0.25


class KindSpace:
    def __init__(self, exemplars: Sequence[Exemplar], embedded: Vectors) -> None:
        used, framing = Counter[str](), Counter[str]()
        for exemplar in exemplars:
            sought = [part.question for part in notation.read(exemplar.plan).parts if part.kind == "locate"]
            words = set(words_of(exemplar.question))
            used.update(words)
            framing.update(words - set(words_of(" ".join(sought).replace(notation.EACH_OPTION, ""))))
        # Words that mostly name what is sought are topic. The others frame the question.
        frame = {word for word in framing if 2 * framing[word] > used[word]}
        questions = [exemplar.question for exemplar in exemplars]
        self._skeletons = Skeletons.of(questions, frame)

        features = self._skeletons.features(questions, embedded)
        self._centre = features.mean(0)
        traits = [_traits(exemplar.plan) for exemplar in exemplars]
        targets = marked(traits, numbered(sorted(set[str]().union(*traits))))
        self._map = ridge(features - self._centre, unit(targets - targets.mean(0)), RIDGE)

    def place(self, questions: Sequence[str], embedded: Vectors) -> Vectors:
        """Unit vectors. Some topic is kept, to choose among questions of one kind."""
        kinds = unit((self._skeletons.features(questions, embedded) - self._centre) @ self._map)
        return unit(np.hstack([kinds, TOPIC_WEIGHT * unit(embedded)]))


def form_of(plan: str) -> str:
    """A plan without its wording, times or counts, such as "find, look after 1"."""
    draft = notation.read(plan)
    lines = []
    for part in draft.parts:
        scope = part.scope
        words = ["scan" if part.scan else part.kind, scope.relation.replace("whole", "")]
        words += [f"{'nth ' * bool(anchor.occurrence)}{anchor.sibling}" for anchor in scope.anchors]
        lines.append(" ".join(filter(None, [*words, "options" * (part.question == notation.EACH_OPTION)])))
    return ", ".join(filter(None, [*lines, draft.rule])) or notation.SIMPLE


def _traits(plan: str) -> set[str]:
    """The form, its lines and their words, so that forms which share a piece lie closer."""
    form = form_of(plan)
    return {f"{form}.", *form.split(", "), *form.replace(",", "").split()}
