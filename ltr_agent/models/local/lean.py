"""The engine for Llama and SmolVLM, the default models: it computes each frame and each prefix once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from ltr_agent.models.local import llama, smolvlm
from ltr_agent.models.local.engine import Engine, Prompt, Tokens, summed
from ltr_agent.models.local.job import Job, Picture, Turn
from ltr_agent.models.local.llama import Span
from ltr_agent.models.local.openings import Openings
from ltr_agent.models.local.prefixes import Prefixes, Segment, Symbol
from ltr_agent.models.local.reply import Reply, guess
from ltr_agent.models.local.template import chat_template, read_json, template_source
from ltr_agent.models.local.weights import Weights

# 1,500 tokens of the default planner beside its openings, or 100 frames of the default vision model.
PREFIX_NUMBERS = 150_000_000
# Longer passes were no faster on two cores, and their attention scores grow with the square.
PASS_TOKENS = 256


@dataclass
class LeanPrompt(Prompt):
    symbols: list[Symbol]
    turns: Sequence[Turn]
    pictures: dict[bytes, Picture]


def applies(folder: Path, config: dict[str, Any]) -> bool:
    if "quantization_config" in config or not (folder / "tokenizer.json").exists() or not template_source(folder):
        return False
    if config.get("model_type") == "smolvlm":
        return smolvlm.is_plain(config) and llama.is_plain(config["text_config"])
    return config.get("model_type") == "llama" and llama.is_plain(config)


class LeanEngine(Engine[LeanPrompt]):
    def __init__(self, folder: Path, config: dict[str, Any], weights: Weights, exact: bool) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._render = chat_template(folder)
        sees = "vision_config" in config
        if sees:
            self._eye = smolvlm.Eye(config, _preparation(folder), weights, exact)
        build = partial(llama.Llama, config.get("text_config", config), "model.text_model" if sees else "model")
        self._llama = build(weights)
        self._prefixes = Prefixes(PREFIX_NUMBERS * weights.dtype.itemsize, self._llama.allocate)
        self._openings = Openings(weights, self._prefixes, build)
        special = [token.content for token in self._tokenizer.get_added_tokens_decoder().values() if token.special]
        ends = (config | read_json(folder / "generation_config.json")).get("eos_token_id", [])
        super().__init__(sees, self._llama.context, special, ends if isinstance(ends, list) else [ends])

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def prompt(self, job: Job) -> LeanPrompt:
        text = self._render(messages=self.messages(job.turns), add_generation_prompt=True)
        image_token = self._tokenizer.token_to_id(smolvlm.IMAGE_TOKEN) if job.pictures else None
        if job.pictures:
            text = text.replace(smolvlm.IMAGE_TOKEN, smolvlm.IMAGE_MARKUP)
        pictures = iter(job.pictures)
        symbols: list[Symbol] = []
        for token in self.encode(text):
            if token == image_token:
                digest = next(pictures).digest
                symbols += [(digest, index) for index in range(self._eye.tokens)]
            else:
                symbols.append(token)
        return LeanPrompt(len(symbols), None, symbols, job.turns, {picture.digest: picture for picture in job.pictures})

    def logits(self, asked: Sequence[tuple[LeanPrompt, Tokens]]) -> Sequence[Tensor]:
        return self._read(asked)[1].unbind()

    def log_probabilities(self, prompts: Sequence[LeanPrompt], opening: Tokens, words: Tokens) -> list[float]:
        """The opening stays cached, and all the words take one pass."""
        read, first = self._read([(prompt, opening) for prompt in prompts])
        rest: list[Symbol] = list(words[:-1])
        segments = [Segment(parent, parent.end, rest, self._llama.allocate(len(rest))) for parent in read]
        logits = first[:, None]
        if rest:
            later = self._pass([Span(segment, segment.start, segment.end, len(rest)) for segment in segments], {})
            logits = torch.cat([logits, later.view(len(read), len(rest), -1)], 1)
        return summed(logits.flatten(0, 1), words)

    def write(self, replies: Sequence[tuple[LeanPrompt, Reply]]) -> None:
        """Each pass also checks a guess copied from the prompt, and keeps what the model agrees with."""
        read, logits = self._read([(prompt, ()) for prompt, _ in replies])
        writing = []
        for (prompt, reply), parent, first in zip(replies, read, logits, strict=True):
            reply.add(int(reply.biased(first).argmax()))
            words = [symbol for symbol in prompt.symbols if isinstance(symbol, int)]
            writing.append((reply, words, Segment(parent, parent.end, [], self._llama.allocate(reply.limit))))
        while writing := [each for each in writing if not each[0].finish_reason]:
            spans = []
            for reply, words, segment in writing:
                segment.symbols = list((reply.tokens + guess(words + reply.tokens))[: reply.limit])
                start = segment.start + len(reply.tokens) - 1
                spans.append(Span(segment, start, segment.end, wanted=segment.end - start))
            likeliest = torch.split(self._pass(spans, {}).argmax(-1), [span.wanted for span in spans])
            for (reply, _, segment), tokens in zip(writing, likeliest, strict=True):
                for token in tokens.tolist():
                    reply.add(token)
                    if reply.finish_reason or segment.symbols[: len(reply.tokens)] != reply.tokens:
                        break

    def _read(self, asked: Sequence[tuple[LeanPrompt, Tokens]]) -> tuple[list[Segment], Tensor]:
        """Compute what is new in each prompt. Gives their last segments and logits."""
        pictures = {digest: picture for prompt, _ in asked for digest, picture in prompt.pictures.items()}
        segments = []
        try:
            for prompt, stem in asked:
                self._openings.recall(prompt.symbols)
                segments.append(self._prefixes.add([*prompt.symbols, *stem]))
                if prompt.cached is None:
                    prompt.cached = segments[-1].start
            logits = [self._pass(spans, pictures) for spans in _passes(segments)]
        except BaseException:
            # Unfilled memory must not be found by the next call.
            for segment in reversed(segments):
                self._prefixes.drop(segment)
            raise
        for (prompt, _), segment in zip(asked, segments, strict=True):
            if len(prompt.turns) > 1 and not prompt.pictures and segment.start < prompt.length // 2:
                # The last turn is the user's question, which stays off the disk.
                earlier = self._render(messages=self.messages(prompt.turns[:-1]), add_generation_prompt=False)
                self._openings.keep(segment, prompt.symbols[: len(self.encode(earlier))])
        for segment in segments:
            self._prefixes.settle(segment)
        return segments, torch.cat([rows for rows in logits if len(rows)])

    def _pass(self, spans: Sequence[Span], pictures: dict[bytes, Picture]) -> Tensor:
        symbols = [
            symbol
            for segment, start, end, _ in spans
            for symbol in segment.symbols[start - segment.start : end - segment.start]
        ]
        rows = []
        for digest, run in groupby(symbols, lambda symbol: None if isinstance(symbol, int) else symbol[0]):
            indices = [symbol if isinstance(symbol, int) else symbol[1] for symbol in run]
            rows.append(self._eye(pictures[digest])[indices] if digest else self._llama.embed(indices))
        return self._llama(torch.cat(rows), spans)


def _preparation(folder: Path) -> dict[str, Any]:
    """How images are resized and scaled, from the newer or the older place where transformers saves it."""
    newer = read_json(folder / "processor_config.json").get("image_processor")
    return newer or read_json(folder / "preprocessor_config.json")


def _passes(segments: Sequence[Segment]) -> Iterator[list[Span]]:
    """The segments in order, cut into passes of PASS_TOKENS."""
    spans: list[Span] = []
    room = PASS_TOKENS
    for segment in segments:
        start = segment.start
        while start < segment.end:
            if not room:
                yield spans
                spans, room = [], PASS_TOKENS
            end = min(segment.end, start + room)
            spans.append(Span(segment, start, end, wanted=int(end == segment.end)))
            start, room = end, room - (end - start)
    yield spans
