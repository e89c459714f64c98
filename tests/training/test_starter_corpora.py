import pytest

from sublink.formats import read
from sublink_export.training.starter_corpora import _DEV, _TEST, _TRAIN, build_starter_corpora
from sublink_kb.readers import read_concepts

KB = """\
{"id": "D1", "name": "Renal Insufficiency", "synonyms": ["Insufficiency, Renal"], "tree_numbers": ["C12"]}
{"id": "D2", "name": "Albumin", "tree_numbers": ["D12.776.034"]}
{"id": "D3", "name": "Lithium", "synonyms": ["Lithium Carbonate"], "tree_numbers": ["D01.268"]}
"""
FILES = {
    **dict.fromkeys(_TRAIN.values(), "1|t|Kept\n\n2|t|In dev\n\n3|t|In test\n"),
    **dict.fromkeys(_DEV.values(), "2|t|In dev\n"),
    **dict.fromkeys(_TEST, "3|t|In test\n"),
    "pubmed/test.jsonl.gz": '{"id": "3", "text": "In test"}',
    "pubmed/train.jsonl.gz": '{"id": "4", "text": "Albumins. Lithium carbonate; renal\\ninsufficiency"}',
    "craft/all.PubTator.gz": "5|t|NaCl solution\n5\t0\t4\tNaCl\tChemical\n5\t5\t13\tsolution\tChemical\n",
    "craft/native_ids.tsv.gz": "5\tNaCl\tChemical\tCHEBI:26710\t1\n5\tsolution\tChemical\tCHEBI:75958\t1\n",
    "medmentions/full_dev.bio.tsv.gz": "-DOCSTART-\t6\n\nLung\tB-Disease\tB-T191\tC1\t-\n"
    "cancer\tI-Disease\tI-T191\tC1\t-\nKRAS\tO\tB-T028\tC2\t-\n\nOdd\tB-UNK\tB-UNK\tC3\t-\n",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, content in {**FILES, "kb.jsonl": KB}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    build_starter_corpora(folder, folder / "kb.jsonl", folder / "out")
    return folder / "out"


def test_held_out_documents_leave_the_training_files(built):
    assert [document.text for document in read(built / "drugprot.txt")] == ["Kept"]


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (
            "pubmed",
            {"Albumins": "Protein", "Lithium carbonate": "Chemical", "renal insufficiency": "Disease"},
        ),
        ("craft", {"NaCl": "Chemical"}),
        ("medmentions", {"Lung cancer": "Disease", "KRAS": "Protein"}),
    ],
)
def test_each_corpus_keeps_the_mentions_that_suit_the_tagger(built, corpus, expected):
    [document] = read(built / f"{corpus}.txt")
    assert {document.text[a.start : a.end]: a.type for a in document.annotations} == expected


def test_names_to_swap_in_are_neither_proteins_nor_inverted(built):
    names = [name for concept in read_concepts([built / "names.jsonl"]) for name in concept.names]
    assert names == ["Renal Insufficiency", "Lithium", "Lithium Carbonate"]
