"""What `sublink evaluate` makes of each kind of gold and of predictions."""

import json

import pytest
from typer.testing import CliRunner

from sublink import SublinkError, SublinkWarning
from sublink.cli import app

ASPIRIN, SALICYLATES, LITHIUM = (
    "MESH:D001241",
    "MESH:D012459",
    "MESH:D008094",
)  # the second is above the first


def evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def scores(*arguments):
    return json.loads(evaluate(*arguments, "--json").stdout)


def figures(score):
    return [score["precision"], score["recall"], score["f1"]]


def full_text(path, first, second):
    """As NLM-Chem has it: a record for each passage, with its own offsets."""
    passages = zip(("Aspirin and lithium", "ZX-1 eased tremor."), (first, second), strict=True)
    lines = [
        line
        for text, rows in passages
        for line in (f"7|t|{text}", "7|a|", *("\t".join(map(str, (7, *row))) for row in rows), "")
    ]
    path.write_text("\n".join(lines))
    return path


def json_lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def gold(tmp_path):
    first = [(0, 7, "Aspirin", "Chemical", ASPIRIN), (12, 19, "lithium", "Chemical", LITHIUM)]
    return full_text(tmp_path / "gold.txt", first, [(0, 4, "ZX-1", "Chemical", "-")])


@pytest.fixture
def predicted(tmp_path):
    second = [(0, 2, "ZX", "Chemical", "-"), (11, 17, "tremor", "Disease", "D014202")]
    return full_text(tmp_path / "predicted.txt", [(0, 7, "Aspirin", "Chemical", SALICYLATES)], second)


def test_an_article_s_passages_share_one_set_of_ids(gold, predicted, tmp_path):
    (tmp_path / "parents.json").write_text(json.dumps({ASPIRIN: [SALICYLATES], LITHIUM: [SALICYLATES]}))
    report = scores(gold, "--predictions", predicted, "--parents", tmp_path / "parents.json")
    assert figures(report["spans"]["strict"]) == [50, 33.33, 40]
    assert figures(report["spans"]["approximate"]) == [100, 66.67, 80]
    assert figures(report["identifiers"]["strict"]) == [50, 33.33, 40]  # only the marker is shared
    assert figures(report["identifiers"]["approximate"]) == [100, 50, 66.67]  # the gold gains Salicylates


def test_the_hierarchy_is_the_kb_s_by_default(gold, predicted, tmp_path):
    kb = tmp_path / "kb.csv"
    kb.write_text(f"id,name,parents\n{ASPIRIN},aspirin,{SALICYLATES}\n{SALICYLATES},salicylates,\n")
    report = scores(gold, "--predictions", predicted, "--kb", kb)
    assert figures(report["identifiers"]["approximate"]) == [100, 50, 66.67]


def test_the_table_has_both_sets_of_rules_and_warns_of_an_unlabelled_type(gold, predicted):
    done = evaluate(gold, "--predictions", predicted)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["spans", "strict", "50.00", "33.33", "40.00", "3", "2"] in rows
    assert ["linking", "0.00", "0.00", "0.00"] in rows and "labels no Disease" in done.stderr


def test_a_corpus_of_spans_gets_span_scores_and_unlinked_mentions_count(tmp_path):
    gold = tmp_path / "spans.txt"
    gold.write_text("1|t|Rats were treated with zorvatinib daily.\n1|a|\n1\t23\t33\tzorvatinib\tChemical\n")
    report = scores(gold, "--threshold", "0.99")
    assert (report.keys(), report["spans"]["strict"]["f1"]) == ({"documents", "spans"}, 100)


@pytest.fixture
def indexed(tmp_path):
    return json_lines(
        tmp_path / "indexed.jsonl",
        {"id": "1", "text": "Rats got aspirin.", "chemicals": [ASPIRIN, "D008094"]},
        {"id": "2", "text": "Rats got lithium.", "chemicals": []},
        {"id": "3", "text": "Rats got lithium."},
    )


def test_an_empty_list_is_scored_and_a_record_without_one_is_not(indexed, tmp_path):
    topics = [{"id": id, "topics": [{"concept": LITHIUM}]} for id in "123"]
    predictions = json_lines(tmp_path / "topics.jsonl", *topics)
    report = scores(indexed, "--predictions", predictions)
    assert (report["documents"], figures(report["indexing"]["strict"])) == (2, [50, 50, 50])
    narrowed = scores(indexed, "--predictions", predictions, "--subset", "ids:D008094")
    assert figures(narrowed["indexing"]["strict"]) == [50, 100, 66.67]


@pytest.mark.parametrize("name", ["links.jsonl", "links.xml"])
def test_gold_that_linking_passed_through_is_not_taken_for_a_prediction(indexed, tmp_path, name):
    CliRunner().invoke(app, ["link", str(indexed), "-o", str(tmp_path / name)], catch_exceptions=False)
    with pytest.warns(SublinkWarning, match="every linked chemical"):
        report = scores(indexed, "--predictions", tmp_path / name)
    assert figures(report["indexing"]["strict"]) == [50, 50, 50]


def test_a_bioc_article_without_indexing_has_no_topics(tmp_path):
    def bioc(name, *listed):
        infons = [[{"type": "MeSH_Indexing_Chemical", "identifier": id} for id in ids] for ids in listed]
        passages = [{"offset": 0, "text": "A", "annotations": [{"infons": i} for i in own]} for own in infons]
        documents = [{"id": str(n), "passages": [passage]} for n, passage in enumerate(passages)]
        return json_lines(tmp_path / name, {"documents": documents})

    report = scores(bioc("gold.json", [ASPIRIN], []), "--predictions", bioc("it.json", [ASPIRIN], [LITHIUM]))
    assert figures(report["indexing"]["strict"]) == [50, 100, 66.67]
    assert figures(report["indexing"]["approximate"]) == [50, 50, 50]


def test_labels_and_predictions_that_do_not_fit_are_refused(gold, tmp_path):
    topics = json_lines(tmp_path / "topics.jsonl", {"id": "7", "topics": [{"concept": LITHIUM}]})
    with pytest.raises(SublinkError, match="has no indexing"):
        evaluate(gold, "--predictions", topics)
    with pytest.raises(SublinkError, match=r"broken\.jsonl, line 1"):
        evaluate(gold, "--predictions", json_lines(tmp_path / "broken.jsonl", {"id": "7", "topics": 3}))
    with pytest.raises(SublinkError, match="no annotation and no indexing"):
        evaluate(json_lines(tmp_path / "plain.jsonl", {"text": "Aspirin."}))
    with pytest.raises(SublinkError, match='document 5: "chemicals" is no list'):
        evaluate(json_lines(tmp_path / "odd.jsonl", {"id": 5, "text": "Aspirin.", "chemicals": "aspirin"}))


def test_predictions_on_another_copy_of_the_text_are_warned_of(gold, tmp_path):
    moved = tmp_path / "moved.txt"
    moved.write_text(f"7|t|1. Aspirin and lithium\n7|a|\n7\t3\t10\tAspirin\tChemical\t{ASPIRIN}\n")
    with pytest.warns(SublinkWarning, match="differ from the gold's text"):
        report = scores(gold, "--predictions", moved)
    assert (report["spans"]["strict"]["precision"], report["identifiers"]["strict"]["precision"]) == (0, 100)


def test_flags_that_could_change_nothing_are_refused(gold):
    with pytest.raises(SublinkError, match="no indexing to score"):
        evaluate(gold, "--top", 3)
    with pytest.raises(SublinkError, match="scored as they are"):
        evaluate(gold, "--predictions", gold, "--no-spot")
