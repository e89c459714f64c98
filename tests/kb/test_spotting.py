import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublink import Document, Linker
from sublink.cutting import cut
from sublink.dictionary.scope import FEW
from sublink.document import titled
from sublink_kb.expression import parse
from sublink_kb.keys import name_key
from sublink_kb.word_keys import name_keys

STUDY = "Rats and patients given warfarin had hypotension, and the brain was swollen."


def test_a_three_row_kb_links_whatever_it_names(tmp_path, links):
    (tmp_path / "kb.csv").write_text("id,name,type\n1,waiting room,\n2,Sunrise,drug\n3,nurse,person\n")
    text = "At sunrise the nurses left the waiting room."
    expected = [("sunrise", "2"), ("nurses", "3"), ("waiting room", "1")]
    linker = Linker(kb=tmp_path / "kb.csv")
    assert links(linker, text) == expected
    assert [m.type for m in linker.link(text).mentions] == ["Chemical", "person", "Concept"]
    assert links(linker, text, spot=False) == []
    assert linker.link(text).linker != linker.link(text, spot=False).linker


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("İzmir: two PACEMAKERS.", [("PACEMAKERS", "H:20")]),
        ("A drug eluting\r\nstent.", [("drug eluting\r\nstent", "H:21")]),
        (
            "A pace\u00admaker's lid, an aerosol mask.",
            [("pace\u00admaker's", "H:20"), ("aerosol mask", "H:22")],
        ),
        ("We saw Brca1 and BRCA-1, not BRCA12.", [("Brca1", "H:32"), ("BRCA-1", "H:32")]),
        ("We saw alpha synuclein.", [("alpha synuclein", "H:34")]),
        ("We saw interleukin 1-2.", [("interleukin 1-2", "H:33")]),
        ("The cat was large, and can sleep.", []),
        ("We sequenced CAT and WAS.", [("CAT", "H:30"), ("WAS", "H:31")]),
        ("A trophy! She won a trophy.", []),
        ("Wiskott-Aldrich syndrome (WAS) is rare.", [("WAS", "H:31")]),
        ("The breast cancer 1 (BRCA1) gene.", [("BRCA1", "H:32")]),
        ("Keep the pace. Maker unknown. Keep the pace, maker!", []),
        ("A computed axial tomogram (CAT) was made, and the CAT read.", []),
        ("An aerosol mask (AM) or no AM.", [("aerosol mask", "H:22"), ("AM", "H:22"), ("AM", "H:22")]),
        ("", []),
    ],
)
def test_names_are_spotted_as_people_write_them_and_common_words_are_not(hospital, links, text, expected):
    assert links(hospital, text, subset="not type:Disease and not type:Chemical") == expected


def test_a_name_does_not_run_out_of_its_passage(hospital):
    assert hospital.link(Document("", *titled("An aerosol", "Mask it"))).mentions == []


def test_the_longest_name_wins_and_no_span_comes_twice(hospital, links):
    assert links(hospital, "Lead poisoning and warfarin.") == [
        ("Lead poisoning", "H:6"),
        ("warfarin", "H:10"),
    ]


@pytest.mark.parametrize("mode", ["direct", "threshold", "prune"])
def test_spotting_keeps_to_the_subset(hospital, links, mode):
    assert links(hospital, "A pacemaker, an implant.", subset="ids:H:20", mode=mode) == [
        ("pacemaker", "H:20")
    ]


def test_a_large_kb_of_one_s_own_skips_common_words_and_leaves_drugs_to_the_tagger(tmp_path, links):
    filler = "".join(f"F:{n},filler {n},drug\n" for n in range(FEW))
    rows = "A:1,Severe,modifier\nA:2,Catheter,device\nA:3,Sunrise,drug\nA:4,Patient,person\n"
    (tmp_path / "kb.csv").write_text(f"id,name,type\n{rows}{filler}")
    linker, text = Linker(kb=tmp_path / "kb.csv"), "At sunrise the patient's severe need was a catheter."
    assert links(linker, text) == [("catheter", "A:2")]
    assert links(linker, text, subset="type:person") == [("patient's", "A:4")]
    assert links(linker, text, spot=True) == [("sunrise", "A:3"), ("catheter", "A:2")]


@pytest.mark.parametrize("subset", [None, "not type:Disease", "tree:C14 or tree:D", "not ids:D007022"])
def test_mesh_does_not_flood(linker, links, subset):
    assert {text for text, _ in links(linker, STUDY, subset=subset)} <= {"warfarin", "hypotension"}
    assert links(linker, STUDY, subset=subset)[0] == ("warfarin", "MESH:D014859")


@pytest.mark.parametrize(
    ("subset", "expected"),
    [
        ("type:Organism", ["Rats"]),
        ("type:Anatomy or type:Disease", ["hypotension", "brain"]),
        ("tree:A08", ["brain"]),
        (["warfarin", "brain"], ["warfarin", "brain"]),
        ("type:Person", ["patients"]),
    ],
)
def test_a_subset_of_mesh_can_ask_for_other_types(linker, links, subset, expected):
    assert [text for text, _ in links(linker, STUDY, subset=subset)] == expected


def test_pruning_to_a_subset_equals_filtering_afterwards(hospital):
    text = "Warfarin, lead poisoning, a cold, low blood pressure, skin atrophy and a pacemaker."
    diseases = [m for m in hospital.link(text).mentions if m.concept in {f"H:{n}" for n in range(8)}]
    assert len(diseases) >= 2
    assert hospital.link(text, subset="type:Disease").mentions == diseases


def test_one_s_own_mesh_and_its_cuts_spot_only_what_was_asked_for(linker, tmp_path, links):
    ids = ("D051381", "D001921", "D014859", "D007022", "D006493", "D014202")
    concepts = [linker._kb.concept(linker._kb.find_id(identifier)) for identifier in ids]
    (tmp_path / "mesh.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(concepts))
    mesh = Linker(kb=tmp_path / "mesh.jsonl")
    assert [text for text, _ in links(mesh, STUDY)] == ["warfarin", "hypotension"]
    for subset, expected in (
        ("not type:Disease", ["warfarin"]),
        ("type:Disease or type:Anatomy", ["hypotension", "brain"]),
    ):
        small = Linker(kb=cut(mesh, None, parse(subset), tmp_path / expected[0], lenient=False).path)
        assert [text for text, _ in links(small, STUDY)] == expected


WORDS = st.sampled_from(
    ["aerobic", "anaemia", "oedema", "tumours", "bodies", "1", "23", "4b", "β", "Ca2+", "x's"]
)


@given(st.lists(WORDS | st.text(max_size=6), max_size=5), st.sampled_from([" ", "-", ", ", ""]))
def test_a_key_put_together_from_words_is_the_name_s_key(words, joint):
    assert list(name_keys([joint.join(words)])) == [name_key(joint.join(words))]


def test_a_small_cut_of_mesh_links_as_pruning_does(sublink, linker, links):
    text, subset = "After heat stroke he had a stroke.", "ids:D020521"
    assert sublink("kb", "subset", subset, "-o", "stroke").code == 0
    assert (
        links(Linker(kb="stroke"), text) == links(linker, text, subset=subset) == [("stroke", "MESH:D020521")]
    )
