import pytest

from tests.batch.runs import QUERIES, deletion, query, shards, write_pubmed

TOPICS = "SELECT id, rank, concept, named, len(mentions), mentions[1].text FROM current_topics ORDER BY ALL"


def paper(pmid, drug):
    abstract = f"Rats got {drug} for a week. Tremor was frequent with {drug}."
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><Journal><JournalIssue><PubDate>"
        f"<Year>2020</Year></PubDate></JournalIssue></Journal><ArticleTitle>Effects of {drug}."
        f"</ArticleTitle><Abstract><AbstractText>{abstract}</AbstractText></Abstract></Article>"
        "</MedlineCitation></PubmedArticle>"
    )


@pytest.fixture
def inputs(tmp_path):
    write_pubmed(tmp_path / "in/a.xml", paper(1, "lithium"), paper(2, "heparin"), paper(3, "heparin"))
    write_pubmed(tmp_path / "in/b.xml", paper(2, "warfarin"), deletion(3), paper(4, "rest"))
    return tmp_path / "in"


def test_topics_follow_revisions_and_are_part_of_the_resume_check(batch, inputs, out):
    assert "4 topics" in batch(inputs, "--topics")
    expected = [("1", 1, "T:1", True, 3, "lithium"), ("2", 1, "T:2", True, 3, "warfarin")]
    assert query(out, TOPICS) == expected
    assert query(out, "SELECT count(*) FROM current_mentions WHERE concept = 'T:1'") == [(3,)]
    (documented,) = (sql for sql in QUERIES if "current_topics" in sql)
    assert sorted(query(out, documented)) == [("lithium", 1), ("warfarin", 1)]

    (out / "topics/b.xml.parquet").write_bytes(b"cut short")
    (out / "topics/orphan.parquet").write_bytes(b"left by a crash")
    assert "skipped: 1 file" in batch(inputs, "--topics")
    assert query(out, TOPICS) == expected

    assert "--topics), and this is" in batch(inputs, code=1)
    assert "--topics --top 1)" in batch(inputs, "--topics", "--top", 1, code=1)
    assert len(shards(out)) == 2


def test_a_folder_without_topics_is_not_half_filled_with_them(batch, inputs, out):
    batch(inputs / "a.xml")
    assert "other" in batch(inputs, "--topics", code=1)
    assert not (out / "topics").exists() and "current_topics" not in (out / "current.sql").read_text()
    assert "Add --topics" in batch(inputs, "--top", 1, code=2)


def test_a_users_own_topics_folder_is_left_alone(batch, inputs, out):
    (out / "topics").mkdir(parents=True)
    (out / "topics/mine.parquet").write_text("mine")
    assert "unknown origin" in batch(inputs, "--topics", code=1)
    assert (out / "topics/mine.parquet").read_text() == "mine"
