"""The files in vocabularies/ are made up, after each format's specification."""

import gzip
import shutil
from pathlib import Path

import pytest

from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, SublinkWarning
from sublink_kb.readers import ReadOptions, read_concepts

HERE = Path(__file__).parent / "vocabularies"


def read(*paths, **options):
    return {c.id: c for c in read_concepts([HERE / path for path in paths], ReadOptions(**options))}


def test_a_mesh_descriptor_has_every_entry_term_its_parents_and_its_actions():
    assert read("mesh/desc.xml")["MESH:D014859"] == Concept(
        "MESH:D014859",
        "Warfarin",
        synonyms=("Coumadin", "Warfarine sodée"),
        types=("Chemical",),
        parents=("MESH:D003374",),
        tree_numbers=("D03.383.663",),
        sources=("MESH",),
        actions=("MESH:D000925",),
    )


def test_a_supplementary_record_takes_its_types_from_a_later_file_or_else_its_class():
    kb = read("mesh/added.xml", "mesh/desc.xml", "mesh/pa.xml")
    assert (kb["MESH:C000001"].types, kb["MESH:C000001"].parents) == (("Disease",), ("MESH:D001523",))
    assert (kb["MESH:C000002"].types, kb["MESH:C000002"].actions) == (("Chemical",), ("MESH:D000925",))


def test_medic_keeps_alternative_ids_and_drops_omims_remarks():
    concept = read("medic.tsv")["MESH:D007022"]
    assert concept.names == ("Hypotension", "Blood Pressure, Low", "HYPOTONIA; VASCULAR")
    assert (concept.types, concept.parents) == (("Disease",), ("MESH:D014652",))
    assert (concept.alt_ids, concept.tree_numbers) == (("DOID:1", "OMIM:100001"), ("C14.907.514",))


def test_an_obsolete_obo_term_stands_for_its_one_successor():
    kb = read("diseases.obo")
    assert {c.id: c.alt_ids for c in kb.values()} == {
        "DOID:1": (),
        "DOID:2": ("DOID:20", "DOID:3", "DOID:4"),
        "CHEBI:9": (),
    }


def test_obo_comments_qualifiers_and_broad_synonyms_are_not_names():
    _, disease, chemical = read("diseases.obo").values()
    assert disease.names == ("Ménière's disease", '"aural" vertigo', "hydrops")
    assert (disease.types, disease.parents) == (("Disease", "illness"), ("DOID:1",))
    assert chemical.names == ("2-{[ethyl]amino}ethanol",)
    assert (chemical.types, chemical.actions) == (("Chemical", "chebi_ontology"), ("CHEBI:50249",))


def test_obsolete_terms_that_replace_each_other_do_not_hang(tmp_path):
    stanza = "[Term]\nid: X:{}\nis_obsolete: true\nreplaced_by: X:{}\n"
    (tmp_path / "x").write_text(stanza.format(1, 2) + stanza.format(2, 1) + "[Term]\nid: X:3\nname: three")
    assert list(read(tmp_path / "x")) == ["X:3"]


def test_umls_gives_english_names_that_are_not_suppressed():
    kb = read("umls")
    assert [c.name for c in kb.values()] == ["Vascular Diseases", "Hypotension", "warfarin", "Biopsy"]
    concept = kb["UMLS:C0000002"]
    assert (concept.synonyms, concept.sources) == (("Low blood pressure",), ("MSH", "SNOMEDCT_US"))
    assert (concept.parents, kb["UMLS:C0000001"].parents) == (("UMLS:C0000001",), ())
    assert concept.alt_ids == ("UMLS:C0000009", "MESH:D007022")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("T047", ["Vascular Diseases", "Hypotension"]),
        ("T038", ["Vascular Diseases", "Hypotension"]),
        ("Disease", ["Vascular Diseases", "Hypotension"]),
        ("Chemical", ["warfarin"]),
        ("Health Care Activity", ["Biopsy"]),
    ],
)
def test_a_umls_type_is_there_by_tui_by_name_and_through_broader_types(kind, names):
    assert [c.name for c in read("umls").values() if kind in c.types] == names


def test_umls_names_are_chosen_by_language_and_source():
    names = read("umls", languages=("fr", "ENG"))["UMLS:C0000002"].names
    assert names == ("Hypotension artérielle", "Hypotension", "Low blood pressure")
    kb = read("umls", sources=("snomedct_us",))
    assert [(c.names, c.parents) for c in kb.values()] == [(("Low blood pressure",), ()), (("Biopsy",), ())]


def test_a_misspelled_source_or_language_is_reported():
    with pytest.raises(InputError, match='Did you mean "RXNORM"'):
        read("umls", sources=("RXNROM",))
    with pytest.warns(SublinkWarning, match="no names have the source RXNROM"):
        read("umls", sources=("MSH", "RXNROM"))
    with pytest.raises(InputError, match=r"no names have the language GER\. Choose from: ENG, SPA"):
        read("snomed", languages=("de",))
    with pytest.raises(InputError, match="sources are: CHEBI, DOID"):
        read("diseases.obo", sources=("HP",))


