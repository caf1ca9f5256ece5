import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltr_agent import notation
from ltr_agent.exemplars.files import BUILT_IN, read_file
from ltr_agent.notation import write, write_numbered
from ltr_agent.plan import Anchor, Part, Plan, Scope
from ltr_agent.quantities import times_in
from ltr_agent.repair import flattened, plan_from

SPORTS = ["golf", "darts"]
HAPPENING = "What is happening?"


def repaired(reply, question="What happens after the dog barks?", options=(), shown=()):
    return write_numbered(plan_from(reply, question, options, shown), options).replace("\n", " / ")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("after: a dog", f"find: a dog / look after #1: {HAPPENING}"),
        ("while: a dog\nlook: Who?", "find: a dog / look during #1: Who?"),
        ("between: a cat and a dog", f"find: a cat / find: a dog / look between #1 and #2: {HAPPENING}"),
        ("after: a cat\ncount: a dog", "find: a cat / find after #1: a dog / answer: count"),
        ("after: a cat\nbefore: a dog\nscan: Who?", "find: a cat / find after #1: a dog / scan before #2: Who?"),
        (
            "before: a dog\nlook: Who?\nafter: a dog\nlook: Where?",
            "find: a dog / look before #1: Who? / look after #1: Where?",
        ),
        ("follows: a cat; a dog", "find: a dog / find: a cat / answer: precedes"),
        (
            "Here is the plan:\n```\n1. **Find:** a dog\n2. Look after #1: Who?\n```",
            "find: a dog / look after #1: Who?",
        ),
        ("find: a dog\nfind: A dog\nlook after #2: Who?\nlook after #1: Who?", "find: a dog / look after #1: Who?"),
        ("find: a dog\nlook before #7: Who?", "find: a dog / look before #1: Who?"),
        (
            "find after #2: a dog\nfind after #1: a cat\nanswer: when",
            "find: a dog / find after #1: a cat / answer: when",
        ),
        ("first: a dog", "find: a dog / answer: when"),
        ("count: a dog\ncount: a cat", "find: a dog / answer: count"),
        ("find: a dog", "find: a dog / look during #1: What happens after the dog barks?"),
    ],
)  # fmt: skip
def test_replies_are_read_and_repaired(reply, expected):
    assert repaired(reply) == expected


@pytest.mark.parametrize(
    "reply",
    ["", "simple", "The dog runs off.", "answer: count", "look: Who?", "first: each option", "after:"],
)
def test_an_unusable_reply_is_the_empty_plan(reply):
    assert plan_from(reply, "What happens after the dog barks?") == Plan()


def test_only_the_look_that_answers_outright_gets_the_options():
    assert [p.options for p in plan_from("after: a dog", "?", SPORTS).parts] == [[], SPORTS]
    assert not any(p.options for p in plan_from("look: Who?\nlook: Where?", "?", SPORTS).parts)


def test_options_become_things_to_find():
    plan = plan_from("absent: each option", "Which is missing?", SPORTS)
    assert [(p.kind, p.question, p.stands_for) for p in plan.parts] == [
        ("locate", "golf", 0),
        ("locate", "darts", 1),
    ]
    assert plan_from("absent: the activity", "Which activity is missing?", SPORTS) == plan
    named = plan_from("first: playing darts; golfing", "Darts or golf first?", SPORTS)
    assert [p.stands_for for p in named.parts] == [1, 0]


@pytest.mark.parametrize("options", [["1", "2"], ["yes", "no"], ["10 seconds", "a minute"], ["once", "3 times"]])
def test_numbers_and_verdicts_are_not_looked_for(options):
    assert plan_from("most: each option", "How much?", options) == Plan()


def test_a_count_of_numeric_options_counts_what_the_question_names():
    question = "How many times does the scene with a dog appear in the video?"
    assert repaired("count: each option", question, ["1", "2"]) == "find: a dog / answer: count"
    assert repaired("count: each option", "How many dogs are there?", ["1", "2"]) == "simple"


