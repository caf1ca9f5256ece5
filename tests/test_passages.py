import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltr_agent.evidence import Quote
from ltr_agent.passages import coverage, excerpt, sentences, stretches, topic

LINES = st.lists(st.lists(st.sampled_from(["boat", "sails.", "Why?", "Dr.", "3.5", "好。"]), min_size=1), max_size=12)


def cues(lines, pace=2):
    return [Quote(start=n * pace, end=n * pace + 2, text=line) for n, line in enumerate(lines)]


def test_cues_are_joined_and_parted_into_sentences():
    found = sentences(cues(["Dr. Watt paid", "3.5 pounds. It sank."]))
    assert [(quote.text, quote.start, quote.end) for quote in found] == [
        ("Dr. Watt paid 3.5 pounds.", 0, 3.1),
        ("It sank.", 3.2, 4),
    ]


def test_a_pause_or_another_speaker_ends_a_sentence():
    assert len(sentences(cues(["and so", "we left"], pace=5))) == 2
    one, other = cues(["and so", "we left"])
    assert len(sentences([one, other.model_copy(update={"speaker": "Chair"})])) == 2


def test_chinese_is_parted_at_its_own_stops():
    assert [quote.text for quote in sentences(cues(["船沉了。我们走吧。"]))] == ["船沉了。", "我们走吧。"]


@given(LINES)
def test_sentences_keep_every_word_and_stay_within_the_cues(lines):
    given_cues = cues([" ".join(line) for line in lines])
    found = sentences(given_cues)
    assert " ".join(quote.text for quote in found) == " ".join(cue.text for cue in given_cues)
    assert all(0 <= quote.start <= quote.end <= 2 * len(lines) for quote in found)
    assert [quote.start for quote in found] == sorted(quote.start for quote in found)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(1, 60))
def test_an_excerpt_fits_holds_a_best_quote_and_is_in_order(scores, room):
    quotes = cues(["ten chars."] * len(scores))
    taken = excerpt(quotes, np.array(scores), room)
    assert len(taken) == min(max(1, room // 10), len(quotes))
    assert max(scores[quotes.index(quote)] for quote in taken) == max(scores)
    assert taken == sorted(taken, key=lambda quote: quote.start)


@given(LINES, st.integers(1, 80))
def test_stretches_hold_each_quote_once(lines, size):
    quotes = cues([" ".join(line) for line in lines])
    assert [quote for run in stretches(quotes, size) for quote in run] == quotes


def test_a_rare_word_counts_for_more_and_words_about_speaking_for_nothing():
    assert topic("What does the narrator say?") == set()
    shares = coverage(topic("she mentions the harbour tax"), ["The harbour.", "A harbour tax.", "Taxes.", "Harbours."])
    assert shares[1] == 1
    assert shares[2] > shares[0] > 0
