import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sublink import Linker
from sublink.backends import reading
from sublink.backends.reading import Name, Page, Question
from sublink.backends.rows import Packer
from sublink.bundle import Bundle
from sublink.document import Document
from sublink.paradigms.ned_ner.lexicon import Lexicon
from sublink.paradigms.ned_ner.passages import split_passages
from sublink.paradigms.ned_ner.retrieval import of_types


def passages(text, known=()):
    return split_passages(Document("", text), lambda short: short in known)


def test_a_short_form_is_written_out_and_only_all_of_it_maps_back():
    text = "Human serum albumin (HSA) was given. Two HSAs bound HSA again."
    passage = passages(text)[1]
    assert passage.text == "Two Human serum albumin bound Human serum albumin again."
    assert text[slice(*passage.to_document(4, 23))] == "HSAs"
    assert text[slice(*passage.to_document(50, 55))] == "again"
    assert passage.to_document(16, 23) is None
    assert passage.from_document(text.rindex("HSA"), text.rindex("HSA") + 3) == (30, 49)


def test_a_short_form_that_is_a_name_in_its_own_right_stays():
    text = "Methyl phenyl tetrahydro pyridine (MPTP) harms. MPTP does."
    assert passages(text, known={"MPTP"})[1].text == "MPTP does."


@given(
    st.lists(st.sampled_from(["word", "x" * 400, " ", " " * 350, "\n", "a b " * 70]), max_size=12).map(
        "".join
    )
)
def test_passages_are_short_and_each_word_is_answered_for_by_one(text):
    found = passages(text)
    assert all(p.text == text[p.start : p.start + len(p.text)] and len(p.text) <= 320 for p in found)
    for at in (at for at, character in enumerate(text) if not character.isspace()):
        (owner,) = (p for p in found if at in p.own)
        assert owner.start <= at < owner.start + len(owner.text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acute renal failures in rats", [("Acute renal failures", "X:1"), ("renal failures", "X:2")]),
        ("α-tocopherol for Crohn's disease", [("α-tocopherol", "X:3"), ("Crohn's disease", "X:4")]),
        ("WAS was seen, and adrenal failure", [("WAS", "X:5")]),
        ("it was 12-diol, not 1,2-diol", [("1,2-diol", "X:6")]),
    ],
)
def test_the_lexicon_finds_whole_words_however_they_are_spelled(tmp_path, text, expected):
    names = ["acute renal failure", "renal failure", "alpha tocopherol", "Crohn disease", "WAS", '"1,2-diol"']
    rows = [f"X:{n},{name},Disease" for n, name in enumerate(names, 1)]
    (kb := tmp_path / "kb.csv").write_text("\n".join(["id,name,type", *rows, "X:9,rats,Organism"]))
    view = Linker(kb=kb)._view
    found = sorted(Lexicon(view, of_types(view.kb, ["Disease"])).find(text))
    assert [(c.name, view.kb.ids[c.concepts[0]]) for c in found] == expected


def test_every_name_meets_every_token_however_long_the_text_and_the_list():
    packer = Packer(Bundle().read("tagger.tokenizer.json"), reading.WIDTH)
    text, names = "1," * 150, [f"name {n}" for n in range(60)] + ["long " * 200]
    rows, pages = reading.encode(packer, [Question("unasked", []), Question(text, names)])
    met = {(start, name) for page in pages for start, _ in page.offsets for name, *_ in page.names}
    assert len(met) == len(text) * len(names)
    for page in pages:
        assert rows.input_ids.ravel()[page.slot : page.slot + len(page.ids)].tolist() == page.ids


def test_a_score_is_the_product_of_concept_start_and_end():
    def logit(p):
        return np.log(p / (1 - p))

    page = Page(0, "a b c", [5, 6, 7, 3, 9], 0, [(0, 1), (2, 3), (4, 5)], [Name(0, 4, 4, False)])
    output = np.zeros((1, 5, reading.OUTPUTS), np.float32)
    output[0, :3, 0] = logit(np.array([0.8, 0.001, 0.001])) - reading.PRIOR
    output[0, :3, 1 + reading.VECTOR] = logit(np.array([0.25, 0.99, 0.5])) - reading.PRIOR
    output[0, 4, 0] = logit(0.9) + reading.SPELLED / 2
    answers = {(a.start, a.end): a.probability for a in reading.decode(output, [page])}
    assert answers == pytest.approx({(0, 1): 0.9 * 0.8 * 0.25, (0, 3): 0.9 * 0.8 * 0.75 * 0.99}, abs=1e-4)
