import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink_kb.errors import SublinkWarning, UsageError
from sublink_kb.expression import parse
from sublink_kb.subset import select

TERMS = {
    "type:Disease": {1, 2, 3, 4},
    "type:chemical": {5, 6, 7},
    'type:"Lab animal, small"': {8},
    "tree:C14": {1, 2, 3},
    "tree:C12,D02": {4, 5},
    "under:X:2": {2, 3, 4},
    "under:6": {6, 7},  # a cycle
    "action:X:6": {5},
    "source:SCT": {2},
    "ids:X:1, 5,OLD:33": {1, 3, 5},
}
ALL = set(range(1, 9))


def members(kb, text):
    return {int(kb.ids[row][2:]) for row in np.flatnonzero(select(kb, parse(text)).mask)}


@pytest.mark.parametrize("term", TERMS)
def test_each_term_selects_what_the_manual_says(kb, term):
    assert members(kb, term) == TERMS[term]


def test_not_binds_before_and_and_that_before_or(kb):
    assert members(kb, "source:SCT OR not tree:C14 and type:Disease") == {2, 4}


def combined(parts):
    pairs = st.tuples(parts, parts)
    return st.one_of(
        parts.map(lambda a: (f"not {a[0]}", ALL - a[1])),
        pairs.map(lambda p: (f"({p[0][0]} and {p[1][0]})", p[0][1] & p[1][1])),
        pairs.map(lambda p: (f"({p[0][0]} or {p[1][0]})", p[0][1] | p[1][1])),
    )


@settings(derandomize=True, deadline=None)
@given(st.recursive(st.sampled_from(sorted(TERMS.items())), combined, max_leaves=8))
def test_expressions_follow_the_algebra_of_sets(kb, case):
    text, expected = case
    if expected:
        assert members(kb, text) == expected
    else:
        with pytest.raises(UsageError, match="matches no concept"):
            members(kb, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_lists_ids_and_names_however_it_was_saved(kb, tmp_path, encoding):
    (path := tmp_path / "my list (2).txt").write_bytes(
        "# mine\r\n5\r\n\r\n Cardiac failure \r\n".encode(encoding)
    )
    assert members(kb, f'@"{path}"') == members(kb, f"file:'{path}'") == {2, 5}


def test_a_table_from_kb_subset_is_a_list_too(kb, tmp_path):
    (path := tmp_path / "table.csv").write_text(
        'concept,name,types\nX:2,"Failure, Heart",Disease\n', "utf-8-sig"
    )
    assert members(kb, f'@"{path}"') == {2}


def test_ids_that_the_kb_lacks_are_counted_and_named(kb):
    with pytest.warns(SublinkWarning, match="2 of the 3 ids .* X:98, X:99"):
        assert members(kb, "ids:X:1,X:98,X:99") == {1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("type:Desease", 'no type "Desease". Did you mean "Disease"?'),
        ("typ:Disease", 'Did you mean "type:"?'),
        ("Disease", "is no term"),
        ("", "a term is missing"),
        ("type:", "has no value"),
        ("(type:Disease", "not closed"),
        ("type:Disease)", "out of place"),
        ("type:Disease type:Chemical", "Join terms"),
        ("under:X:99", 'no id "X:99"'),
        ("tree:Q", "starts with Q"),
        ("@absent.txt", "absent.txt: no such file"),
        ("(" * 500 + "type:Disease", "nested"),
    ],
)
def test_a_wrong_expression_is_explained(kb, text, message):
    with pytest.raises(UsageError) as caught:
        members(kb, text)
    assert message in str(caught.value)


def test_files_can_be_forbidden(tmp_path):
    (path := tmp_path / "ids.txt").write_text("X:1")
    with pytest.raises(UsageError, match="files cannot be read"):
        parse(f"type:Disease or @{path}", files=False)
