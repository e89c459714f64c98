"""From a corpus to links, with a tiny generator that is trained here."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sublink import Linker, SublinkError, SublinkWarning
from sublink.bundle import Bundle
from sublink.paradigms.generative.glossary import Glossary
from sublink_kb.errors import UsageError

TEXT = "valproic acid caused tremor in rats. We saw renal failure after aspirin."


@pytest.fixture(scope="module")
def generative(bundle, kb):
    return Linker(models=bundle, kb=kb, paradigm="generative", threshold="none")


def links(result):
    return [(mention.text, mention.concept) for mention in result.mentions]


def test_it_finds_and_names_what_it_was_taught(generative):
    found = [(m.text, m.concept, m.type, m.sentence, m.via) for m in generative.link(TEXT).mentions]
    assert found == [
        ("valproic acid", "X:3", "Chemical", 0, "name"),
        ("tremor", "X:5", "Disease", 0, "name"),
        ("renal failure", "X:6", "Disease", 1, "name"),
        ("aspirin", "X:1", "Chemical", 1, "name"),
    ]


def test_it_chooses_among_retrieved_names_for_a_mention_that_is_no_name(generative):
    mention = generative.link("we saw hepatic after lithium.", subset="type:Disease").mentions[0]
    assert (mention.text, mention.name, mention.via) == ("hepatic", "hepatitis", "similar")


@pytest.mark.parametrize("mode", ["prune", "threshold"])
def test_a_drug_is_not_forced_onto_a_disease(generative, mode):
    result = generative.link(TEXT, subset="type:Disease", mode=mode, threshold=-0.5)
    assert links(result) == [("tremor", "X:5"), ("renal failure", "X:6")]


@settings(max_examples=40, deadline=None)
@given(
    noise=st.text(max_size=20),
    words=st.lists(st.sampled_from(["heparin", "gout", "caused", "<{>", "renal", "hepatic", "(", "β-"])),
    others=st.sets(st.sampled_from([f"X:{number}" for number in range(1, 9)])),
    mode=st.sampled_from(["direct", "threshold", "prune"]),
)
def test_no_concept_is_outside_the_subset_and_no_text_is_altered(generative, noise, words, others, mode):
    text, subset = f"{' '.join(words)}{noise}\n\n{TEXT}", others | {"X:5"}
    result = generative.link(text, subset=subset, mode=mode)
    assert result.text == text
    assert {"X:5"} <= {mention.concept for mention in result.mentions} <= subset
    reached = 0
    for mention in result.mentions:
        assert reached <= mention.start < mention.end
        assert mention.text == text[mention.start : mention.end] == mention.text.strip()
        reached = mention.end


def test_a_result_does_not_depend_on_its_batch(generative):
    texts = [TEXT, "", "we saw gout after heparin. " * 40, "lithium caused gout in rats."]
    assert [r.mentions for r in generative.link_many(texts)] == [generative.link(t).mentions for t in texts]


def test_a_compact_bundle_stores_the_table_of_tokens_once(bundle, trained):
    import onnx

    tokens = json.loads((trained / "config.json").read_text())["vocab_size"]
    tensors = onnx.load(bundle / "generator.onnx").graph.initializer
    assert [t.data_type for t in tensors if len(t.dims) == 2 and tokens in t.dims] == [onnx.TensorProto.INT8]


def test_thresholds_are_chosen_on_dev(bundle, corpus, kb):
    from sublink import read
    from sublink.evaluation.linking import Judge
    from sublink_export.conversion.generative_fitting import fit_generative
    from sublink_kb.opening import open_kb

    chosen = fit_generative(Bundle(bundle), list(read(corpus))[::5], Judge(open_kb(kb), None, {}))[
        "generative"
    ]
    assert chosen.keys() == {"prune", "threshold"}
    linker = Linker(models=bundle, kb=kb, paradigm="generative", subset="type:Disease", mode="threshold")
    assert links(linker.link("lithium caused gout in rats.", threshold=chosen["threshold"] - 0.2)) == [
        ("gout", "X:7")
    ]


def test_in_kb_training_marks_only_the_subset(bert, corpus, kb):
    from sublink.backends.rows import Packer
    from sublink_export.training.generator import GeneratorRecipe, prepare
    from sublink_export.training.settings import Weighted

    recipe = GeneratorRecipe(corpora=[Weighted(corpus)], base=str(bert), kb=kb, subset="ids:X:8,X:7")
    packer = Packer((bert / "tokenizer.json").read_bytes(), 128)
    (examples,), swaps = prepare(recipe, packer, 0)
    text = packer.tokenizer.decode
    marked = {(text(e.tokens[m.first : m.last]), text(m.name)) for e in examples for m in e.mentions}
    assert marked == {("gout", "gout"), ("hepatic", "hepatitis")}
    assert {text(name) for _, name in swaps["Disease",]} == {"gout", "hepatitis"}


def test_a_new_generator_starts_with_the_berts_encoder(bert, torch):
    from transformers import AutoModel

    from sublink_export.training.seq2seq import load_generator

    model, tokenizer, _ = load_generator(str(bert), layers=None, decoder_layers=1)
    ids = tokenizer("lithium caused tremor", return_tensors="pt").input_ids
    expected = AutoModel.from_pretrained(bert)(ids).last_hidden_state
    assert torch.allclose(model.eval().get_encoder()(ids).last_hidden_state, expected, atol=0.03)


def test_t5_and_bart_can_be_trained_as_they_are(untrained, sublink, corpus, kb, tmp_path):
    base = untrained / "checkpoint"
    sublink("train", "generator", corpus, "--base", base, "--kb", kb, "-o", tmp_path, "--epochs", 1)
    assert "<{>" in (tmp_path / "tokenizer.json").read_text(encoding="utf-8")
    assert (tmp_path / "model.safetensors").read_bytes() != (base / "model.safetensors").read_bytes()


def test_a_corpus_of_another_kb_is_refused(sublink, bert, corpus, tmp_path):
    (tmp_path / "kb.csv").write_text("id,name\nY:1,water\n")
    with pytest.raises(SublinkError, match="links no mention to a concept of this KB"):
        sublink(
            "train", "generator", corpus, "--base", bert, "--kb", tmp_path / "kb.csv", "-o", tmp_path / "out"
        )


def test_a_checkpoint_without_markers_exports_but_says_why_it_cannot_link(sublink, trained, kb, tmp_path):
    from transformers import AutoModelForSeq2SeqLM, BertTokenizerFast

    AutoModelForSeq2SeqLM.from_pretrained(trained).save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na")
    BertTokenizerFast(str(tmp_path / "vocab.txt")).save_pretrained(tmp_path)
    with pytest.warns(SublinkWarning, match="cannot link"):
        sublink("export", "--generator", tmp_path, "-o", tmp_path / "bundle")
    with pytest.raises(UsageError, match="sublink train generator"):
        Linker(models=tmp_path / "bundle", kb=kb, paradigm="generative").link("a")


def test_the_glossary_defines_and_writes_out_a_documents_abbreviations():
    text = "Acute renal failure (ARF) followed doxorubicin (DOX)."
    glossary = Glossary(text, [(0, len(text))])
    assert (
        glossary.context("DOX caused ARF, and DOX again.") == "DOX = doxorubicin ; ARF = Acute renal failure"
    )
    assert glossary.context("A DOXA trial.") == ""
    assert glossary.expand("DOX toxicity") == "doxorubicin toxicity"
    assert glossary.expand("doxorubicin (DOX) toxicity") == "doxorubicin toxicity"
