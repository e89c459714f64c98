import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from sublink.backends import Span, tagging
from sublink.backends.rows import Packer

WORDS = ["[UNK]", "[CLS]", "[SEP]", "a", "b", "##c", "-"]
LABELS = ["O", "B-Drug", "I-Drug"]


@pytest.fixture(scope="module")
def packer():
    tokenizer = Tokenizer(models.WordPiece({word: index for index, word in enumerate(WORDS)}))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_truncation(4)
    return Packer(tokenizer.to_str().encode(), 20)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(3, 6), max_size=18), max_size=30))
def test_every_sequence_is_packed_whole_and_apart(packer, sequences):
    rows, slots, segments = packer.pack(sequences)
    assert rows.segment_ids.max() <= 5
    for sequence, slot, segment in zip(sequences, slots, segments, strict=True):
        own = rows.segment_ids[slot // 20] == segment
        assert rows.input_ids[slot // 20][own].tolist() == [1, *sequence, 2]
        assert rows.position_ids[slot // 20][own].tolist() == list(range(len(sequence) + 2))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a", "b", "bcc", "-"]), max_size=70), max_size=4))
def test_every_word_of_a_sentence_of_any_length_is_read_once(packer, sentences):
    texts = [" ".join(words) for words in sentences]
    rows, words = tagging.encode(packer, texts)
    expected = [word for words in sentences for word in words]
    assert [texts[sentence][start:end] for _, sentence, start, end in words] == expected
    assert [WORDS[token] for token in rows.input_ids.ravel()[words[:, 0]]] == [word[0] for word in expected]


def test_a_doubtful_boundary_gives_both_spans_and_none_crosses_a_sentence():
    words = np.array([[0, 0, 0, 5], [1, 0, 6, 9], [2, 1, 0, 4]])
    probabilities = np.array([[0, 1, 0], [0.25, 0, 0.75], [0.5, 0, 0.5]], np.float32)
    expected = [Span(0, 0, 5, "Drug", 0.25), Span(0, 0, 9, "Drug", 0.75), Span(1, 0, 4, "Drug", 0.5)]
    assert tagging.decode(probabilities, words, LABELS) == expected