def test_orderings_give_their_events():
    plan = plan_from("order: each option", "Which order?", ["Golf, then darts.", "darts -> golf"])
    assert [(p.question, p.stands_for) for p in plan.parts] == [("golf", None), ("darts", None)]


def test_words_copied_from_an_exemplar_are_dropped_but_a_paraphrase_is_kept():
    shown = ["What does the chef do after the kettle boils?"]
    assert repaired("after: the kettle boils", shown=shown) == "simple"
    assert repaired("after: a puppy yapping", shown=shown).startswith("find: a puppy yapping")
    assert repaired("after: a dog\nlook: Where is the chef?", shown=shown).endswith("after the dog barks?")


@pytest.mark.parametrize(
    ("reply", "question", "start", "end"),
    [
        ("at: 1:45", "Who is there at 1:45?", 105, 105),
        ("at: 2:10", "Who is there at 1:45?", 105, 105),
        ("at: 1:30", "Who is there ninety seconds in?", 90, 90),
        ("between: 2 and 3 minutes", "Who is there from 2 to 3 minutes?", 120, 180),
        ("during: the last 10 seconds", "Who is in the last 10 seconds?", -10, None),
        ("during: the first minute", "Who is in the first minute?", None, 60),
        ("after: 5:00", "Who comes after 5:00?", 300, None),
        ("at: the end", "How does it finish?", -5, None),
    ],
)
def test_stated_times(reply, question, start, end):
    assert [p.scope for p in plan_from(reply, question).parts] == [Scope(relation="stated", start=start, end=end)]


def test_a_made_up_time_is_dropped():
    assert plan_from("at: 1:45\nlook: Who?", "Who is there?") == Plan()


@pytest.mark.parametrize(
    ("sentence", "seconds"),
    [
        ("at 01:02:03.5", [3723.5]),
        ("1 minute 30 seconds in", [90]),
        ("at 1m30s", [90]),
        ("two and a half minutes", [150]),
        ("half a minute", [30]),
        ("the twenty-five second mark", [25]),
        ("in minute 3", [180]),
        ("between 1 minute and 2 minutes", [60, 120]),
        ("between 10 s and 20 s", [10, 20]),
        ("for a second time, the 2nd", []),
    ],
)
def test_times_in_a_sentence(sentence, seconds):
    assert times_in(sentence) == seconds


@pytest.mark.parametrize(
    ("text", "occurrence"),
    [
        ("the second time a dog", 2),
        ("a dog for the 3rd time", 3),
        ("the last time a dog", -1),
        ("a dog", None),
    ],
)
def test_occurrences(text, occurrence):
    find, look = plan_from(f"after: {text}", f"What happens after {text}?").parts
    assert (find.question, look.scope.anchors) == ("a dog", [Anchor(sibling=1, occurrence=occurrence)])


def test_every_built_in_plan_needs_no_repair():
    for exemplar in read_file(BUILT_IN):
        plan = plan_from(exemplar.plan, exemplar.question, exemplar.options)
        draft = notation.read(exemplar.plan)
        assert len(plan.parts) >= len(draft.parts), exemplar
        if draft.rule != notation.FOLLOWS and notation.EACH_OPTION not in exemplar.plan:
            assert [p.scope for p in plan.parts] == [p.scope for p in draft.parts], exemplar
            assert plan.rule == draft.rule, exemplar


def test_a_direct_look_is_not_written():
    after = Scope(relation="after", anchors=[Anchor(sibling=2)])
    parts = [
        Part(question="Why?", direct=True),
        Part(kind="locate", question="a\ndog"),
        Part(question="Who?", scope=after),
    ]
    assert write(Plan(parts=parts)) == "after: a dog\nlook: Who?"


@pytest.mark.parametrize(
    ("written", "sought"),
    [
        ("the scene with a dog", "a dog"),
        ("The part where we see a man rowing", "a man rowing"),
        ('the "tango" segment', "tango"),
        ("a red kite is shown", "a red kite"),
        ("a shot put", "a shot put"),
        ("the scene", "the scene"),
        ("a man fitting a spare part", "a man fitting a spare part"),
        ("a shot of espresso", "a shot of espresso"),
    ],
)
def test_a_find_describes_only_what_is_seen(written, sought):
    assert plan_from(f"count: {written}", "How often?").parts[0].question == sought


