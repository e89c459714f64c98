"""The starter's ranker, through the Python interface."""

import pickle

import pytest

from sublink import Document, Indexer, SublinkError, SublinkWarning
from sublink.document import join_passages, titled

WARFARIN, HEPARIN, ETHANOL, COUMARINS = "MESH:D014859", "MESH:D006493", "MESH:D000431", "MESH:D003374"
TITLE = "Warfarin and heparin after deep vein thrombosis."
ABSTRACT = (
    "We gave warfarin or heparin to 80 patients with thrombosis. Samples were stored in ethanol. "
    "Bleeding was more frequent with warfarin than with heparin. Warfarin prevented more recurrences."
)
PAPER = Document("1", *titled(TITLE, ABSTRACT), meta={"year": 2020})


@pytest.fixture(scope="module")
def indexer(linker):
    return Indexer(linker)


@pytest.fixture(scope="module")
def lenient(linker):
    """It keeps every candidate."""
    return Indexer(linker, min_score=0)


def scores(found):
    return {topic.concept: topic.score for topic in found.topics}


def article(*sections):
    return Document("2", *join_passages([("title", TITLE), ("abstract", ABSTRACT), *sections]))


def test_the_subjects_come_first_with_their_mentions(indexer, lenient):
    found = indexer.index(PAPER)
    assert (found.id, found.meta, pickle.loads(pickle.dumps(found))) == ("1", {"year": 2020}, found)
    assert {topic.concept for topic in found.topics[:2]} == {WARFARIN, HEPARIN}
    assert list(scores(found).values()) == sorted(scores(found).values(), reverse=True)
    warfarin = next(topic for topic in found.topics if topic.concept == WARFARIN)
    assert (
        warfarin.named
        and [PAPER.text[m.start : m.end].lower() for m in warfarin.mentions] == ["warfarin"] * 4
    )
    assert scores(lenient.index(PAPER))[ETHANOL] < found.topics[1].score - 0.2


def test_an_enzyme_is_a_topic_though_the_tagger_passes_it_over(indexer):
    text = "Catalase in rat liver. We purified catalase from rat liver, and catalase activity fell with age."
    assert indexer.index(text).topics[0].name == "Catalase"
    assert all(not t.named or t.mentions[0].score != 0.9 for t in indexer.index(text, spot=False).topics)


def test_a_heading_is_implied_by_the_concept_under_it(lenient):
    text = "Dapagliflozin in heart failure. Patients who were given dapagliflozin lived longer."
    [heading] = [topic for topic in lenient.index(text).topics if topic.name == "Glucosides"]
    assert not heading.named and {mention.name for mention in heading.mentions} == {"dapagliflozin"}


@pytest.mark.parametrize("drug", ["osimertinib", "semaglutide", "dapagliflozin"])
def test_a_drug_that_is_newer_than_the_training_records_is_a_topic(indexer, drug):
    body = f"We gave {drug} to 400 patients for a year. Survival was longer with {drug} than before."
    found = indexer.index(Document("3", *titled(f"A trial of {drug} in adults.", body)))
    assert found.topics[0].name == drug


def test_reagents_table_rows_and_references_are_no_topics(indexer):
    reagents = "Cells were fixed in formaldehyde and washed with methanol. " * 40
    asides = [("methods", reagents), ("table", "aspirin | 4 | aspirin | 7"), ("references", reagents)]
    assert scores(indexer.index(article(*asides))) == scores(indexer.index(PAPER))


def test_the_body_counts_by_density(lenient):
    filler = [("results", "The patients were seen again after a month, and most were well. " * 30)] * 10
    once = lenient.index(article(*filler, ("discussion", "Others have used aspirin. " * 3)))
    often = lenient.index(article(*filler, ("discussion", "Others have used aspirin. " * 40)))
    assert not any(topic.name == "Aspirin" and topic.score > 0.1 for topic in once.topics)
    assert [len(topic.mentions) for topic in often.topics if topic.name == "Aspirin"] == [40]


@pytest.mark.parametrize("text", ["", " ", None, "The patients walked home after the stroke."])
def test_a_text_without_chemicals_has_no_topics(lenient, text):
    assert [found.topics for found in lenient.index_many([text])] == [[]]


def test_an_article_without_a_body_has_no_topics(lenient):
    with pytest.warns(SublinkWarning, match="only a title"):
        assert lenient.index(Document("4", *titled(TITLE, ""))).topics == []


def test_a_subset_filters_and_leaves_the_scores(indexer):
    whole, part = indexer.index(PAPER), indexer.index(PAPER, subset=["warfarin", "aspirin"])
    assert scores(part) == {WARFARIN: scores(whole)[WARFARIN]} and part.linker != whole.linker
    assert indexer.index(PAPER, subset="type:Disease").topics == []


def test_broader_lifts_a_topic_into_the_subset(indexer):
    [topic] = indexer.index(PAPER, subset=[COUMARINS], broader=True).topics
    assert (topic.concept, topic.named) == (COUMARINS, False)
    assert topic.score == scores(indexer.index(PAPER))[WARFARIN]


def test_overrides_hold_for_spotted_names_too(lenient):
    found = lenient.index(PAPER, overrides={"heparin": None})
    assert not any(mention.concept == HEPARIN for topic in found.topics for mention in topic.mentions)


@pytest.mark.parametrize(
    "options", [{}, {"unlinked": True}, {"broader": True}, {"mode": "threshold"}, {"mode": "direct"}]
)
def test_the_links_beside_the_topics_are_those_of_linking_alone(indexer, linker, options):
    options |= {"subset": [COUMARINS, HEPARIN]}
    assert [both.result for both in indexer._with_links([PAPER], **options)] == [
        linker.link(PAPER, **options)
    ]


def test_a_text_alone_equals_the_same_text_in_a_batch(indexer):
    assert list(indexer.index_many(["Lithium caused tremor.", PAPER]))[1] == indexer.index(PAPER)


def test_top_and_the_least_score_cut_the_list(linker, lenient):
    everything = lenient.index(PAPER).topics
    assert Indexer(linker, top=1).index(PAPER).topics == everything[:1]
    assert Indexer(linker, min_score=everything[2].score).index(PAPER).topics == everything[:3]


@pytest.mark.parametrize("settings", [{"top": 0}, {"min_score": 2}, {"method": "rank"}])
def test_senseless_settings_are_refused(linker, settings):
    with pytest.raises(SublinkError, match=r"Give|Did you mean"):
        Indexer(linker, **settings)
