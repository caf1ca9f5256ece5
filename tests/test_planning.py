import pytest

from ltr_agent.errors import InputError
from ltr_agent.plan import Plan
from ltr_agent.repair import plan_from
from ltr_agent.settings import Settings
from ltr_agent.steps import create_steps
from ltr_agent.steps.planning import Planning, Shown
from ltr_agent.testing import FakeModel
from tests.fake_embeddings import WordEmbeddings
from tests.videos import numbered, write_video

ASKED = {"question": "What happens after the dog barks?", "options": ["golf", "darts"]}


def steps_of(reply, sees=False, **settings):
    model = FakeModel(lambda _: reply, sees=sees)
    return create_steps(model, embeddings=WordEmbeddings(), settings=Settings(**settings)), model


@pytest.mark.parametrize(
    ("reply", "perceptual"),
    [
        ("simple", True),
        ("**Simple**", True),
        ("A dog.", True),
        ("after", False),
        ("Plan:\ncount: a dog", False),
    ],
)
def test_the_check_reads_the_plans_first_word(reply, perceptual):
    steps, _ = steps_of(reply)
    assert steps["check_if_perceptual"].invoke({"question": "What?"}) is perceptual


def test_check_and_split_send_one_prompt_with_the_nearest_exemplar_last():
    steps, model = steps_of("after: the dog barks")
    exemplars = steps["retrieve_exemplars"].invoke(ASKED)
    steps["check_if_perceptual"].invoke(ASKED | {"exemplars": exemplars})
    plan = Plan.model_validate(steps["split_question"].invoke(ASKED))
    assert plan == plan_from("after: the dog barks", **ASKED)
    assert model.prompts[0].text == model.prompts[1].text == f"{ASKED['question']}\nOptions: golf; darts"


@pytest.mark.parametrize(("strategy", "images", "side"), [("tree", 1, 512), ("paper", 16, 336)])
def test_a_planner_that_sees_gets_the_same_frames_twice(tmp_path, strategy, images, side):
    clip = write_video(tmp_path / "clip.mp4", [numbered(n, (640, 360)) for n in range(20)])
    steps, model = steps_of("after: the dog barks", sees=True)
    shown = ASKED | {"video": str(clip), "strategy": strategy}
    steps["check_if_perceptual"].invoke(shown)
    kinds = {part["kind"] for part in steps["split_question"].invoke(shown)["parts"]}
    assert kinds == ({"reason"} if strategy == "paper" else {"locate", "look"})
    check, split = model.prompts
    assert check.images == split.images
    assert len(check.images) == images
    assert max(check.images[0].size) <= side


def test_the_users_plan_for_the_same_question_needs_no_call():
    steps, model = steps_of("simple")
    mine = plan_from("after: a puppy with its mouth open", **ASKED)
    steps.kit.exemplars.save(**ASKED, plan=mine)
    assert steps["check_if_perceptual"].invoke(ASKED) is False
    assert Plan.model_validate(steps["split_question"].invoke(ASKED)) == mine
    assert not model.prompts
    assert steps["check_if_perceptual"].invoke(ASKED | {"exemplars": []}) is True


def test_exemplars_vote_only_for_a_planner_in_this_process():
    def votes(steps, **given):
        return dict(Planning(steps.kit, Shown(**ASKED, **given)).request().bias)

    local = create_steps(FakeModel(str), "local:never-loaded", embeddings=WordEmbeddings())
    cast = votes(local)
    assert max(cast, key=cast.get) == "after"
    assert votes(local, exemplars=[]) == votes(steps_of("simple")[0]) == {}


def test_a_question_about_speech_gets_more_instructions_and_keeps_its_sense():
    steps, model = steps_of("first: each option")
    for question, sense in (("Which is shown first?", None), ("Which is mentioned first?", "said")):
        parts = steps["split_question"].invoke(ASKED | {"question": question})["parts"]
        assert [part["sense"] for part in parts] == [sense, sense]
        assert ("speech" in model.prompts[-1].system) == bool(sense)


def test_prompts_can_be_replaced_and_a_question_is_not_a_template():
    steps, model = steps_of("simple", prompts={"split_question": "Q: {{ question }}", "split_question.system": "Plan."})
    steps["split_question"].invoke({"question": "{{ 7 * 7 }}"})
    assert (model.prompts[0].system, model.prompts[0].text) == ("Plan.", "Q: {{ 7 * 7 }}")


@pytest.mark.parametrize("step", ["retrieve_exemplars", "check_if_perceptual", "split_question"])
def test_an_empty_question_is_refused(step):
    with pytest.raises(InputError, match="empty"):
        steps_of("simple")[0][step].invoke({"question": " "})


@pytest.mark.real
def test_the_default_planner_plans():
    steps = create_steps()
    assert steps["check_if_perceptual"].invoke({"question": "What colour is the heron?"})
    find, look = Plan.model_validate(steps["split_question"].invoke(ASKED)).parts
    assert ("bark" in find.question, look.scope.relation, look.options) == (True, "after", ASKED["options"])
    assert len(steps["split_question"].invoke({"question": "Why does the heron fly away?"})["parts"]) >= 2
