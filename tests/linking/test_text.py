"""Sentences, abbreviations and composites, without any model."""

import pytest

from sublink import Document
from sublink.abbreviations import find_definitions
from sublink.composites import readings
from sublink.document import titled
from sublink.sentences import split_sentences


def sentences(body, title=""):
    document = Document("1", *titled(title, body))
    return [document.text[start:end] for start, end in split_sentences(document)]


def definitions(text):
    found = find_definitions(text, split_sentences(Document("1", text)))
    return {d.short: text[d.long_start : d.long_end] for d in found if d.long_start is not None}


def test_a_title_is_a_sentence_of_its_own():
    assert sentences("it rained. Then not.", "No full stop") == ["No full stop", "it rained.", "Then not."]


@pytest.mark.parametrize(
    "text", ["E. coli grew 1.5 mm.", "See Fig. 2 and Li et al. (2001).", "A vs. B, i.e. All.", "one\r\nline"]
)
def test_not_every_full_stop_or_line_break_ends_a_sentence(text):
    assert sentences(text) == [text]


def test_a_sentence_may_start_in_lower_case_or_after_an_empty_line():
    assert sentences(" It fell. mRNA rose\r\n\r\nso on ") == ["It fell.", "mRNA rose", "so on"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("They had acute renal failure (ARF).", {"ARF": "acute renal failure"}),
        ("given 5-fluorouracil (5-FU; 10 mg/kg)", {"5-FU": "5-fluorouracil"}),
        ("Lithium (Li) helps", {"Li": "Lithium"}),
        ("severe pain (Smith et al., 2001)", {}),
        ("some minor itching (Smith, 2001)", {}),
        ("a minor gain (n = 4) in mice (10 mg/kg)", {}),
        ("We gave drugs. Oxalate (DOX) too", {}),
    ],
)
def test_definitions(text, expected):
    assert definitions(text) == expected


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("renal and hepatic failure", ("renal failure", "hepatic failure")),
        ("hepatitis B or C", ("hepatitis B", "hepatitis C")),
        ("lung, skin, and bone cancer", ("lung cancer", "skin cancer", "bone cancer")),
        ("nausea/vomiting", ("nausea", "vomiting")),
    ],
)
def test_a_composite_can_be_read_as_its_parts(text, parts):
    assert parts in list(readings(text))


def test_a_plain_name_has_no_parts():
    assert list(readings("1,2-dichloroethane")) == []
