"""The graphs and the search against transformers, and the constraint's guarantees under random weights."""

from functools import cache
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink.backends.generation import constrain, open_generator
from sublink.backends.onnx import cpu_graph
from sublink.backends.prompts import Allowed, Prompt
from sublink.bundle import Bundle
from sublink.decoding.beam import Moves
from sublink.decoding.markup import Markers
from sublink.decoding.pieces import cut, name_tokens
from sublink_kb.trie import Trie

WORDS = st.sampled_from(
    ["aspirin", "gout", "a", "{", "[3H]", "}", "<{>", "</s>", "β-blocker", "\n\n", "(AG)"]
)
TEXTS = st.lists(WORDS | st.text(max_size=6), max_size=8).map(" ".join)


@cache
def opened(folder, precision="fp32"):
    return open_generator(Bundle(folder / "bundle"), precision, cpu_graph)


def reference(folder):
    from transformers import AutoModelForSeq2SeqLM

    return AutoModelForSeq2SeqLM.from_pretrained(folder / "checkpoint").eval()


def tokens_of(model, text):
    return model.packer.tokenizer.encode(text, add_special_tokens=False).ids


class Free:
    """Any tokens, so many of them."""

    def __init__(self, length):
        self.start = length

    def moves(self, left):
        return Moves(free=lambda _: left - 1)

    def is_final(self, left):
        return not left


def test_the_trie_shares_prefixes_and_keeps_the_first_value():
    trie = Trie()
    for tokens, value in ([7, 8], "a"), ([7, 9], "b"), ([7, 8], "c"):
        trie.add(tokens, value)
    assert trie.tokens[1:] == [7, 8, 9]
    assert {v: [trie.tokens[n] for n in trie.path(end)] for end, v in trie.values.items()} == {
        "a": [7, 8],
        "b": [7, 9],
    }


@pytest.mark.parametrize("beams", [1, 3])
def test_free_beam_search_writes_what_transformers_writes(untrained, torch, beams):
    model, theirs, texts = (
        opened(untrained),
        reference(untrained),
        ["lithium caused tremor", "a", "gout in rats"],
    )
    sources = [tokens_of(model, text) for text in texts]
    found = model.decode(sources, [Free(7)] * len(texts), beams=beams, margin=np.inf)
    for source, hypotheses in zip(sources, found, strict=True):
        ids = torch.tensor([model.packer.prefix + source + model.packer.suffix])
        expected = theirs.generate(ids, num_beams=beams, max_new_tokens=7, eos_token_id=10_000)
        assert list(hypotheses[0].tokens) == expected[0].tolist()


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.03), ("int8", 0.5)])
def test_the_score_is_the_mean_log_likelihood_in_pytorch(untrained, torch, precision, tolerance):
    model, text = opened(untrained, precision), "a dose of lithium caused a tremor in all"
    allowed = [Allowed(0, 1, ["a", "all"]), Allowed(10, 17, ["lithium", "lead"]), Allowed(27, 33, ["ache"])]
    ((_, piece, markup),) = constrain(model.packer, [Prompt(text, allowed=allowed)])
    (hypotheses,) = model.decode([piece.tokens], [markup], beams=18, margin=np.inf)
    assert len(hypotheses) == prod(len(span.names) + 1 for span in allowed)
    markers, theirs = Markers.of(model.packer.tokenizer), reference(untrained)
    source = torch.tensor([model.packer.prefix + piece.tokens + model.packer.suffix])
    for hypothesis in hypotheses:
        written = torch.tensor([hypothesis.tokens[1:]])
        log_probs = (
            theirs(source, labels=written).logits.log_softmax(-1).gather(2, written[..., None]).flatten()
        )
        starts, ends = ((written[0] == marker).nonzero() for marker in (markers.open, markers.end))
        expected = [log_probs[start : end + 1].mean().item() for start, end in zip(starts, ends, strict=True)]
        assert [score for _, score in markup.scored(hypothesis)] == pytest.approx(expected, abs=tolerance)


@settings(max_examples=25, deadline=None)
@given(text=TEXTS, drafting=st.booleans(), data=st.data())
def test_the_output_is_the_text_with_allowed_names_put_in(untrained, text, drafting, data):
    model = opened(untrained)
    packer, markers = model.packer, Markers.of(model.packer.tokenizer)
    spans = [
        (s, e) for p in cut(packer, text, "") for s in p.starts.values() for e in p.ends.values() if s < e
    ]
    chosen = data.draw(st.lists(st.sampled_from(spans), max_size=6, unique=True)) if spans else []
    names = {span: data.draw(st.lists(TEXTS, min_size=1, max_size=3)) for span in chosen}
    prompt = Prompt(text, allowed=None if drafting else [Allowed(*span, n) for span, n in names.items()])
    for _, piece, markup in constrain(packer, [prompt]):
        for hypothesis in next(model.decode([piece.tokens], [markup], beams=4, margin=np.inf)):
            expected = list(piece.tokens)
            for first, last, number in reversed(hypothesis.state.marks):
                name = mention = piece.tokens[first:last]
                if not drafting:
                    name = name_tokens(packer, names[piece.starts[first], piece.ends[last]])[number]
                expected[first:last] = [
                    markers.open,
                    *mention,
                    markers.close,
                    markers.name,
                    *name,
                    markers.end,
                ]
            assert list(hypothesis.tokens[1:]) == packer.prefix + expected + packer.suffix


@settings(max_examples=20, deadline=None)
@given(text=TEXTS, repeats=st.integers(1, 40), context=TEXTS)
def test_the_pieces_of_a_long_sentence_fit_a_row_and_hold_all_of_it(untrained, text, repeats, context):
    model = opened(untrained)
    pieces = list(cut(model.packer, text * repeats, context))
    assert [token for piece in pieces for token in piece.tokens] == tokens_of(model, text * repeats)
    assert all(len(p.tokens) + len(p.context) + bool(p.context) <= model.packer.room for p in pieces)


def test_a_batch_of_sentences_is_searched_as_each_would_be_alone(untrained):
    model, texts = opened(untrained), ("a b c d e f g", "lithium in a dose", "h i j k")
    _, pieces, markups = zip(*constrain(model.packer, [Prompt(text) for text in texts]), strict=True)
    together = model.decode([piece.tokens for piece in pieces], markups, beams=4, margin=np.inf)
    for piece, markup, found in zip(pieces, markups, together, strict=True):
        (alone,) = model.decode([piece.tokens], [markup], beams=4, margin=np.inf)
        assert any(hypothesis.state.marks for hypothesis in alone)
        assert [h.tokens for h in found] == [h.tokens for h in alone]
        assert [h.score for h in found] == pytest.approx([h.score for h in alone], abs=1e-3)
