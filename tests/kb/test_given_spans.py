import numpy as np
import pytest

from sublink_kb.errors import UsageError

TEXT = "Rats got doxorubicin (DOX). DOX and qqqzzz gave tremor and hypotension."


def at(word):
    start = TEXT.rindex(word)
    return start, start + len(word)


def test_only_the_given_spans_are_linked_whatever_their_type(linker):
    result = linker.link(TEXT, spans=[at("tremor"), np.array(at("DOX")), (*at("Rats"), "Species")])
    assert [(m.text, m.concept, m.type, m.sentence, m.via) for m in result.mentions] == [
        ("Rats", "MESH:D051381", "Species", 0, "name"),
        ("DOX", "MESH:D004317", "Chemical", 1, "abbreviation"),
        ("tremor", "MESH:D014202", "Disease", 1, "name"),
    ]
    assert result.linker != linker.link(TEXT).linker
    assert linker.link(TEXT, spans=[]).mentions == []


def test_with_unlinked_every_span_comes_back(linker, links):
    spans = [at("DOX"), at("qqqzzz"), at(" "), at("tremor")]
    found = links(linker, TEXT, spans=spans, subset="type:Disease", unlinked=True)
    assert found == [("DOX", None), ("qqqzzz", None), ("tremor", "MESH:D014202"), (" ", None)]


def test_overrides_apply_to_the_given_spans_alone(linker, links):
    overrides = {"qqqzzz": "warfarin", "doxorubicin": None, "gave": "heparin"}
    assert links(linker, TEXT, spans=[at("DOX"), at("qqqzzz")], overrides=overrides) == [
        ("qqqzzz", "MESH:D014859")
    ]


@pytest.mark.parametrize("span", [(5, 5), (-1, 4), (0, 999), (0.5, 4), "Rats", 3, (0, 4, "a", "b")])
def test_a_bad_span_is_refused(linker, span):
    with pytest.raises(UsageError, match="span"):
        linker.link(TEXT, spans=[span])
