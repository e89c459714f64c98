from sublink.formats import read
from tests.formats.inputs import clean, parse

ARTICLE = """<!DOCTYPE article PUBLIC "-//NLM//DTD JATS v1.3//EN" "JATS-archivearticle1-3.dtd">
<article xmlns:mml="http://www.w3.org/1998/Math/MathML"><front><article-meta>
  <article-id pub-id-type="pmc">42</article-id>
  <title-group><article-title>Gout&nbsp;trial</article-title></title-group>
  <pub-date><year>2021</year></pub-date><pub-date><year>2020</year></pub-date>
  <abstract><sec><title>Aim</title><p>Less pain.</p></sec></abstract>
  <kwd-group><title>Keywords</title><kwd>gout</kwd><kwd>urate</kwd></kwd-group>
</article-meta></front>
<body><sec><title>2. Materials and methods</title>
  <p>We gave aspirin<xref ref-type="bibr"><sup>12</sup></xref> (<xref>Fig. 1</xref>)<fig><label>Fig. 1</label>
    <caption><p>Pain scores.</p></caption></fig> daily.</p>
  <sec><title>Results of a pilot</title><p>At <inline-formula><alternatives><tex-math>\\alpha</tex-math>
    <mml:math><mml:mi>α</mml:mi></mml:math></alternatives></inline-formula>.</p></sec>
</sec></body>
<back><ack><p>Thanks.</p></ack>
<glossary><def-list><def-item><term>ASA</term><def><p>aspirin</p></def></def-item></def-list></glossary>
<ref-list><ref><article-title>Cited work</article-title></ref></ref-list></back>
<floats-group><table-wrap><caption><title>Doses</title></caption>
  <table><tr><td>heparin<sup>a</sup></td><td>5<break/>mg</td></tr></table>
  <table-wrap-foot><p>Per day.</p></table-wrap-foot></table-wrap></floats-group>
<sub-article><body><p>A review.</p></body></sub-article>
</article>"""


def test_full_text_is_cut_into_named_passages():
    (document,) = clean(ARTICLE)
    assert (document.id, document.meta) == ("PMC42", {"year": 2020, "pmcid": "PMC42", "doi": None})
    assert [(p.section, document.text[p.start : p.end]) for p in document.passages] == [
        ("title", "Gout\xa0trial"),
        ("abstract", "Aim"),
        ("abstract", "Less pain."),
        ("keywords", "gout; urate"),
        ("methods", "2. Materials and methods"),
        ("methods", "We gave aspirin [12] (Fig. 1) daily."),
        ("caption", "Pain scores."),
        ("methods", "Results of a pilot"),
        ("methods", "At α."),
        ("glossary", "ASA | aspirin"),
        ("caption", "Doses"),
        ("table", "heparin [a] | 5 mg"),
        ("table", "Per day."),
    ]


def test_an_article_from_the_oai_service_is_the_same():
    inner = ARTICLE.partition("\n")[2].replace("<article ", '<article xmlns="https://jats.nlm.nih.gov/ns/" ')
    assert clean(f"<OAI-PMH><record><metadata>{inner}</metadata></record></OAI-PMH>") == clean(ARTICLE)


def test_a_real_article_has_its_sections(shared_data):
    (document,) = read(shared_data / "formats/jats/pntd.0002065.nxml")
    sections = {"title", "abstract", "introduction", "methods", "results", "discussion", "caption", "table"}
    assert (document.id, {passage.section for passage in document.passages}) == ("23469300", sections)


def test_displayed_matter_is_read_and_cells_do_not_run_together():
    body = (
        "<p>Doses: <array><tbody><tr><td>aspirin</td><td>heparin<hr/>sodium</td></tr></tbody></array></p>"
        "<disp-formula>NaCl + H<sub>2</sub>O</disp-formula>"
        "<chem-struct-wrap><chem-struct>KCl</chem-struct></chem-struct-wrap>"
    )
    (document,) = clean(f"<article><front/><body>{body}</body></article>")
    assert document.text == "Doses: aspirin | heparin sodium NaCl + H2O KCl"


def test_an_article_that_efetch_could_not_supply_is_reported():
    documents, (error,) = parse('<pmc-articleset><error id="1">Not available</error></pmc-articleset>')
    assert documents == [] and "<error>" in error
