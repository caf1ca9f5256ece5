"""Whisper, run on the voiced parts of a recording, with a time for each word.

Whisper's own timestamps mark stretches of several sentences, and drift. So it writes text alone, and words are
timed by where its alignment heads look while it writes them.
"""

import copy
import functools
import itertools
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor

from ltr_agent.errors import LtrError, ModelError
from ltr_agent.evidence import Quote
from ltr_agent.models.hardware import choose
from ltr_agent.models.hub import first_line, model_config, model_folder
from ltr_agent.progress import report
from ltr_agent.video.sentences import Word, align, sentences
from ltr_agent.video.sound import RATE
from ltr_agent.video.voice import TICK, TICK_SECONDS, Ticks, Voice

WINDOW_TICKS = 30 * RATE // TICK
SLACK_TICKS = 110  # How far a window's edge may move each way to find a pause: 3.5 s.
POSITION_SAMPLES = 320  # Of sound, to each position of the encoder.
BATCH = 6
MAX_TOKENS_A_SECOND = 14
# OpenAI's thresholds for text that repeats itself, sound that holds no speech, and a guess (mean log-probability).
LOOP_RATIO, NO_SPEECH, UNSURE = 2.4, 0.6, -1.0
# A word that seems to fill this much voice hides others that were skipped.
SKIPPED_SECONDS = 3
SHORTEST_RETRY_TICKS = 150
SURE_OF_LANGUAGE = 0.9


@dataclass
class _Draft:
    """What was written for a window. `edges` are places in its ticks, one more than there are tokens."""

    tokens: list[int]
    edges: NDArray[np.int64]
    confidence: float
    no_speech: float
    finished: bool


