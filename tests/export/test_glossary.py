import json

from sublink import Linker
from sublink.bundle import Bundle, write_manifest
from sublink.glossary import GLOSSARY, Usual, read_glossary
from sublink_export.conversion.bundling import Recipe

TEXTS = [
    *["We gave doxorubicin (DXRB) and cisplatin (CSP)."] * 2,
    "We gave doxorubicine (DXRB) too.",
    *["The cold sensitivity protocol (CSP) was used."] * 2,
    "We gave lithium (Li) in the open field test (OFT).",
]


def test_a_short_form_that_mostly_means_one_concept_is_learned_and_linked(tmp_path):
    (texts := tmp_path / "texts.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    Recipe(glossary=[texts]).write(folder := tmp_path / "bundle")
    assert {short: usual.long_form for short, usual in read_glossary(Bundle(folder)).items()} == {
        "DXRB": "Doxorubicin"
    }
    first = Linker(models=folder).link("Rats were treated with DXRB (5 mg/kg).").mentions[0]
    assert (first.text, first.concept, first.via) == ("DXRB", "MESH:D004317", "abbreviation")


def test_a_stored_glossary_is_read_as_it_was_written(tmp_path):
    (tmp_path / GLOSSARY).write_bytes("β-NF\tbeta-Naphthoflavone\t0.86\n".encode())
    write_manifest(tmp_path, {}, {"concept": {}, "span": {}}, {})
    assert read_glossary(Bundle(tmp_path)) == {"β-NF": Usual("beta-Naphthoflavone", 0.86)}