def test_a_release_that_lacks_a_file_names_it():
    with pytest.raises(InputError, match="Add MRCONSO"):
        read("umls/MRSTY.RRF")
    with pytest.warns(SublinkWarning, match="without MRSTY"):
        read("umls/MRCONSO.RRF")
    with pytest.raises(InputError, match="sct2_Concept file is missing"):
        read(*HERE.glob("snomed/sct2_Description*"))


def test_snomed_is_read_as_it_stands_after_its_latest_rows():
    vascular, hypotension, warfarin = read("snomed").values()
    assert hypotension == Concept(
        "SNOMEDCT:102",
        "Hypotension",
        synonyms=('"Low" pressure',),
        types=("disorder", "Disease"),
        parents=(vascular.id,),
        sources=("SNOMEDCT",),
        alt_ids=("SNOMEDCT:103",),
    )
    assert (warfarin.names, warfarin.types, warfarin.parents) == (
        ("Warfarin",),
        ("substance", "Chemical"),
        (),
    )


def test_a_translation_of_snomed_keeps_the_english_types():
    [concept] = read("snomed", languages=("es",)).values()
    assert (concept.names, concept.types) == (("hipotensión",), ("disorder", "Disease"))


def test_scispacy_ids_get_their_prefix_and_its_tuis_their_names():
    kb = read("scispacy.jsonl")
    assert kb["UMLS:C0000002"].names == ("Hypotension", "Low blood pressure")
    assert {"T047", "Disease or Syndrome", "Disease"} < set(kb["UMLS:C0000002"].types)
    assert "Chemical" in kb["MESH:D014859"].types


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["mesh", "umls", "snomed", "*.obo", "medic.tsv", "scispacy.jsonl"])
def test_a_format_is_known_by_content_however_it_was_saved(tmp_path, name, encoding):
    [original] = HERE.glob(name)
    for number, file in enumerate(sorted(original.iterdir()) if original.is_dir() else [original]):
        text = file.read_text("utf-8").replace("\n", "\r\n")
        (tmp_path / str(number)).write_bytes(gzip.compress(text.encode(encoding)))
    assert read(tmp_path) == read(original)


@pytest.mark.parametrize("name", ["mesh", "umls", "snomed"])
def test_a_release_is_read_from_its_zip_archive(tmp_path, name):
    assert read(shutil.make_archive(str(tmp_path / name), "zip", HERE, name)) == read(name)


@pytest.mark.parametrize(
    ("name", "cut_at", "place"),
    [
        ("mesh/desc.xml", "Coumarins", "line 23: the XML is broken"),
        ("umls/MRCONSO.RRF", "warfarin", "line 6: not a row of MRCONSO"),
        ("snomed/sct2_Description_Full-en_INT_20250101.txt", "Warfarin", "line 9: not an RF2 row"),
        ("diseases.obo", "hydrops", "line 8: this term's synonym"),
        ("scispacy.jsonl", "Warfarin", "line 2: not valid JSON"),
    ],
)
def test_a_file_cut_short_is_an_error_that_names_the_line(tmp_path, name, cut_at, place):
    copy = shutil.copytree(HERE, tmp_path / "copy")
    (copy / name).write_text((HERE / name).read_text("utf-8").partition(cut_at)[0], "utf-8")
    with pytest.raises(InputError, match=place):
        read(copy / name.partition("/")[0])


def test_the_published_samples_are_read_whole(shared_data):
    samples = shared_data / "kb_samples"
    medic = read(samples / "medic")
    assert len(medic) == 11865
    assert "OMIM:104300" in medic["MESH:D000544"].alt_ids
    phenotypes = read(samples / "obo/hp.obo.gz")
    assert "HP:0000057" not in phenotypes
    assert "HP:0000057" in phenotypes["HP:0008665"].alt_ids
    assert all(parent in phenotypes for c in phenotypes.values() for parent in c.parents)
    assert read(samples / "obo/DO_cancer_slim.obo.gz")["DOID:0001816"].types[0] == "Disease"
    mesh = read(samples / "mesh/desc-samples.xml", samples / "mesh/supp-samples.xml")
    assert "A23187" in mesh["MESH:D000001"].synonyms
    assert "MESH:D001286" in mesh["MESH:C025735"].parents


def test_a_umls_table_in_parts_asks_to_be_joined(tmp_path):
    names = (HERE / "umls" / "MRCONSO.RRF").read_bytes()
    cut = names.index(b"\n") + 5
    (tmp_path / "MRCONSO.RRF.aa.gz").write_bytes(gzip.compress(names[:cut]))
    (tmp_path / "MRCONSO.RRF.ab.gz").write_bytes(gzip.compress(names[cut:]))
    with pytest.raises(InputError, match=r"parts of MRCONSO\.RRF, join them"):
        read(tmp_path)
