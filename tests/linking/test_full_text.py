"""Articles: what holds across passages, and the names that chemists write."""

import pytest

from sublink import Document, to_rows
from sublink.abbreviations import short_before
from sublink.backends import Span
from sublink.document import join_passages
from sublink.formulas import spelled_out, without_label
from sublink.paradigms.ner_ned.boundaries import mend
from sublink.paradigms.ner_ned.proposals import propose

DOXORUBICIN = "MESH:D004317"


def article(*sections):
    return Document("1", *join_passages(sections))


def test_an_abbreviation_holds_in_every_section(linker):
    document = article(
        ("title", "DXB in mice"),
        ("methods", "Mice were given doxorubicin (DXB) for a week."),
        ("table", "DXB | 12 | 0.4"),
        ("caption", "Survival after DXB treatment."),
    )
    found = [row["section"] for row in to_rows(linker.link(document)) if row["concept"] == DOXORUBICIN]
    assert found == ["title", "methods", "methods", "table", "caption"]


def test_a_legend_defines_what_a_table_uses(linker):
    document = article(("table", "DXB | 12 | 0.4"), ("table", "Abbreviations: DXB, doxorubicin; n, number."))
    first = linker.link(document).mentions[0]
    assert (first.start, first.concept, first.via) == (0, DOXORUBICIN, "abbreviation")


def test_an_undefined_abbreviation_has_its_usual_meaning_and_a_defined_one_its_own(linker):
    usual = linker.link("Cells were lysed in 1% SDS and then treated with ethanol.").mentions[0]
    assert (usual.text, usual.concept, usual.via) == ("SDS", "MESH:D012967", "abbreviation")
    own = linker.link("We used the Sheehan Disability Scale (SDS). SDS scores fell.")
    assert "MESH:D012967" not in [mention.concept for mention in own.mentions]


def test_a_buffer_s_formulas_are_linked(linker):
    result = linker.link("The buffer contained 10 mM KH2PO4, 1 mM FeCl3 and 5 mM NaOH.")
    assert [m.name for m in result.mentions] == ["potassium phosphate", "ferric chloride", "Sodium Hydroxide"]


@pytest.mark.parametrize(
    ("formula", "name"),
    [
        ("Ca²⁺", "calcium"),
        ("Ca(2+)", "calcium"),
        ("Fe(III)", "iron"),
        ("Cl−", "chloride"),
        ("SO42-", "sulfate"),
        ("NO2", "nitrogen dioxide"),
        ("NO2-", "nitrite"),
        ("14CO2", "carbon dioxide"),
        ("Co", "cobalt"),
        ("CO", "carbon monoxide"),
        ("MgCl₂·6H₂O", "magnesium chloride"),
        ("(NH4)2SO4", "ammonium sulfate"),
        ("FeSO4", "ferrous sulfate"),
        ("Fe2O3", "ferric oxide"),
        ("NaI", "sodium iodide"),
        ("Cu(I)", "copper"),
        ("Cu2O", "cuprous oxide"),
        ("Ca(NO3)2", "calcium nitrate"),
        ("TiO2", "titanium dioxide"),
    ],
)
def test_a_formula_is_spelled_out(formula, name):
    assert spelled_out(formula)[0] == name


@pytest.mark.parametrize(
    "text", ["S", "KO", "Na2O2", "CaO2", "PBS", "CoA", "CaM", "NADH", "HIV", "CD4+", "in"]
)
def test_not_every_symbol_is_a_formula(text):
    assert spelled_out(text) == []


@pytest.mark.parametrize(
    "name", ["[3H]pindolol", "[(125)I]-pindolol", "125I-labeled pindolol", "(±)-pindolol"]
)
def test_a_label_is_taken_off(name):
    assert without_label(name) == "pindolol"


@pytest.mark.parametrize(
    ("marked", "whole"),
    [
        ("with 4′,<6-diamidino-2-phenylindole> for", "4′,6-diamidino-2-phenylindole"),
        ("(3-(4-<chlorophenyl>)-1,1-dimethylurea, 5 mg)", "3-(4-chlorophenyl)-1,1-dimethylurea"),
        ("in <1-methyl-4>-phenylpyridinium-treated rats", "1-methyl-4-phenylpyridinium"),
        ("the <K>+ current", "K+"),
        ("<N>- and C-terminal", "N"),
        ("<N-acetyl>-beta-D-glucosaminidase", "N-acetyl"),
        ("<cisplatin>-5-fluorouracil-docetaxel", "cisplatin"),
        ("<Ethanol>,2-methyl-1-propanol", "Ethanol"),
        ("<cisplatin>-induced harm", "cisplatin"),
    ],
)
def test_a_span_grows_to_the_whole_name(marked, whole):
    text = marked.replace("<", "").replace(">", "")
    start, end = mend(text, marked.index("<"), marked.index(">") - 1, (0, len(text)))
    assert text[start:end] == whole


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("We saw AF (atrial fibrillation) twice", "AF"),
        ("AF, atrial fibrillation; n, number", "AF"),
        ("Here AF = atrial fibrillation.", "AF"),
        ("AF atrial fibrillation", "AF"),
        ("They had AF, atrial fibrillation, and more", None),
        ("MI, atrial fibrillation; n, number", None),
    ],
)
def test_a_short_form_may_come_first(text, short):
    start = text.index("atrial")
    assert short_before(text, start, start + 19, (0, len(text))) == short


def test_a_string_tagged_in_prose_is_proposed_in_a_table_but_not_inside_another_word():
    text = "Give zolmex. zolmex | 4 | prozolmex"
    found = propose(text, [(0, 12), (13, len(text))], [Span(0, 5, 11, "Chemical", 0.99)])
    assert [(p.start, p.sentence) for p in found] == [(5, 0), (13, 1)]


def test_raised_characters_hide_no_mention(linker):
    result = linker.link("Treatment with cisplatin¹² raised intracellular Ca²⁺ levels.")
    assert [(m.text, m.name) for m in result.mentions] == [("cisplatin", "Cisplatin"), ("Ca²⁺", "Calcium")]


def test_a_short_form_inside_another_name_is_not_written_out(linker):
    result = linker.link("We measured malondialdehyde (MDA). MDA-MB-231 cells had more MDA.")
    assert [m.start for m in result.mentions if m.text == "MDA"] == [29, 61]
