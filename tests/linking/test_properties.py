"""Seeded properties of the whole linker, with the starter's models."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sublink import Document
from sublink.document import join_passages

WORDS = [
    *("aspirin", "Lithium", "caused", "tremor", "renal and hepatic failure", "β-carotene", "rats", "NaCl"),
    *("acute renal failure (ARF)", "ARF", "warfarine", "Sjögren’s syndrome", "İ", "ﬁbrosis", "😀"),
    *("e\u0301", "\u200b"),
]
gaps = st.sampled_from([" ", " ", " ", ". ", ", ", "\r\n", "\xa0", "-", ""])
prose = st.lists(st.tuples(st.sampled_from(WORDS) | st.text(max_size=4), gaps).map("".join), max_size=10).map(
    "".join
)
documents = st.lists(st.tuples(st.sampled_from(["title", "abstract", "table"]), prose), max_size=3).map(
    lambda sections: Document("1", *join_passages(sections))
)
SUBSETS = ["type:Disease", "type:Chemical", "under:D007674", "tree:D01", "ids:D001241,D014202"]


def links(result):
    return [(m.start, m.end, m.type, m.concept, m.via) for m in result.mentions]


@pytest.mark.parametrize("options", [{}, {"spot": True, "overrides": {"rats": "D014202", "İ": "D001241"}}])
@settings(max_examples=50)
@given(documents)
def test_mentions_lie_in_order_at_their_offsets_and_inside_one_passage(linker, options, document):
    result = linker.link(document, unlinked=True, **options)
    assert result.text == document.text
    assert all(result.text[m.start : m.end] == m.text == m.text.strip() != "" for m in result.mentions)
    assert [m.start for m in result.mentions] == sorted(m.start for m in result.mentions)
    for m in result.mentions:
        assert any(passage.start <= m.start < m.end <= passage.end for passage in result.passages)


@pytest.mark.parametrize(("paradigm", "examples"), [("ner-ned", 30), ("ned-ner", 10), ("generative", 5)])
def test_a_document_links_in_any_batch_as_it_does_alone(linker, paradigm, examples):
    @settings(max_examples=examples)
    @given(st.lists(documents, min_size=2, max_size=5))
    def check(batch):
        together = [links(result) for result in linker.link_many(batch, paradigm=paradigm)]
        assert together == [links(linker.link(document, paradigm=paradigm)) for document in batch]

    check()


@settings(max_examples=30)
@given(documents, st.sampled_from(SUBSETS), st.sampled_from(SUBSETS))
def test_pruned_links_follow_the_algebra_of_their_subsets(linker, document, a, b):
    assume(a != b)

    def linked(subset):
        return set(links(linker.link(document, subset=subset, mode="prune", spot=False)))

    assert linked(f"{a} or {b}") == linked(a) | linked(b)
    assert linked(f"not ({a} and {b})") == linked(None) - (linked(a) & linked(b))
