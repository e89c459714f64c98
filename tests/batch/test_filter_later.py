import pytest

from tests.batch.runs import QUERIES, citation, query, sublink, write_pubmed

TITLES = {
    1: "Indomethacin induced hypotension in rats.",
    2: "The patients received indomethacin. Years later, some had hypotension.",
    3: "Indomethacin induced asthma and tremor.",
    4: "Cocaine induced myocardial infarction (MI). Warfarin was given after MI.",
    5: "Heparin caused renal and heart failure.",
}


@pytest.fixture(scope="module")
def top(linker, tmp_path_factory):
    """The page's example, with all of MeSH, which the `linker` fixture has put in the cache."""
    top = tmp_path_factory.mktemp("later")
    write_pubmed(top / "pubmed.xml", *(citation(*pair) for pair in TITLES.items()))
    (top / "my-drugs.txt").write_text("indomethacin\nD014859\n")
    sublink("batch", "pubmed.xml", "-o", "linked", cwd=top)
    sublink("kb", "subset", "under:D002318", "-o", "cardiovascular.csv", cwd=top)
    sublink("kb", "subset", "@my-drugs.txt", "-o", "drugs.csv", cwd=top)
    return top


@pytest.mark.parametrize(
    ("subset", "table"), [("under:D002318", "cardiovascular"), ("@my-drugs.txt", "drugs")]
)
def test_joining_with_a_subsets_table_equals_a_prune_run(top, subset, table):
    sublink("batch", "pubmed.xml", "-o", table, "--subset", subset, "--mode", "prune", cwd=top)
    everything = "FROM current_mentions ORDER BY ALL"
    joined = f"FROM current_mentions SEMI JOIN '{top / table}.csv' USING (concept) ORDER BY ALL"
    pruned = query(top / table, everything)
    assert query(top / "linked", joined) == pruned
    assert 0 < len(pruned) < len(query(top / "linked", everything))


def test_the_pages_queries_run(top, monkeypatch):
    monkeypatch.chdir(top)
    papers, receipts = (query(top / "linked", sql) for sql in QUERIES if "current_topics" not in sql)
    assert papers == [("1", "Hypotension", "Indomethacin"), ("4", "Myocardial Infarction", "Warfarin")]
    assert '"documents":5' in receipts[0][1]
