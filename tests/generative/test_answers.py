"""Prompts, answers and windows, without a model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublink.backends.rows import Packer
from sublink.decoding.answers import listed, recover
from sublink.decoding.beam import Hypothesis
from sublink.decoding.wording import MAX_ANSWER, WIDTH, Wording
from sublink.document import Document, join_passages
from sublink.paradigms.generative.windows import topic_windows


@pytest.fixture(scope="module")
def t5(bases):
    return Wording("t5", Packer((bases / "t5" / "tokenizer.json").read_bytes(), WIDTH))


def found(strings, text):
    return [text[start:end] for start, end, _ in recover(dict.fromkeys(strings, 0.0), text)]


def test_a_string_that_is_not_in_the_text_is_dropped():
    assert found(["aspirin", "warfarin", "", "-"], "aspirin - or aspirin") == ["aspirin", "aspirin"]


def test_a_string_matches_whole_words_and_gives_way_to_a_longer_one():
    text = "NO, not NOS: sodium nitrite and sodium-free (NO)"
    assert found(["NO", "sodium", "sodium nitrite"], text) == ["NO", "sodium nitrite", "sodium", "NO"]


@given(st.lists(st.text("ab (é", max_size=3)), st.text("ab (é"))
def test_recovered_spans_are_listed_strings_and_never_overlap(strings, text):
    reached = 0
    for start, end, _ in recover(dict.fromkeys(strings, 0.0), text):
        assert reached <= start < end and text[start:end] in strings
        reached = end


def test_t5s_prompts_are_those_of_the_entry(t5):
    decode, text = t5.packer.tokenizer.decode, "we saw gout"
    assert decode(next(t5.finding("entities", text))[1]) == "find entities: we saw gout"
    assert decode(next(t5.finding("topics", text))[1]) == "find topics: we saw gout"
    assert decode(t5.normalizing(text, 7, 11)) == 'normalize entity " gout" in context: we saw gout'


def test_a_letter_that_the_model_cannot_write_is_taken_from_the_text(t5):
    text = "α-heparin caused gout"
    ((piece, _),) = t5.finding("entities", text)
    unclosed = t5.listing([piece.tokens[-1:]])[:-2]
    tokens = (0, *t5.listing([piece.tokens[:-2]])[:-1], *unclosed)
    answer = Hypothesis(0.0, 0, tokens, (-0.5,) * len(tokens), 0)
    assert list(listed(t5, text, piece, answer)) == [("α-heparin", -0.5)]


def test_a_list_to_learn_is_no_longer_than_one_that_may_be_written(t5):
    answer = t5.listing([[7, 8, 9]] * 100)
    assert MAX_ANSWER - 5 < len(answer) <= MAX_ANSWER and answer[-1] == t5.end


@pytest.mark.parametrize(
    ("sections", "windows"),
    [
        (
            [("title", "T."), ("abstract", "A. B. C."), ("keywords", "k; l"), ("methods", "M.")],
            ["T. k; l A. B.", "T. k; l C."],
        ),
        ([("title", "T."), ("methods", "M.")], ["T. M."]),
        ([("title", "T.")], ["T."]),
        ([], []),
    ],
)
def test_topics_are_asked_of_the_title_and_keywords_with_two_sentences(sections, windows):
    assert topic_windows(Document("1", *join_passages(sections))) == windows
