import io
import json

import pytest
from bioc import biocjson, biocxml, validate
from lxml import etree

from sublink.document import Annotation
from sublink.formats import read
from tests.formats.inputs import ARTICLES, articles, clean, ids, parse, results, sample, written


def annotation(text, offset, length=None, **infons):
    locations = [{"offset": offset, "length": len(text) if length is None else length}]
    return {"text": text, "infons": {"type": "Chemical", **infons}, "locations": locations}


def collection(*passages):
    return json.dumps({"source": "", "documents": [{"id": "1", "passages": passages}]})


def test_offsets_are_kept_across_gaps_and_sentences():
    sentences = [{"offset": 8, "text": "Go."}, {"offset": 12, "text": "Use zinc."}]
    sentences[1]["annotations"] = [annotation("zinc", 16, identifier="MESH:D015032,-")]
    infons = {"section_type": "FIG", "type": "fig_caption"}
    (document,) = clean(
        collection({"offset": 0, "text": "Gout"}, {"offset": 8, "infons": infons, "sentences": sentences})
    )
    assert document.text == "Gout    Go. Use zinc."
    assert [(p.start, p.end, p.section) for p in document.passages] == [(0, 4, "text"), (8, 21, "caption")]
    assert document.annotations == (Annotation(16, 20, "zinc", "Chemical", ("MESH:D015032", None)),)


@pytest.mark.parametrize(
    ("passage_at", "zinc_at"),
    [(4, 7), (7, 11), (0, 3), (9, 7)],
    ids=["characters", "bytes", "zero", "drifted"],
)
def test_annotations_land_on_their_words_however_offsets_were_counted(passage_at, zinc_at):
    second = {"offset": passage_at, "text": "β, zinc", "annotations": [annotation("zinc", zinc_at)]}
    (document,) = clean(collection({"offset": 0, "text": "ααα"}, second))
    assert [document.text[a.start : a.end] for a in document.annotations] == ["zinc"]


def test_the_topics_of_nlm_chem_are_not_mentions():
    topic = annotation("", 0, type="MeSH_Indexing_Chemical", identifier="MESH:D015032")
    (document,) = clean(collection({"offset": 0, "text": "Zinc", "annotations": [topic]}))
    assert (document.annotations, document.meta) == ((), {"chemicals": ["MESH:D015032"]})


@pytest.mark.parametrize(
    "wrap",
    [
        lambda documents: json.dumps([{"source": "PMC", "infons": {}, "documents": documents}]),
        lambda documents: json.dumps({"PubTator3": documents}),
        lambda documents: "\n".join(map(json.dumps, documents)),
    ],
)
def test_the_json_of_ncbi_services_is_read(wrap):
    assert articles(clean(wrap(json.loads(sample("bioc.json"))["documents"]))) == ARTICLES


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("bioc.xml", "<offset>20<", "<offset>twenty<"),
        ("bioc.xml", "<offset>20<", "<offset>99999999999<"),
        ("bioc.xml", "Rats", "<Rats"),
        ("bioc.json", '"offset": 20', '"offset": "twenty"'),
        ("bioc.json", '"offset": 20', '"offset" 20'),
        ("bioc.json", '"offset": 20', f'"offset": 20, "annotations": [{json.dumps(annotation("x", 500))}]'),
    ],
)
def test_a_malformed_document_costs_only_itself(name, old, new):
    documents, (error,) = parse(sample(name).replace(old, new))
    assert ids(documents) == ["12"] and error.startswith("input, record 1, line ")


def test_real_bioc_equals_the_same_corpus_in_pubtator(shared_data):
    folder = shared_data / "formats/bioc"
    bioc, pubtator = (
        [
            (d.id, d.text.split(), [(a.text, a.type, a.concepts, a.parts) for a in d.annotations])
            for d in read(path)
        ]
        for path in (folder / "CDR_sample.gold.BioC.xml", folder / "CDR_sample.gold.PubTator")
    )
    assert len(bioc) == 50 and bioc == pubtator


@pytest.mark.parametrize(("format", "library"), [("bioc-xml", biocxml), ("bioc-json", biocjson)])
def test_the_bioc_library_accepts_our_output(format, library):
    loaded = library.load(io.BytesIO(written(results(), format)))
    validate(loaded)
    first, second = loaded.documents
    assert [(p.offset, p.infons["type"]) for p in first.passages] == [(0, "title"), (18, "abstract")]
    assert [(a.total_span.offset, a.infons["identifier"]) for a in first.passages[1].annotations] == [
        (28, "MESH:D051437"),
        (28, "MESH:D017093"),
        (62, "-"),
    ]
    assert second.infons == {"year": "2021", "tags": '["x"]', "linker": "abc"}


def test_the_dtd_accepts_our_output(shared_data):
    empty = type(results()[0])("3", "", (), {}, "abc", [])
    dtd = etree.DTD(str(shared_data / "formats/bioc/BioC.dtd"))
    dtd.assertValid(etree.fromstring(written([*results(), empty], "bioc-xml")))


def test_a_collection_of_another_kind_is_not_taken_for_an_empty_one():
    documents, (error,) = parse("<collection><record><leader>00</leader></record></collection>")
    assert documents == [] and "<record>" in error