def test_why_looks_around_the_event():
    shown = ["What happens just before the kite lands?"]
    find, *looks = plan_from("why: the man picks up the bottle", "Why does he pick up the bottle?", [], shown).parts
    assert [look.scope.relation for look in looks] == ["before", "during", "after"]
    assert all(find.question in look.question for look in looks)


@pytest.mark.parametrize(
    ("reply", "question", "ends"),
    [
        ("after: blue\nlook: Which colour?", 'After "blue": What comes after blue?', True),
        ("when: blue", 'When, if ever, is "blue" seen?', True),
        ("at: 1:05\nlook: Who?", "At 1:05: Who is there?", True),
        ("why: he waves", 'After "blue": Why does he wave?', False),
        ("after: blue", 'What comes after "blue"?', False),
    ],
)
def test_a_flat_part_that_restates_its_scope_is_a_leaf(reply, question, ends):
    assert (flattened(plan_from(reply, question), question) == Plan()) is ends


def test_the_papers_plans_are_flat_and_end():
    question = "What happens after the dog barks?"
    flat = flattened(plan_from("after: the dog barks", question), question)
    assert flat == Plan(parts=[Part(kind="reason", question=part.question) for part in flat.parts])
    assert [("the dog barks" in part.question) for part in flat.parts] == [True, True]
    for part in flat.parts:
        assert flattened(plan_from("after: the dog barks", part.question), part.question) == Plan()


@pytest.mark.parametrize(
    ("reply", "complete"),
    [
        ("simple", True),
        ("after: a dog", False),
        ("count: a dog", False),
        ("count: a dog\n", True),
        ("look: A\n" * 3, True),
    ],
)
def test_generation_stops_when_the_plan_is_complete(reply, complete):
    assert bool(re.search(notation.COMPLETE, reply)) == complete


things = st.sampled_from(["a dog", "a cat", "golf", "each option", "1:45", "a dog; a cat", "the last time a cat", ";"])
scopes = st.sampled_from(["", "", " after #1", " before #2", " during #9", " between #1 and #3", " after", " at 1:45"])
lines = st.one_of(
    st.builds("{}{}: {}".format, st.sampled_from(list(notation.VERBS)), scopes, things),
    st.builds("{}: {}".format, st.sampled_from(["after", "before", "between", "at"]), things | st.text(max_size=8)),
    st.builds("{}: {}".format, st.sampled_from(notation.RULES), things),
    st.builds("answer: {}".format, st.sampled_from(notation.RULES)),
    st.text(max_size=20),
)
replies = st.lists(lines, max_size=10).map("\n".join)
QUESTION = "Is there a dog at 1:45, or the last time a cat?"


@settings(max_examples=400)
@given(replies, st.sampled_from([[], SPORTS, ["1", "2"], ["a dog", "a dog", ""]]))
def test_any_reply_gives_a_valid_plan(reply, options):
    plan = plan_from(reply, QUESTION, options, ["What does the cat do?"])
    for number, part in enumerate(plan.parts, 1):
        assert part.question.strip()
        assert part not in plan.parts[: number - 1]
        assert len(part.scope.anchors) == {"whole": 0, "stated": 0, "between": 2}.get(part.scope.relation, 1)
        for anchor in part.scope.anchors:
            assert 0 < anchor.sibling < number
            assert plan.parts[anchor.sibling - 1].kind == "locate"
    if plan.rule:
        needed = 1 if plan.rule in ("count", "duration", "when", "present") else 2
        assert sum(part.kind == "locate" for part in plan.parts) >= needed


@settings(max_examples=200)
@given(replies)
def test_a_written_plan_reads_back_the_same(reply):
    plan = plan_from(reply, QUESTION)
    assert plan_from(write(plan), QUESTION) == plan
