"""The track's scores, against values worked out by hand."""

import json

import pytest

from sublink import SublinkError
from sublink.document import Annotation
from sublink.evaluation.biocreative import chemicals_of, score_ids, score_spans
from sublink.evaluation.bridges import augment, read_parents
from sublink.evaluation.linking import Score

#        top         other
#       /   \          |
#    left   right    leaf
#    /  \   /
#   a    b
PARENTS = {
    "top": [],
    "left": ["top"],
    "right": ["top"],
    "a": ["left"],
    "b": ["left", "right"],
    "other": [],
    "leaf": ["other"],
}.get


def test_any_overlap_counts_for_precision_and_recall_separately():
    gold = {(0, 10), (20, 25), (30, 35)}
    predicted = {(0, 4), (5, 10), (20, 25), (25, 30)}  # the last touches two and overlaps none
    scores = score_spans([(gold, predicted), ({(0, 4)}, set())])
    assert scores.strict == Score(25.0, 25.0, 25.0)
    assert scores.approximate == Score(75.0, 50.0, 60.0)


def test_a_long_span_is_overlapped_past_a_short_one_inside_it():
    assert score_spans([({(0, 50), (2, 4)}, {(40, 45)})]).approximate == Score(100.0, 50.0, 66.67)


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ({"a"}, {"a"}, ({"a"}, {"a"})),
        ({"a"}, {"b"}, ({"a", "left"}, {"b", "left"})),
        ({"a"}, {"top"}, ({"a", "left", "top"}, {"top"})),
        ({"right"}, {"b"}, ({"right"}, {"b", "right"})),
        ({"a"}, {"leaf"}, ({"a", "left", "top"}, {"leaf", "other"})),  # the root is not counted
        ({"a", "-"}, {"unknown", "-"}, ({"a", "-"}, {"unknown", "-"})),
        ({"a"}, set(), ({"a"}, set())),
    ],
)
def test_sets_gain_their_ancestors_on_the_shortest_paths(gold, predicted, expected):
    assert augment(gold, predicted, PARENTS) == expected


def test_equally_short_paths_all_count():
    parents = {"x": ["p", "q"], "y": ["p", "q"], "z": ["q"], "p": [], "q": []}.get
    assert augment({"x", "z"}, {"y"}, parents) == ({"x", "z", "p", "q"}, {"y", "p", "q"})


def test_a_cycle_of_parents_ends():
    parents = {"a": ["b"], "b": ["a"], "c": []}.get
    assert augment({"a"}, {"c"}, parents) == ({"a"}, {"c"})


def test_strict_ids_are_pooled_and_approximate_ones_averaged_over_articles():
    articles = [({"a", "-"}, {"b", "-"}), ({"a"}, {"top"}), (set(), {"a"}), (set(), set())]
    scores = score_ids(articles, PARENTS)
    assert (scores.gold, scores.predicted, scores.strict) == (3, 4, Score(25.0, 33.33, 28.57))
    # P: (2/3 + 1 + 0) / 3, R: (2/3 + 1/3 + 0) / 3, F: (2/3 + 1/2 + 0) / 3
    assert scores.approximate == Score(55.56, 33.33, 38.89)


def test_only_chemicals_count_and_no_concept_is_an_id():
    labels = [
        Annotation(0, 3, "NaK", "Chemical", ("Na", "K")),
        Annotation(4, 7, "ZX1", "Chemical", (None,)),
        Annotation(8, 11, "flu", "Disease", ("flu",)),
    ]
    assert chemicals_of(labels) == ({(0, 3), (4, 7)}, {"Na", "K", "-"})


def test_a_parents_file_takes_bare_ids_and_must_be_json(tmp_path):
    (tmp_path / "parents.json").write_text(json.dumps({"D001241": ["MESH:D012459"]}))
    parents = read_parents(tmp_path / "parents.json")
    assert [parents(f"MESH:{id}") for id in ("D001241", "D012459", "D000001")] == [["MESH:D012459"], [], None]
    (tmp_path / "parents.json").write_text("D001241\tD012459\n")
    with pytest.raises(SublinkError, match="holds no parents"):
        read_parents(tmp_path / "parents.json")


@pytest.mark.parametrize(("filler", "times"), [(" ", 64_000_000), ('"b",', 4_000_000)])
def test_a_parents_file_has_a_limit(tmp_path, filler, times):
    (tmp_path / "parents.json").write_text(f'{{"a": [{filler * times}"b"]}}')
    with pytest.raises(SublinkError, match="over 64,000,000 characters or 4,000,000 values"):
        read_parents(tmp_path / "parents.json")
