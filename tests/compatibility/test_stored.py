"""What earlier releases stored, in tests/fixtures, opens whole and unchanged."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from sublink import Indexer, Linker, SublinkError, bundle, read
from sublink.batch import folder
from sublink.batch.locations import locate
from sublink.topics import ranker
from sublink_kb import store
from sublink_kb.concept import Concept
from tests.batch.runs import citation, query, sublink, write_pubmed

FIXTURES = Path(__file__).parents[1] / "fixtures"
KBS, BUNDLES, BATCHES, RANKERS = (
    [f"{kind}-{version}" for version in range(1, module.FORMAT + 1)]
    for kind, module in (("kb", store), ("bundle", bundle), ("batch", folder), ("topics", ranker))
)
CURRENT = "SELECT id, start, text, concept FROM current_mentions ORDER BY ALL"
LINKED = [
    ("1", 0, "aspirin", "X:1"),
    ("1", 15, "gout", "X:6"),
    ("2", 7, "renal failure", "X:7"),  # the update revised 2, and deleted 3
    ("2", 27, "lithium", "X:2"),
]


@pytest.fixture
def stored(tmp_path):
    return lambda name: shutil.copytree(FIXTURES / name, tmp_path / name)


@pytest.fixture
def ranking(stored):
    """A stored ranker, with the rest of its bundle."""
    return lambda name: shutil.copytree(FIXTURES / name, stored("bundle-1"), dirs_exist_ok=True)


def content(path):
    files = (file for file in path.rglob("*") if file.is_file() and file.suffix != ".lock")
    return {file.relative_to(path): file.read_bytes() for file in files}


def links(result):
    return [(mention.text, mention.concept) for mention in result.mentions]


@pytest.mark.parametrize("name", KBS)
def test_a_kb_has_every_field_that_was_stored(name):
    kb = store.KB(FIXTURES / name)
    concepts = {concept.id: concept for concept in kb}
    assert list(concepts) == [f"X:{number}" for number in range(1, 10)]
    assert concepts["X:1"] == Concept(
        "X:1",
        "Aspirin",
        ("acetylsalicylic acid",),
        ("Chemical",),
        (),
        ("D02.1",),
        ("OWN",),
        ("X:4",),
        ("OLD:11",),
    )
    assert concepts["X:7"].parents == ("X:8",)
    assert concepts["X:9"].names == ("Sjögren’s syndrome", "β-sicca")
    assert kb.manifest.thresholds == {"ner-ned": {"threshold": 0.25, "prune": 0.25}}
    assert kb.manifest.origin.subset == "type:Disease,Chemical"
    assert kb.ids[kb.find_id("OLD:11")] == "X:1"
    assert [kb.find_names(name) for name in kb.names] == [[row] for row in range(12)]  # by the stored keys


@pytest.mark.parametrize("name", KBS)
def test_a_kb_links_by_the_vectors_that_it_has(stored, name):
    linker = Linker(kb=(kb := stored(name)), models=FIXTURES / "bundle-1", device="cpu")
    (mention,) = linker.link("kidney failur", spans=[(0, 13)], subset="under:X:8", threshold="none").mentions
    assert (mention.concept, mention.via) == ("X:7", "similar")
    assert content(kb) == content(FIXTURES / name)


@pytest.mark.parametrize("name", KBS)
def test_a_kb_links_with_today_s_starter_and_takes_more_concepts(stored, tmp_path, name):
    (tmp_path / "more.csv").write_text("id,name,type\nX:10,Warfarin,Chemical\n")
    sublink("kb", "build", kb := stored(name), tmp_path / "more.csv", "-o", kb)
    assert links(Linker(kb=kb).link("Warfarin caused gout.")) == [("Warfarin", "X:10"), ("gout", "X:6")]


@pytest.mark.parametrize("paradigm", ["ner-ned", "ned-ner", "generative"])
@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_links_what_it_was_trained_on(stored, name, paradigm):
    """Spotting is off, so every link is the models' own. Only the bundle's aliases know "shaking"."""
    linker = Linker(kb=stored("kb-1"), models=FIXTURES / name, device="cpu", paradigm=paradigm, spot=False)
    assert links(linker.link("aspirin caused gout in rats.")) == [("aspirin", "X:1"), ("gout", "X:6")]
    assert links(linker.link("we saw shaking after heparin.")) == [("shaking", "X:5"), ("heparin", "X:3")]


@pytest.mark.parametrize("name", BATCHES)
def test_a_batch_folder_answers_under_its_own_views_and_today_s(stored, name):
    linked = stored(name)
    receipts = folder.Folder(locate(str(linked))).receipts()
    counts = [(r.source, r.documents, r.deletions, r.mentions) for r in receipts]
    assert counts == [("base.xml", 3, 0, 6), ("update.xml", 1, 1, 2)]
    assert query(linked, CURRENT) == LINKED
    shutil.copy(Path(folder.__file__).with_name(folder.VIEWS), linked)
    assert query(linked, CURRENT) == LINKED


@pytest.mark.parametrize("name", BATCHES)
def test_a_batch_folder_takes_a_new_file_and_keeps_its_shards(stored, tmp_path, name):
    linked, sources = stored(name), stored("sources")
    new = write_pubmed(tmp_path / "z.xml", citation(4, "heparin caused gout in rats."))
    flags = "--kb", stored("kb-1"), "--models", FIXTURES / "bundle-1", "--device", "cpu", "--workers", 1
    sublink("batch", sources / "base.xml", sources / "update.xml", new, "-o", linked, *flags)
    assert query(linked, CURRENT) == [*LINKED, ("4", 0, "heparin", "X:3"), ("4", 15, "gout", "X:6")]
    assert content(FIXTURES / name).items() <= content(linked).items()
    for table in ("documents", "mentions"):
        old, today = (pq.read_schema(linked / table / f"{source}.xml.parquet") for source in ("base", "z"))
        assert set(old) <= set(today)


@pytest.mark.parametrize("name", RANKERS)
def test_a_topic_ranker_gives_the_scores_that_it_gave(stored, ranking, name):
    """They move if a feature changes its meaning or its place."""
    indexer = Indexer(Linker(kb=stored("kb-1"), models=ranking(name), device="cpu"))
    found = indexer.index_many(read(FIXTURES / "sources/abstracts.xml"))
    topics = [(topic.concept, topic.score) for article in found for topic in article.topics]
    assert topics == [("X:2", pytest.approx(0.4439, abs=0.01)), ("X:3", pytest.approx(0.4724, abs=0.01))]


@pytest.mark.parametrize("name", BATCHES)
def test_a_batch_folder_keeps_its_topics_and_takes_more(stored, ranking, tmp_path, name):
    linked, old = stored(f"{name}-topics"), stored("sources") / "abstracts.xml"
    current = "SELECT id, rank, concept, named, mentions[2].text FROM current_topics ORDER BY ALL"
    topics = [("1", 1, "X:2", True, "lithium"), ("2", 1, "X:3", True, "heparin")]
    assert query(linked, current) == topics
    (new := tmp_path / "z.xml").write_text(old.read_text().replace(">2</PMID>", ">3</PMID>"))
    flags = "--kb", stored("kb-1"), "--models", ranking("topics-1"), "--device", "cpu", "--workers", 1
    sublink("batch", old, new, "--topics", "-o", linked, *flags)
    topics.append(("3", 1, "X:3", True, "heparin"))
    assert query(linked, current) == topics
    assert content(FIXTURES / f"{name}-topics").items() <= content(linked).items()
    before, today = (pq.read_schema(linked / "topics" / f"{file.name}.parquet") for file in (old, new))
    assert set(before) <= set(today)
    views = (Path(folder.__file__).with_name(part).read_text() for part in (folder.VIEWS, "topics.sql"))
    (linked / folder.VIEWS).write_text("".join(views))
    assert query(linked, current) == topics


@pytest.mark.parametrize(("kind", "option"), [("kb", "kb"), ("bundle", "models")])
def test_a_later_format_asks_for_an_upgrade_and_is_left_alone(stored, kind, option):
    manifest = stored(f"{kind}-1") / f"{kind}.json"
    manifest.write_text(json.dumps({"format": 1000, "id": ["of another shape"]}))
    before = content(manifest.parent)
    with pytest.raises(SublinkError, match="format 1000, from a newer sublink"):
        Linker(**{option: manifest.parent})
    assert content(manifest.parent) == before
