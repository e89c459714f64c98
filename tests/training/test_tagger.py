import json

import numpy as np
import pytest
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer, DistilBertConfig, DistilBertModel

from sublink.document import Annotation, Document
from sublink_export.training.pretrained import load_tokenizer
from sublink_export.training.rows import Packer
from sublink_export.training.tagged_text import Names, Tagged, TaggedText
from sublink_export.training.tags import gold_spans, predict, span_scores, to_labels
from sublink_export.training.tokens import WindowSampler, tokenize
from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, UsageError

QUICK = ("--epochs", 25, "--batch-size", 96, "--learning-rate", 5e-3)
TYPES = ["Chemical", "Disease"]


def tags(folder, text):
    """Each token's label, by transformers alone."""
    model = AutoModelForTokenClassification.from_pretrained(folder)
    logits = model(**AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")).logits[0, 1:-1]
    return " ".join(model.config.id2label[number] for number in logits.argmax(1).tolist())


@pytest.fixture(scope="module")
def teacher(train, base, write_corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("teacher")
    train("tagger", write_corpus(), "--base", base, "-o", out, *QUICK)
    return out


def test_the_tagger_is_a_plain_hugging_face_folder(teacher):
    expected = "B-Chemical I-Chemical O B-Disease I-Disease O O O"
    assert tags(teacher, "Valproic acid caused renal failure in rats.") == expected
    assert {"model.safetensors", "tokenizer.json"} <= {path.name for path in teacher.iterdir()}
    assert json.loads((teacher / "tokenizer.json").read_text())["truncation"] is None


def test_a_type_that_a_corpus_leaves_out_is_not_learned_as_absent(train, base, write_corpus, tmp_path):
    drugs_only, diseases_only = write_corpus(disease=None), write_corpus(chemical=None, disease="Illness")
    options = ("--type", "Chemical", "--type", "Disease=Illness", "--base", base, "-o", tmp_path, *QUICK)
    printed = train("tagger", f"{drugs_only}=2", f"{diseases_only}=0.5", *options)
    assert printed == ""
    assert tags(tmp_path, "lithium caused tremor").split()[::2] == ["B-Chemical", "B-Disease"]


def test_an_auxiliary_corpus_cannot_overrule_the_main_one(train, base, write_corpus, tmp_path):
    contrary, dev = write_corpus(chemical="Disease", disease="Gene"), write_corpus("{} caused {} in mice.")
    options = ("--auxiliary", f"{contrary}=2", "--dev", dev, "--base", base, "-o", tmp_path, *QUICK)
    printed = train("tagger", write_corpus(), *options)
    assert tags(tmp_path, "lithium caused tremor in rats.") == "B-Chemical O B-Disease O O O"
    assert f"{dev}\tChemical\tP 100.00\tR 100.00\tF1 100.00" in printed
    labels = json.loads((tmp_path / "config.json").read_text())["id2label"]
    assert list(labels.values()) == ["O", "B-Chemical", "I-Chemical", "B-Disease", "I-Disease"]


def test_a_student_learns_from_its_teacher_what_its_corpus_lacks(
    train, base, teacher, write_corpus, tmp_path
):
    few, text = write_corpus(drugs=["aspirin"]), write_corpus(chemical=None, disease=None)
    options = ("--teacher", teacher, "--unlabelled", text, "--base", base, "--layers", 1, *QUICK)
    for name in ("first", "cached"):
        train("tagger", few, *options, "--teacher-cache", tmp_path / "cache", "-o", tmp_path / name)
    assert tags(tmp_path / "first", "valproic acid caused gout") == "B-Chemical I-Chemical O B-Disease"
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


def test_an_encoder_that_cannot_share_rows_trains_too(train, base, write_corpus, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(base, model_input_names=["input_ids", "attention_mask"])
    config = DistilBertConfig(vocab_size=len(tokenizer), dim=32, n_layers=2, n_heads=2, hidden_dim=64)
    DistilBertModel(config).save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    train(
        "tagger", write_corpus(), "--base", tmp_path / "base", "--layers", 1, "-o", tmp_path / "out", *QUICK
    )
    assert tags(tmp_path / "out", "lithium caused tremor in rats.") == "B-Chemical O B-Disease O O O"


def test_a_packed_sentence_gets_the_logits_that_it_gets_alone(teacher):
    model, tokenizer = AutoModelForTokenClassification.from_pretrained(teacher), load_tokenizer(str(teacher))
    texts = ["We saw gout.", "Heparin and caffeine caused asthma in dogs."]
    packed = predict(model, tokenizer, tokenize([Document("1", " ".join(texts))], tokenizer))
    alone = torch.cat([model(**tokenizer(text, return_tensors="pt")).logits[0, 1:-1] for text in texts])
    np.testing.assert_allclose(packed, alone.detach(), atol=0.06)  # bf16, where the CPU has it


def test_a_long_sentence_is_cut_between_words_and_loses_nothing(base):
    tokens = tokenize([Document("1", "xyzq " * 100)], load_tokenizer(str(base)))
    assert tokens.windows.tolist() == [[0, 124], [124, 124], [248, 124], [372, 28]]


def test_every_token_of_a_span_is_labelled_and_scores_count_exact_spans(base):
    marked = (Annotation(0, 3, "xyz", "Chemical"), Annotation(11, 24, "renal failure", "Disease"))
    nested = Annotation(17, 24, "failure", "Disease")
    documents = [
        Document("1", "We saw"),
        Document("2", "xyz caused renal failure", annotations=(nested, *marked)),
    ]
    tokens = tokenize(documents, load_tokenizer(str(base)))
    labels = to_labels(gold_spans(documents, TYPES), tokens)
    assert labels.tolist() == [0, 0, 1, 2, 2, 0, 3, 4]
    assert span_scores(labels, tokens, documents, TYPES)["all"] == {
        "precision": 100,
        "recall": 66.67,
        "f1": 80,
    }


def test_a_swapped_mention_takes_a_name_of_its_own_type_and_its_labels(base):
    tokenizer = load_tokenizer(str(base))
    marked = (Annotation(0, 7, "lithium", "Chemical"), Annotation(15, 28, "renal failure", "Disease"))
    documents = [Document("1", "lithium caused renal failure", annotations=marked)]
    tokens = tokenize(documents, tokenizer)
    corpus = Tagged(tokens, np.eye(5, dtype=np.float16)[to_labels(gold_spans(documents, TYPES), tokens)])
    kb = [Concept("X:1", "gout", types=("Disease",)), Concept("X:2", "valproic acid", types=("Chemical",))]
    packer = Packer(DistilBertConfig())
    names, sampler = Names(kb, TYPES, tokenizer), WindowSampler([tokens], [1], 6)
    batch = TaggedText([corpus], sampler, names, swap=1, tokenizer=tokenizer, packer=packer)(
        np.random.default_rng(0)
    )
    assert tokenizer.decode(batch["rows"][0, 0]) == "[CLS] valproic acid caused gout [SEP]"
    assert batch["targets"].argmax(1).tolist() == [1, 2, 0, 3]


def test_unusable_input_is_named_with_its_fix(train, base, teacher, write_corpus, write_kb, tmp_path):
    corpus, plain = write_corpus(), write_corpus(chemical=None, disease=None)
    genes = write_kb([("X:1", "Gene", "BRCA1")])
    for error, message, arguments in [
        (InputError, "missing.txt.*Check the path", [tmp_path / "missing.txt"]),
        (InputError, "has no labelled mentions", [plain]),
        (InputError, "also in a --dev file", [corpus, "--dev", corpus]),
        (InputError, "cannot load", [corpus, "--base", corpus.parent]),
        (UsageError, "none of the types in .*: Chemical, Disease", [corpus, "--type", "Gene"]),
        (UsageError, "a weight above 0", [f"{corpus}=lots"]),
        (UsageError, "--epochs is 0", [corpus, "--epochs", 0]),
        (UsageError, "has only 2", [corpus, "--layers", 3]),
        (UsageError, "Give both, or neither", [corpus, "--teacher", teacher]),
        (UsageError, "no concept of the type Chemical or Disease", [corpus, "--kb", genes]),
        (
            UsageError,
            "has the labels",
            [corpus, "--type", "Disease", "--teacher", teacher, "--unlabelled", plain],
        ),
        (UsageError, "is in use", [corpus, "-o", teacher]),
    ]:
        with pytest.raises(error, match=message):
            train("tagger", "--base", base, "-o", tmp_path / "out", *arguments)
