import pytest

from sublink.formats import read
from tests.formats.inputs import clean, ids, parse, sample


def citation(pmid, title="Title.", rest=""):
    article = f"<Article><ArticleTitle>{title}</ArticleTitle>{rest}</Article>"
    return f"<MedlineCitation><PMID>{pmid}</PMID>{article}</MedlineCitation>"


def article(*arguments):
    return f"<PubmedArticle>{citation(*arguments)}</PubmedArticle>"


def file(*records):
    return "\n".join(["<PubmedArticleSet>", *records, "</PubmedArticleSet>"])


def test_a_citation_carries_its_version_year_and_chemicals():
    assert [document.meta for document in clean(sample("pubmed.xml"))] == [
        {"version": 1, "year": 2020, "chemicals": ["MESH:D008094"]},
        {"version": 2, "year": 1998},
    ]


def test_a_structured_abstract_keeps_its_labels():
    parts = (
        '<AbstractText Label="UNLABELLED">A.</AbstractText><AbstractText Label="RESULTS">B.</AbstractText>'
    )
    assert clean(file(article(1, "T.", f"<Abstract>{parts}</Abstract>")))[0].text == "T. A. RESULTS: B."


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("H<sub>2</sub>O<sub>2</sub> <i>in\n   vivo</i>", "H2O2 in vivo"),
        ("Low <mml:math>\n <mml:mi>CO</mml:mi>\n <mml:mn>2</mml:mn>\n</mml:math> levels", "Low CO2 levels"),
        ("<math><mtext>folic</mtext><mspace/><mtext>acid&#160;</mtext><mi>x</mi></math>", "folic acid\xa0x"),
        ("<math><mfrac> <mn>1</mn> <mn>2</mn> </mfrac></math> dose", "1/2 dose"),
        ("&alpha;-tocopherol &lt;5 &#181;g", "α-tocopherol <5 µg"),
        ("a <!-- </PubmedArticle> -->b <![CDATA[<PubmedArticle> &amp;]]>", "a b <PubmedArticle> &amp;"),
    ],
)
def test_inline_markup_becomes_text(title, text):
    assert [document.text for document in clean(file(article(1, title)))] == [text]


def test_a_declared_encoding_is_obeyed():
    content = '<?xml version="1.0" encoding="ISO-8859-7"?>' + file(article(1, "β-carotene"))
    assert clean(content.encode("iso-8859-7"))[0].text == "β-carotene"


def test_a_book_has_its_title_year_and_abstract():
    (book,) = clean(
        file(
            "<PubmedBookArticle><BookDocument><PMID>5</PMID><Book><BookTitle>Gout</BookTitle>"
            "<PubDate><Year>2019</Year></PubDate></Book><Abstract><AbstractText>It hurts.</AbstractText>"
            "</Abstract></BookDocument></PubmedBookArticle>"
        )
    )
    assert (book.id, book.text, book.meta["year"]) == ("5", "Gout It hurts.", 2019)


def test_the_old_root_and_its_deletions_are_read():
    deletion = '<DeleteCitation><PMID Version="2">7</PMID><PMID>8</PMID></DeleteCitation>'
    documents = clean(f"<MedlineCitationSet>{citation(1)}{deletion}</MedlineCitationSet>")
    assert [(d.id, d.text, d.meta) for d in documents] == [
        ("1", "Title.", {"version": 1, "year": None}),
        ("7", "", {"version": 2, "year": None, "deleted": True}),
        ("8", "", {"version": 1, "year": None, "deleted": True}),
    ]


def test_an_empty_set_has_no_documents():
    assert clean("<PubmedArticleSet/>") == clean(file()) == []


@pytest.mark.parametrize(
    "broken",
    [
        article(2, "<i>open"),
        article(2, "a & b"),
        article(2, "&unknown;"),
        article(2, "a \x01 b"),
        article(2, "<!-- open"),
        article(2, "<![CDATA[ open"),
        article(2, "<i>" * 300 + "</i>" * 300),
        article(""),
        article(2).replace("<PMID>", '<PMID Version="x">'),
        article(2).removesuffix("</PubmedArticle>"),
        article(2).removeprefix("<PubmedArticle>"),
        article(2)[:40],
        "<PubmedArticle/>",
    ],
    ids=range(13),
)
def test_a_malformed_record_costs_only_itself(broken):
    documents, (error,) = parse(file(article(1), broken, article(3)))
    assert ids(documents) == ["1", "3"]
    assert error.startswith(("input, record 2, line 3: ", "input, record 2, line 4: "))


@pytest.mark.parametrize("rest", ["", article(2)[:60]])
def test_a_file_that_stops_early_is_reported(rest):
    documents, (error,) = parse(f"<PubmedArticleSet>\n{article(1)}\n{rest}")
    assert ids(documents) == ["1"] and "cut short" in error


def test_entities_of_a_dtd_are_never_resolved(tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    doctype = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}"><!ENTITY f "&e;&e;">]>'
    documents, errors = parse(doctype + file(article(1, "&e;"), article(2, "&f;"), article(3)))
    assert ids(documents) == ["3"]
    assert len(errors) == 2 and "private words" not in str(errors)


def test_a_real_update_file_has_its_citations_and_deletions(shared_data):
    documents = list(read(shared_data / "formats/pubmed_xml/pubmed21n1298_excerpt.xml.gz"))
    assert (len(documents), sum("deleted" in document.meta for document in documents)) == (102, 20)
    assert documents[0].text.startswith("Dopamine modulates acute responses to cocaine")


@pytest.mark.parametrize(
    ("stray", "name"),
    [
        (citation(2), "MedlineCitation"),
        (article(2).replace("PubmedArticle", "PubMedArticle"), "PubMedArticle"),
        ("<ERROR>The request timed out.</ERROR>", "ERROR"),
    ],
)
def test_an_element_that_is_no_record_is_reported(stray, name):
    documents, (error,) = parse(file(article(1), "<!-- <fine> -->", stray, article(3)))
    assert ids(documents) == ["1", "3"] and error.startswith(f"input, line 4: <{name}> is no record")


def test_joined_files_are_read_and_a_cut_between_them_is_reported():
    prolog = '<?xml version="1.0"?>\n<!DOCTYPE PubmedArticleSet SYSTEM "pubmed.dtd">\n'
    documents, (error,) = parse(f"{prolog}{file(article(1))}{prolog}{file(article(2))}{prolog}<PubmedArt")
    assert ids(documents) == ["1", "2"] and "<PubmedArt>" in error


def test_windows_punctuation_survives_a_declaration_of_latin_1():
    content = '<?xml version="1.0" encoding="ISO-8859-1"?>' + file(article(1, "Sjögren’s"))
    assert clean(content.encode("cp1252"))[0].text == "Sjögren’s"
