"""The engine's pure parts: the prefix tree, the ends of a reply and guesses."""

from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from ltr_agent.models.local.job import make_job
from ltr_agent.models.local.prefixes import Prefixes
from ltr_agent.models.local.reply import Reply, guess

prompts = st.lists(st.integers(0, 2), min_size=1, max_size=8)


def cache_of(tokens):
    return Prefixes(tokens, lambda count: torch.empty(1, 1, 1, count, 1, dtype=torch.uint8))


def read(prefixes, *batch):
    """As the engine does, with each position's memory its own symbol."""
    segments = [prefixes.add(symbols) for symbols in batch]
    for segment in segments:
        segment.memory.view(-1).copy_(torch.tensor(segment.symbols))
    for segment in segments:
        prefixes.settle(segment)
    return segments


@given(
    st.lists(st.tuples(st.lists(prompts, min_size=1, max_size=3), st.integers(0, 4)), max_size=12), st.integers(0, 30)
)
def test_a_prompt_s_history_is_its_own_and_the_budget_holds(batches, budget):
    prefixes = cache_of(budget)
    with mock.patch("ltr_agent.models.local.prefixes.WORTH_PARTING", 2):
        for batch, opening in batches:
            segments = read(prefixes, *batch)
            prefixes.hold(batch[0][:opening])
            for symbols, segment in zip(batch, segments, strict=True):
                for end in range(1, len(symbols) + 1):
                    assert torch.cat(segment.history(end), 3).flatten().tolist() == symbols[:end]
    read(prefixes, [9])
    assert prefixes.size <= 2 * budget + 1 + 8 * len(prefixes._held)


def test_a_held_opening_outlasts_long_passages_and_keeps_none_of_them_alive():
    prefixes, opening = cache_of(500), [0, 0, *[1] * 300]
    passages = [[0, 0, *[number] * 400] for number in range(2, 9)]
    read(prefixes, passages[0])
    read(prefixes, opening + [9] * 200)
    prefixes.hold(opening)
    for passage in passages[1:]:
        read(prefixes, passage)
    assert [prefixes.find(symbols)[1] for symbols in (opening, passages[0], passages[-1])] == [302, 2, 402]
    assert prefixes.size == 702


def test_a_prompt_over_the_budget_is_still_read_once_for_several_questions():
    prefixes, passage = cache_of(100), [1] * 300
    assert [segment.start for segment in read(prefixes, [*passage, 2], [*passage, 3], [*passage, 4])] == [0, 300, 300]
    read(prefixes, [5])
    assert prefixes.size == 1


@given(st.lists(prompts, max_size=20))
def test_each_shared_prefix_is_held_once(asked):
    prefixes = Prefixes(10**6, lambda count: torch.empty(count, dtype=torch.uint8))
    for symbols in asked:
        prefixes.add(symbols)
    assert prefixes.size == len({tuple(symbols[: at + 1]) for symbols in asked for at in range(len(symbols))})
    assert all(prefixes.find(symbols)[1] == len(symbols) for symbols in asked)


def test_the_prefix_used_longest_ago_goes_first():
    prefixes = Prefixes(4, lambda count: torch.empty(count, dtype=torch.uint8))
    for symbols in ([1, 1], [2, 2], [1, 1], [3, 3]):
        prefixes.add(symbols)
    assert [prefixes.find([symbol] * 2)[1] for symbol in (1, 2, 3)] == [2, 0, 2]


@pytest.mark.parametrize(
    ("options", "text", "reason"),
    [
        ({}, "one. two", "stop"),
        ({"stop": ["two", ". t"]}, "one", "stop"),
        ({"until": r"^\w+\."}, "one.", "stop"),
        ({"max_tokens": 3}, "on", "length"),
    ],
)
def test_a_reply_ends(options, text, reason):
    reply = Reply(make_job([HumanMessage("")], **options), 99, [0], lambda tokens: bytes(tokens).decode())
    tokens = iter(b" one. two\0more")
    while not reply.finish_reason:
        reply.add(next(tokens))
    assert (reply.text, reply.finish_reason) == (text, reason)


def test_a_guess_prefers_the_longest_match_then_the_latest():
    assert bytes(guess(b"ab1 ab2 xb3 ab")).startswith(b"2")
    assert guess(b"abc") == []


@given(prompts)
def test_a_guess_followed_the_last_token_before(tokens):
    assert bytes([tokens[-1], *guess(tokens)]) in bytes(tokens)
