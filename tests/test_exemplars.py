import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ltr_agent.errors import InputError, StoreError
from ltr_agent.exemplars import ExemplarBank, files
from ltr_agent.exemplars.embeddings import MODEL, MiniLM
from ltr_agent.exemplars.kinds import form_of
from ltr_agent.models.hub import model_folder
from ltr_agent.plan import Plan
from ltr_agent.repair import plan_from
from ltr_agent.text_files import LARGEST_FILE
from tests.fake_embeddings import WordEmbeddings

WELD = "How many times is the weld inspected?"
TORCH = "count: a torch on a seam"


@pytest.fixture
def bank():
    return ExemplarBank(WordEmbeddings())


def test_the_built_in_bank_is_large_and_has_no_repeats():
    exemplars = files.read_file(files.BUILT_IN)
    assert len({exemplar.key for exemplar in exemplars}) == len(exemplars) >= 150


@pytest.mark.parametrize("relation", ["before", "after"])
def test_kind_outweighs_topic(bank, relation):
    nearest = bank.nearest(f"What happens {relation} the whistle is blown?", [], 2)
    assert [exemplar.plan.split(":")[0] for exemplar in nearest] == [relation, relation]


def test_three_exemplars_offer_a_second_form(bank):
    assert len({form_of(exemplar.plan) for exemplar in bank.nearest(WELD, [], 3)}) == 2


def test_plans_over_options_need_options(bank):
    assert "each option" in bank.nearest("Which of these is last?", ["a", "b"], 1)[0].plan
    assert not any("each option" in each.plan for each in bank.nearest("Which of these is last?", [], 5))


SENSES = {
    "green": "seen",
    "What comes after blue?": "seen",
    "How many times is yellow shown?": "seen",
    "a man talking to a dog": "seen",
    "he mentions the ladder": "said",
    "What does she say about the roof?": "said",
    "What is written on the crate?": "written",
    "How much will the ladder cost?": "told",
}


def test_where_an_answer_lies(bank):
    with ThreadPoolExecutor(4) as threads:
        assert dict(zip(SENSES, threads.map(bank.sense, SENSES), strict=True)) == SENSES


@pytest.mark.parametrize("text", ["", "???", "狗", "\udc80"], ids=range(4))
def test_text_with_no_known_word_is_looked_for(bank, text):
    assert bank.sense(text) in ("seen", "either")


def test_only_a_question_about_words_gets_exemplars_about_words(bank):
    assert {each.sense for each in bank.nearest("When is the cake shown?", [], 50)} == {"seen"}
    assert bank.nearest("When does he mention the cake?")[0].plan == "when: he mentions the deadline"


def test_a_saved_exemplar_leads_for_similar_questions_only(bank):
    assert not bank.nearest(WELD)[0].own
    ExemplarBank(WordEmbeddings()).save(WELD, [], plan_from(TORCH, WELD))
    assert bank.nearest("How many times is the joint inspected?")[0].plan == TORCH
    assert not any(each.own for each in bank.nearest("What happens after the kite lands?"))


def test_saving_replaces_the_plan_of_the_same_question(bank):
    question = "What happens after the kettle boils?"
    bank.save(question, [], plan_from("after: steam", question))
    bank.save(question.lower(), [], Plan())
    same = [each.plan for each in bank.nearest(question, [], 20) if each.key == files.key_of(question, [])]
    assert same == ["simple"]


def test_processes_saving_at_once_lose_nothing():
    code = "import sys; from ltr_agent.exemplars.files import save\n"
    code += "for n in range(15): save(f'{sys.argv[1]} {n}', [], 'simple')"
    savers = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "abc"]
    assert [saver.wait() for saver in savers] == [0, 0, 0]
    assert len(files.read_file(files.saved_file())) == 45


def test_a_failed_save_names_the_file(bank, ltr_home):
    ltr_home.write_text("a file where the folder should be")
    with pytest.raises(StoreError, match=r"exemplars\.jsonl"):
        bank.save(WELD, [], Plan())


def test_a_users_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "mine.jsonl"
    path.write_bytes(
        ("\r\n" + json.dumps({"question": WELD, "options": [1, 2], "plan": TORCH}) + "\r\n").encode("utf-8-sig")
    )
    nearest = ExemplarBank(WordEmbeddings(), [path]).nearest(WELD, ["1", "2"])[0]
    assert (nearest.plan, nearest.options, nearest.own) == (TORCH, ["1", "2"], True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b"\xff\xfe", "Cannot read"),
        (b"\nnot json", "line 2: Invalid JSON"),
        (b'{"question": "Why?"}', "line 1: plan: Field required"),
        (b'{"question": "Why?", "plan": "guess: it"}', "'guess: it' is not a line of a plan"),
        (b" " * (LARGEST_FILE + 1), "limit of 5 MB"),
    ],
    ids=range(6),
)
def test_a_faulty_file_is_named_when_first_needed(tmp_path, content, cause):
    path = tmp_path / "mine.jsonl"
    if content:
        path.write_bytes(content)
    bank = ExemplarBank(WordEmbeddings(), [path])
    with pytest.raises(InputError, match=cause):
        bank.nearest(WELD)


def test_the_default_models_vectors_are_cached_and_a_damaged_cache_is_made_again(monkeypatch, ltr_home):
    embedded = []

    def embed(_, texts):
        embedded.extend(texts)
        return WordEmbeddings().embed_documents(texts)

    monkeypatch.setattr(MiniLM, "embed_documents", embed)
    first = ExemplarBank().nearest(WELD)
    embedded.clear()
    assert (ExemplarBank().nearest(WELD), embedded) == (first, [WELD])
    for cached in ltr_home.glob("cache/exemplars/*"):
        cached.write_bytes(cached.read_bytes()[:99])
    assert ExemplarBank().nearest(WELD) == first
    assert len(embedded) > 150


@pytest.mark.real
def test_the_default_embeddings_equal_those_of_transformers():
    from transformers import AutoModel, AutoTokenizer

    texts, folder = ["What comes after the dog barks?", "Why?"], model_folder(MODEL)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for text, vector in zip(texts, MiniLM().embed_documents(texts), strict=True):
        states = model(**tokenizer(text, return_tensors="pt")).last_hidden_state
        assert vector == pytest.approx(states[0].mean(0).tolist(), abs=1e-4)


@pytest.mark.real
def test_the_default_embeddings_find_the_kind_of_an_unseen_wording():
    assert ExemplarBank().nearest("Tally how often a heron dives.")[0].plan.startswith("count:")


@pytest.mark.real
def test_the_default_embeddings_tell_where_the_answer_to_an_unseen_wording_lies():
    bank = ExemplarBank()
    # "either" still ends at the picture, unless the speech clearly holds the answer.
    assert {text: bank.sense(text).replace("either", "seen") for text in SENSES} == SENSES
