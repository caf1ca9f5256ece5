"""ChatLocal against stock transformers, on tiny random models of each architecture."""

import asyncio
import base64
import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import torch
from huggingface_hub import constants
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from PIL import Image, ImageDraw

from ltr_agent.errors import InputError, ModelError
from ltr_agent.models.local import ChatLocal, int8, lean, llama, loading, smolvlm
from ltr_agent.models.local.job import make_job
from ltr_agent.models.local.stock import RESUMABLE
from tests import tiny_models

YES_NO = ["yes", "no"]
needs_int8 = pytest.mark.skipif(not int8.is_fast_on(torch.device("cpu")), reason="needs an x86 processor")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        return folder, *tiny_models.build(architecture, folder)

    # Threads gain nothing at this size, and stall badly on a busy machine.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield build
    torch.set_num_threads(threads)


@pytest.fixture
def local(built, tmp_path, monkeypatch):
    """Makes ChatLocals that start with empty caches."""
    monkeypatch.setattr(loading, "_engines", {})
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path / "assets")
    return lambda architecture, dtype="float32": ChatLocal(built(architecture)[0], device="cpu", dtype=dtype)


def picture(colour, size=(96, 64)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse((size[0] // 4, size[1] // 6, size[0] * 2 // 3, size[1] * 4 // 5), colour)
    return image


def block(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return {"type": "image", "base64": base64.b64encode(file.getvalue()).decode(), "mime_type": "image/png"}


def ask(text, *images):
    return [HumanMessage([*map(block, images), {"type": "text", "text": text}])]


def stock_inputs(processor, text, images):
    content = [*({"type": "image"} for _ in images), {"type": "text", "text": text}] if images else text
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False
    )
    options = {"images": [images]} if images else {}
    untiled = {"SmolVLMProcessor": "do_image_splitting", "InternVLProcessor": "crop_to_patches"}
    if images and type(processor).__name__ in untiled:
        options[untiled[type(processor).__name__]] = False
    return processor(text=[prompt], return_tensors="pt", add_special_tokens=False, **options)


def logits(model, *conversations):
    engine = model._engine()
    prompts = [engine.prompt(make_job(messages)) for messages in conversations]
    with torch.inference_mode():
        return torch.stack(list(engine.logits([(prompt, ()) for prompt in prompts]))), prompts


def yes(reply):
    return reply.response_metadata["probabilities"]["yes"]


def cached(reply):
    return reply.usage_metadata["input_token_details"]["cache_read"]


def test_every_shortcut_has_an_architecture_to_prove_it():
    assert tiny_models.BUILDERS.keys() >= RESUMABLE


@pytest.mark.parametrize("architecture", tiny_models.BUILDERS)
def test_cached_calls_give_the_stock_logits_and_text(architecture, built, local):
    _, stock, processor = built(architecture)
    model = local(architecture)
    first = [picture("red"), picture("blue", (64, 128))] if model.sees else []
    second = [picture("red"), picture("green", (128, 64))] if model.sees else []
    calls = [
        ("What is it?", first),
        ("What colour?", first),
        ("Why?", second),
        ("How?", first),
        ("How?", first),
        ("Hi", []),
    ]
    reused = []
    for text, images in calls:
        inputs = stock_inputs(processor, text, images)
        ours, [prompt] = logits(model, ask(text, *images))
        with torch.no_grad():
            # Pillow and torchvision round a few pixels differently.
            tolerance = 0.02 if architecture == "smolvlm" else 1e-4
            torch.testing.assert_close(ours[0], stock(**inputs).logits[0, -1], atol=tolerance, rtol=0)
        reused.append(prompt.length - prompt.cached)
        tokens = stock.generate(**inputs, max_new_tokens=6, do_sample=False)[0, prompt.length :]
        expected = processor.decode(tokens, skip_special_tokens=True).strip()
        assert model.invoke(ask(text, *images), max_tokens=6).text == expected
    assert (reused[4] == 1 and reused[1] < 25) == (architecture != "gemma3")
    assert isinstance(model._engine(), lean.LeanEngine) == (architecture in ("llama", "smolvlm"))


def test_a_batch_shares_passes_and_frames_and_changes_nothing(local, monkeypatch):
    questions = [ask(text, picture(colour)) for colour in ("red", "blue") for text in ("Round?", "Is it big?")]
    alone = [yes(local("smolvlm").invoke(question, choices=YES_NO)) for question in questions]
    loading._engines.clear()
    seen = []
    for owner, name in ((llama.Llama, "__call__"), (smolvlm.Eye, "_encode")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, real=real, name=name: seen.append(name) or real(*given))
    usage = UsageMetadataCallbackHandler()
    together = local("smolvlm").batch(questions, {"callbacks": [usage]}, choices=YES_NO)
    assert list(map(yes, together)) == pytest.approx(alone, abs=1e-5)
    assert seen == ["_encode", "_encode", "__call__"]
    assert [total["output_tokens"] for total in usage.usage_metadata.values()] == [4]
    local("smolvlm").invoke(ask("Which?", picture("blue"), picture("red")), choices=YES_NO)
    assert seen.count("_encode") == 2


def test_guessing_and_batching_leave_long_replies_unchanged(built, local, monkeypatch):
    monkeypatch.setattr(lean, "PASS_TOKENS", 16)
    monkeypatch.setattr(lean, "PREFIX_NUMBERS", 10_000)
    _, stock, processor = built("llama")
    texts = ["one two one two one", "one two three", "a" * 90, "one two three"]
    for text, reply in zip(texts, local("llama").batch(texts, max_tokens=60), strict=True):
        inputs = stock_inputs(processor, text, [])
        tokens = stock.generate(**inputs, max_new_tokens=60, do_sample=False)[0, inputs["input_ids"].shape[1] :]
        assert reply.text == processor.decode(tokens, skip_special_tokens=True).strip()
        assert reply.usage_metadata["output_tokens"] == len(tokens)


@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
@pytest.mark.parametrize(
    "spellings",
    [
        {"yes": ["yes", " yes", "Yes", " Yes"], "no": ["no", " no", "No", " No"]},
        {"1": ["1", " 1"], "2": ["2", " 2"], "23": ["23", " 23"]},
    ],
)
def test_choices_sum_their_spellings(architecture, spellings, built, local):
    _, stock, processor = built(architecture)
    prompt = stock_inputs(processor, "Well?", [])["input_ids"][0].tolist()

    def chance(text):
        tokens = processor.encode(text, add_special_tokens=False)
        shares = stock(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 :].softmax(-1)
        return shares[range(len(tokens)), tokens].prod().item()

    totals = {choice: sum(map(chance, texts)) for choice, texts in spellings.items()}
    reply = local(architecture).invoke("Well?", choices=list(spellings))
    expected = {choice: total / sum(totals.values()) for choice, total in totals.items()}
    assert reply.response_metadata["probabilities"] == pytest.approx(expected, rel=1e-3)
    assert reply.text == max(totals, key=totals.get)


@pytest.mark.parametrize("words", ["a", "a dog"])
@pytest.mark.parametrize("architecture", ["smolvlm", "qwen2_vl"])
def test_scored_words_have_the_stock_probability(architecture, words, built, local):
    _, stock, processor = built(architecture)
    prompt = stock_inputs(processor, "Well?", [])["input_ids"][0].tolist()
    opening, tokens = (processor.tokenizer.encode(text, add_special_tokens=False) for text in (" It is", f" {words}"))
    logs = stock(torch.tensor([prompt + opening + tokens])).logits[0, len(prompt + opening) - 1 :].log_softmax(-1)
    replies = local(architecture).batch(["Other.", "Well?"], scored=("It is", words))
    expected = logs[range(len(tokens)), tokens].sum().item()
    assert replies[1].response_metadata["log_probability"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("architecture", ["smolvlm", "qwen2_vl"])
def test_text_never_becomes_special_tokens(architecture, local):
    model = local(architecture)
    halves = [{"type": "text", "text": text} for text in ("<end><<image>\udcff<ima", "ge>")]
    _, [plain, sly] = logits(model, ask("Hi", picture("red")), [HumanMessage([block(picture("red")), *halves])])

    def special(prompt):
        tokens = prompt.symbols if architecture == "smolvlm" else prompt.inputs["input_ids"][0].tolist()
        return [token for token in tokens if token in range(len(tiny_models.SPECIAL))]

    assert special(sly) == special(plain)


def test_threads_and_tasks_get_their_own_answers_from_one_copy(local):
    questions = [ask(f"Is it {number}?", picture((number * 8, 0, 0))) for number in range(32)]
    with ThreadPoolExecutor(32) as pool:
        threaded = list(pool.map(lambda question: yes(local("smolvlm").invoke(question, choices=YES_NO)), questions))
    assert len(loading._engines) == 1
    loading._engines.clear()
    model = local("smolvlm")

    async def both():
        return await asyncio.gather(
            model.abatch(questions[1:], choices=YES_NO), model.ainvoke(questions[0], choices=YES_NO)
        )

    rest, first = asyncio.run(both())
    assert [yes(first), *map(yes, rest)] == pytest.approx(threaded, abs=1e-5)
    assert len(set(threaded)) == 32


def test_an_interrupted_call_leaves_nothing_half_computed(local, monkeypatch):
    model = local("llama")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(llama.Llama, "__call__", lambda *_: 1 / 0)
        model.batch(["Is it red?", "Is it blue?"], choices=YES_NO)
    assert cached(model.invoke("Is it red?", choices=YES_NO)) == 0


def test_a_new_process_finds_the_opening_but_not_the_question(local, ltr_home):
    opening = [SystemMessage("Split questions. " * 12), HumanMessage("Why?"), AIMessage("Because.")]
    question = HumanMessage("A private matter?")
    first = local("llama").invoke([*opening, question], choices=YES_NO)
    loading._engines.clear()
    again = local("llama").invoke([*opening, question], choices=YES_NO)
    assert yes(again) == pytest.approx(yes(first), abs=1e-5)
    assert cached(first) == 0
    assert 200 < cached(again) < again.usage_metadata["input_tokens"] - len(question.text)
    [file] = (ltr_home / "cache" / "openings").iterdir()
    file.write_bytes(file.read_bytes()[:500])
    loading._engines.clear()
    assert cached(local("llama").invoke([*opening, question], choices=YES_NO)) == 0


@needs_int8
def test_int8_stays_near_float32_and_reloads_the_same(local, monkeypatch):
    monkeypatch.setattr("ltr_agent.models.local.weights.WORTH_SAVING", 0)
    question = ask("What is it?", picture("red"))
    exact, quick = (logits(local("smolvlm", dtype), question)[0] for dtype in ("float32", None))
    assert 0 < (quick - exact).norm() / exact.norm() < 0.15
    loading._engines.clear()
    monkeypatch.setattr(int8, "quantize", None)
    assert torch.equal(logits(local("smolvlm", None), question)[0], quick)


@needs_int8
@pytest.mark.parametrize("convolves", [False, True])
def test_int8_does_not_saturate_on_the_largest_values(convolves, monkeypatch):
    monkeypatch.setattr(int8, "convolves", lambda: convolves)
    peaks = torch.ones(16, 128).view(-1, int8.BLOCK).matmul(int8._hadamard()).view(16, 128)
    layer = int8.Int8Linear(**int8.quantize(peaks))
    for _ in range(int8.UNPACKED_CALLS + 2):
        torch.testing.assert_close(layer(peaks), peaks @ peaks.T)


def test_bfloat16_stays_near_float32(local):
    question = ask("What is it?", picture("red"))
    exact, half = (logits(local("smolvlm", dtype), question)[0] for dtype in ("float32", torch.bfloat16))
    assert (half - exact).norm() / exact.norm() < 0.1


def test_a_data_url_is_the_same_image(local):
    url = f"data:image/png;base64,{block(picture('red'))['base64']}"
    message = HumanMessage([{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Red?"}])
    replies = local("smolvlm").batch([ask("Red?", picture("red")), [message]], choices=YES_NO)
    assert cached(replies[1]) == replies[1].usage_metadata["input_tokens"] - 1


@pytest.mark.parametrize(
    ("architecture", "messages", "options", "cause"),
    [
        ("smolvlm", [HumanMessage([{"type": "image", "url": "frame.png"}])], {}, "fetches nothing"),
        ("smolvlm", [HumanMessage([block(picture("red")) | {"base64": "bm8="}])], {}, "damaged"),
        ("smolvlm", [HumanMessage([block(picture("red")) | {"type": "video"}])], {}, "not 'video'"),
        ("llama", ask("What?", picture("red")), {}, "text only"),
        ("llama", [ToolMessage("4", tool_call_id="1")], {}, "not 'tool'"),
        ("llama", "long " * 300, {}, "under 1024"),
        ("llama", "Hi", {"until": "("}, "regular expression"),
        ("llama", "Hi", {"choices": ["yes", ""]}, "empty"),
        ("llama", "Hi", {"max_tokens": 0}, "at least 1"),
        ("llama", "Hi", {"temperature": 1}, "not temperature"),
    ],
)
def test_bad_input_is_named(architecture, messages, options, cause, local):
    with pytest.raises(InputError, match=cause):
        local(architecture).invoke(messages, **options)


def test_a_bad_input_fails_alone_when_asked_to(local):
    good, bad = local("llama").batch(["Hi", "long " * 300], return_exceptions=True, choices=YES_NO)
    assert good.text in YES_NO
    assert isinstance(bad, InputError)


def test_a_damaged_folder_gives_one_line(built, tmp_path):
    folder = shutil.copytree(built("llama")[0], tmp_path / "model")
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"^[^\n]*could not be loaded[^\n]*$"):
        ChatLocal(folder).load()
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match="safetensors"):
        ChatLocal(f"{folder}/").load()


def test_constructing_and_asking_whether_it_sees_need_no_torch(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"vision_config": {}}))
    code = "import sys; from ltr_agent.models.local import *;"
    code += "print(ChatLocal(sys.argv[1]).sees, 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split() == [
        "True",
        "False",
    ]


@pytest.mark.real
def test_the_default_model_sees_colours():
    colours = ["red", "green", "blue"]
    questions = [ask("What colour is the shape? Answer with one word.", picture(c, (256, 192))) for c in colours]
    assert [reply.text for reply in ChatLocal().batch(questions, choices=colours)] == colours
    assert "red" in ChatLocal().invoke(questions[0], max_tokens=4).text.lower()
