import json
import subprocess
import sys

import pytest

from sublink import read
from sublink.evaluation.gold import read_id_map
from sublink.evaluation.linking import Judge
from sublink.evaluation.sweep import Scored, best_threshold

BODY = "Then came hemorrhagic cystitis, renal and hepatic failure, and zorvitis."
HEAD = f"1|t|Lithium caused tremor.\n1|a|{BODY}\n"
GOLD = [
    (0, 7, "Lithium", "Chemical", "D000000"),  # retired
    (15, 21, "tremor", "Disease", "D014202"),
    (33, 53, "hemorrhagic cystitis", "Disease", "D006470|D003556", "hemorrhagic|cystitis"),
    (55, 80, "renal and hepatic failure", "Disease", "D051437|D017093", "renal failure|hepatic failure"),
    (86, 94, "zorvitis", "Disease", "-1"),
]
PREDICTED = [
    (0, 7, "Lithium", "Disease", "MESH:D008094"),  # right, whatever the type
    (45, 53, "cystitis", "Disease", "D003556"),  # right
    (55, 80, "renal and hepatic failure", "Disease", "D017093|D051437"),  # the first concept is wrong
    (86, 94, "zorvitis", "Disease", "D014202"),  # no gold is left here
]


def pubtator(path, rows):
    path.write_text(HEAD + "".join("\t".join(map(str, (1, *row))) + "\n" for row in rows))
    return path


def sublink(*arguments):
    return subprocess.check_output([sys.executable, "-m", "sublink", *map(str, arguments)])


@pytest.fixture
def evaluate(tmp_path, linker):
    (tmp_path / "map.tsv").write_text("old\tnew\nD000000\tD008094\n")
    command = ["evaluate", pubtator(tmp_path / "gold.txt", GOLD), "--id-map", tmp_path / "map.tsv", "--json"]
    return lambda *arguments: json.loads(sublink(*command, *arguments))


def test_scores_follow_the_paper_s_rules(evaluate, tmp_path):
    report = evaluate("--predictions", pubtator(tmp_path / "predicted.txt", PREDICTED))
    assert {name: report[name] for name in report.keys() - {"spans", "identifiers"}} == {
        "documents": 1,
        "gold": 5,
        "predicted": 4,
        "linking": {"precision": 50.0, "recall": 40.0, "f1": 44.44},
        "mention": {"precision": 75.0, "recall": 60.0, "f1": 66.67},
        "accuracy": 66.67,
    }


def test_a_link_where_the_subset_deleted_the_gold_is_a_false_positive(evaluate, tmp_path):
    report = evaluate(
        "--predictions", pubtator(tmp_path / "predicted.txt", PREDICTED), "--subset", "ids:D003556"
    )
    assert (report["gold"], report["linking"]) == (1, {"precision": 25.0, "recall": 100.0, "f1": 40.0})


@pytest.mark.parametrize("suffix", ["jsonl", "pubtator"])
def test_saved_results_score_as_a_live_run_does(evaluate, tmp_path, suffix):
    sublink("link", tmp_path / "gold.txt", "--unlinked", "-o", tmp_path / f"out.{suffix}")
    live = evaluate()
    assert live["linking"]["recall"] >= 40
    assert evaluate("--predictions", tmp_path / f"out.{suffix}") == live


def test_the_best_threshold_lies_between_the_wrong_links_and_the_right_ones():
    assert best_threshold([Scored(0.2, False), Scored(0.6, True), Scored(0.9, True)], 2) == (0.41, 100)


def test_bc5cdr_has_the_published_number_of_gold_links(linker, shared_data):
    documents = list(read(shared_data / "bc5cdr/CDR_TestSet.PubTator.txt"))
    medic, retired = f"@{shared_data}/subsets/medic.txt", read_id_map(shared_data / "mesh/retired_ids.tsv")
    subsets = [linker._plan({"subset": subset}).mode.subset for subset in (None, medic, f"not {medic}")]
    judges = [Judge(linker._kb, subset, retired) for subset in subsets]
    assert [sum(len(j.gold(d.annotations)) for d in documents) for j in judges] == [9736, 4300, 5436]