class Recognizer:
    """For one thread at a time."""

    def __init__(self, name: str) -> None:
        report(f"Loading {name}", 0, 1)
        try:
            self._load(name)
        except LtrError:
            raise
        except Exception as error:  # A foreign folder can fail in any way.
            raise ModelError(f"The model '{name}' could not be loaded: {first_line(error)}") from error
        report(f"Loading {name}", 1, 1)

    def sentences(self, voice: Voice) -> list[Quote]:
        """A window that loops or skips words is written again in two halves."""
        due = list(_windows(voice))
        words: list[Word] = []
        while due:
            batch, due = due[:BATCH], due[BATCH:]
            for ticks, draft in zip(batch, self._write([voice.samples[each].ravel() for each in batch]), strict=True):
                if draft.confidence < (UNSURE / 2 if draft.no_speech > NO_SPEECH else UNSURE):
                    continue
                text = self._tokenizer.decode(draft.tokens).encode()
                loops = not draft.finished or len(text) > LOOP_RATIO * len(zlib.compress(text))
                voiced = np.pad(voice.voiced[ticks].cumsum(), (1, 0))[[0, *draft.edges, len(ticks)]]
                skips = np.diff(voiced).max() * TICK_SECONDS > SKIPPED_SECONDS
                if (loops or skips) and len(ticks) > SHORTEST_RETRY_TICKS:
                    due += voice.parted(ticks, len(ticks) // 3, 2 * len(ticks) // 3)
                elif not loops:
                    words += self._words(draft, ticks, voice)
        return sentences(sorted(words, key=lambda word: word.start))

    def _load(self, name: str) -> None:
        if model_config(name).get("model_type") != "whisper":
            raise ModelError(f"The model '{name}' is not a Whisper model. Try openai/whisper-base.")
        library: Any = transformers
        folder, (self._device, self._dtype) = model_folder(name), choose()
        self._tokenizer = library.WhisperTokenizer.from_pretrained(folder, clean_up_tokenization_spaces=False)
        self._features = library.WhisperFeatureExtractor.from_pretrained(folder)
        with _without_bars(library.logging):
            self._model = library.WhisperForConditionalGeneration.from_pretrained(folder, dtype=self._dtype)
        self._model.to(self._device)
        config, self._rules = self._model.config, self._model.generation_config
        multilingual = getattr(self._rules, "is_multilingual", False)
        self._languages = torch.tensor([*self._rules.lang_to_id.values()] if multilingual else []).to(self._device)
        self._barred = torch.zeros(config.vocab_size, device=self._device)
        self._barred[self._rules.suppress_tokens or []] = self._barred[self._rules.eos_token_id + 1 :] = -math.inf
        # For one token at a time, plain attention is four times as fast as torch's fused one (bfloat16, CPU).
        plain = copy.deepcopy(config)
        plain._attn_implementation = "eager"
        upper = range(config.decoder_layers // 2, config.decoder_layers)
        every = itertools.product(upper, range(config.decoder_attention_heads))
        aligning = list(getattr(self._rules, "alignment_heads", None) or every)
        self._looks: list[Tensor] = []
        for number, layer in enumerate(self._model.model.decoder.layers):
            layer.encoder_attn.config = plain
            if heads := [head for place, head in aligning if place == number]:
                layer.encoder_attn.register_forward_hook(functools.partial(self._keep_look, heads))

    def _keep_look(self, heads: list[int], module: object, inputs: object, output: tuple[Tensor, Tensor]) -> None:
        self._looks.append(output[1][:, heads, 0])

    @torch.inference_mode()
    def _write(self, windows: list[NDArray[np.float32]]) -> list[_Draft]:
        """Greedy decoding of all windows together."""
        count, rules, cache = len(windows), self._rules, None
        features = self._features(windows, sampling_rate=RATE, return_tensors="pt").input_features
        encoder = self._model.model.encoder
        heard = torch.cat([encoder(one.to(self._device, self._dtype))[0] for one in features.split(1)])

        def step(tokens: Tensor | int) -> Tensor:
            nonlocal cache
            self._looks.clear()
            ids = torch.as_tensor(tokens, device=self._device).expand(count)[:, None]
            output = self._model.model.decoder(ids, encoder_hidden_states=heard, cache=cache, use_cache=True)
            cache = output.cache
            logits: Tensor = self._model.proj_out(output.last_hidden_state[:, 0]).float()
            return logits

        lengths = torch.tensor([len(window) / RATE for window in windows], device=self._device)
        opening = step(rules.decoder_start_token_id)
        no_speech = opening.softmax(1)[:, rules.no_timestamps_token_id - 1].tolist()
        if len(self._languages):
            step(self._languages[_languages(opening[:, self._languages].softmax(1), lengths)])
            step(rules.task_to_id["transcribe"])
        limits = (lengths * MAX_TOKENS_A_SECOND + 10).clamp(max=self._model.config.max_target_positions - 8)
        written: list[Tensor] = []
        latest, sureness, looks = rules.no_timestamps_token_id, [], []
        ended = torch.zeros(count, dtype=torch.bool, device=self._device)
        while not (ended | (limits <= len(written))).all():
            chance, latest = (step(latest) + self._barred).log_softmax(1).max(1)
            written.append(latest)
            sureness.append(chance)
            looks.append(torch.cat(self._looks, 1))
            ended |= latest == rules.eos_token_id
        drafts = []
        for row, tokens in enumerate(torch.stack(written, 1).tolist()):
            size = tokens.index(rules.eos_token_id) if ended[row] else len(tokens) - 1
            confidence = float(torch.stack(sureness[: size + 1])[:, row].mean())
            edges = _edges(
                torch.stack([look[row, :, : len(windows[row]) // POSITION_SAMPLES] for look in looks[: size + 1]])
            )
            drafts.append(_Draft(tokens[:size], edges, confidence, no_speech[row], bool(ended[row])))
        return drafts

    def _words(self, draft: _Draft, ticks: Ticks, voice: Voice) -> Iterator[Word]:
        """A word's time is the longest run of voice among its ticks, which may also hold the pause next to it."""
        pieces, first = [self._tokenizer.decode([token]) for token in draft.tokens], 0
        for stop in range(1, len(pieces) + 1):
            text = self._tokenizer.decode(draft.tokens[first:stop])
            following = self._tokenizer.decode(draft.tokens[stop : stop + 3])[:1]
            if stop == len(pieces) or _parts(text, following):
                # Punctuation is written while looking at the pause after it.
                last = next((n for n in range(stop, first, -1) if re.search(r"[\w\ufffd]", pieces[n - 1])), stop)
                begin = min(draft.edges[first], len(ticks) - 1)
                own = ticks[begin : max(draft.edges[last], begin + 1)]
                own = own[voice.voiced[own]] if voice.voiced[own].any() else own[:1]
                run = max(np.split(own, np.flatnonzero(np.diff(own) > 1) + 1), key=len)
                yield Word(run[0] * TICK_SECONDS, (run[-1] + 1) * TICK_SECONDS, text)
                first = stop


@contextmanager
def _without_bars(logging: Any) -> Iterator[None]:
    """transformers would draw its own over the caller's."""
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _edges(looks: Tensor) -> NDArray[np.int64]:
    """The tick at which each token starts, from attention shaped (tokens, heads, positions)."""
    looks = looks.float() / (looks.float().sum(2, keepdim=True) + 1e-9)
    scores = ((looks - looks.mean(0)) / (looks.std(0, correction=0) + 1e-9)).mean(1)
    return np.array([edge * POSITION_SAMPLES // TICK for edge in align(scores.cpu().numpy())[:-1]], np.int64)


def _parts(text: str, following: str) -> bool:
    """Whether a word ends here: before a space or, in scripts that have none, before any whole letter."""
    unspaced = following.isalpha() and ("\u0e00" <= following < "\u10a0" or "\u3040" <= following < "\ua000")
    return bool(text.strip()) and not text.endswith("\ufffd") and (following.isspace() or unspaced)


def _windows(voice: Voice) -> Iterator[Ticks]:
    """The voice without the silences, parted at pauses into as few windows as fit, of about equal length."""
    ticks = voice.ticks()
    while len(ticks) > WINDOW_TICKS:
        even = len(ticks) // math.ceil(len(ticks) / (WINDOW_TICKS - SLACK_TICKS // 2))
        window, ticks = voice.parted(ticks, even - SLACK_TICKS, min(even + SLACK_TICKS, WINDOW_TICKS))
        yield window
    yield ticks


def _languages(chances: Tensor, lengths: Tensor) -> Tensor:
    """Each window's language. One that is in doubt takes that of them all."""
    surest, own = chances.max(1)
    return torch.where(surest > SURE_OF_LANGUAGE, own, (lengths @ chances).argmax())
