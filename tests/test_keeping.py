import re

import pytest

from ltr_agent.exemplars.keeping import with_senses
from ltr_agent.notation import write
from ltr_agent.repair import plan_from


def sense(text):
    return "said" if re.search("say|mention|action item", text) else "told" if "warranty" in text else "seen"


def kept(reply, question, options=()):
    return with_senses(plan_from(reply, question, options), question, sense)


@pytest.mark.parametrize(
    ("question", "reply", "plan"),
    [
        (
            "What is on screen when she mentions the dog?",
            "during: the dog\nlook: What is on screen?",
            "during: she mentions the dog\nlook: What is on screen?",
        ),
        (
            "What is on screen when she mentions the dog?",
            "during: she mentions the dog\nlook: What is on screen when she mentions the dog?",
            "during: she mentions the dog\nlook: What is on screen?",
        ),
        ("While the dog is shown, what does he say?", "during: a dog", "during: a dog\nlook: What does he say?"),
        (
            "What does she say about tax right after the bell?",
            "after: the bell\nlook: What does she say?",
            "after: the bell\nlook: What does she say about tax?",
        ),
        ("List the action items.", "scan: What is happening?", "scan: List the action items."),
        ("What is shown after he mentions tax?", "after: he mentions tax", "after: he mentions tax"),
        ("What follows the part where a dog is shown?", "after: a dog", "after: a dog"),
        ('How often does he say "stop"?', 'count: he says "stop"', 'count: he says "stop"'),
        ("How long is the warranty?", "duration: the warranty", "simple"),
        ("When does he mention the warranty?", "when: the warranty", "when: the warranty"),
        ("What does he say it is?", "at: the end\nlook: What does he say?", "simple"),
        ("What does he say last?", "at: the end\nlook: What does he say?", "at: the end\nlook: What does he say?"),
    ],
    ids=range(12),
)
def test_each_part_keeps_the_sense_of_its_clause(question, reply, plan):
    assert write(kept(reply, question)) == plan


def test_finds_are_searched_for_where_the_question_says():
    plan = kept("first: each option", "Which does he mention first?", ["a dog", "a cat"])
    assert [part.sense for part in plan.parts] == ["said", "said"]
    plan = kept("after: she mentions lunch\ncount: a dog", "How often is a dog seen after she mentions lunch?")
    assert [part.sense for part in plan.parts] == [None, None]
