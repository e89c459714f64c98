import json
import math
import random

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from sublink_export.training.encoder import multi_similarity_loss
from sublink_export.training.synonyms import Synonyms
from sublink_export.training.variants import vary
from sublink_kb.concept import Concept
from sublink_kb.errors import InputError, UsageError

KB = [
    ("X:1", "Disease", "Kidney Failure", "renal insufficiency"),
    ("X:2", "Disease", "Liver Failure", "hepatic insufficiency"),
    ("X:3", "Disease", "Hypotension", "low blood pressure"),
    ("X:4", "Disease", "Hypertension", "high blood pressure"),
    ("X:5", "Chemical", "Aspirin", "acetylsalicylic acid"),
]
QUICK = ("--epochs", 300, "--batch-size", 32, "--learning-rate", 5e-3)


def linked(path, *mentions):
    path.write_text(
        "".join(f"{n}|t|{t}\n{n}\t0\t{len(t)}\t{t}\tDisease\t{i}\n\n" for n, (t, i) in enumerate(mentions))
    )
    return path


def nearest(folder, query, names):
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    means = [model(**tokenizer(n, return_tensors="pt")).last_hidden_state[0].mean(0) for n in (query, *names)]
    return names[torch.cosine_similarity(means[0], torch.stack(means[1:])).argmax()]


def test_a_new_encoder_puts_synonyms_and_corpus_mentions_together(train, write_kb, tmp_path):
    corpus = linked(tmp_path / "train.txt", ("azotemia", "X:old"))
    dev = linked(tmp_path / "dev.txt", ("hypotensive", "X:3"), ("Aspirin", "X:5"), ("liver failures", "X:5"))
    (tmp_path / "ids.tsv").write_text("X:old\tX:1\n")
    options = ("--kb", write_kb(KB), "--id-map", tmp_path / "ids.tsv", "--dev", dev, "--width", 32, *QUICK)
    printed = train("encoder", corpus, *options, "-o", out := tmp_path / "out")
    names = [name.lower() for _, _, name, _ in KB]
    assert [nearest(out, synonym, names) for *_, synonym in KB] == names
    assert nearest(out, "azotemia", names) == "kidney failure"
    assert printed == f"{dev}\t2 mentions without an exact match\taccuracy 50.00\n"
    assert json.loads((out / "1_Pooling" / "config.json").read_text())["pooling_mode_mean_tokens"]


def test_a_pretrained_encoder_is_aligned_alike_with_or_without_workers(train, base, write_kb, tmp_path):
    options = ("--kb", write_kb(KB), "--base", base, "--layers", 1, *QUICK)
    for workers in (0, 1):
        train("encoder", *options, "--workers", workers, "-o", tmp_path / str(workers))
    assert nearest(tmp_path / "0", "low blood pressure", ["hypertension", "hypotension"]) == "hypotension"
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


def test_the_loss_counts_only_hard_pairs():
    labels = torch.tensor([0, 0, 1, 1])
    assert multi_similarity_loss(torch.eye(2)[[0, 0, 1, 1]], labels) == 0
    # Each vector is at right angles to its synonym, and equal to one of the others.
    expected = math.log1p(math.exp(1)) / 2 + math.log1p(math.exp(25) + math.exp(-25)) / 50
    assert multi_similarity_loss(torch.eye(2)[[0, 1, 0, 1]], labels).item() == pytest.approx(expected)


def test_variants_cover_what_authors_write():
    found = {vary("hemolytic anemia", ("Disease",), random.Random(seed)) for seed in range(300)}
    assert {"haemolytic anemia", "hemolytic anemias", "hemolytic anemic", "anemia hemolytic"} <= found
    assert "severe hemolytic anemia" in found


def test_a_variant_never_takes_another_concepts_name():
    concepts = [Concept("X:1", "codein"), Concept("X:2", "codeine"), Concept("X:1", "methylmorphine")]
    texts, labels = Synonyms(concepts, [], {}).draw(2000, np.random.default_rng(0))
    owners = {name: set(labels[np.array(texts) == name]) for name in ("codein", "codeine", "methylmorphine")}
    assert owners == {"codein": {2}, "codeine": {1}, "methylmorphine": {2}}


def test_unusable_input_is_named_with_its_fix(train, write_corpus, write_kb, tmp_path):
    for error, message, arguments in [
        (UsageError, 'Did you mean "Disease"', ["--kb", write_kb(KB), "--favour", "Desease=2"]),
        (UsageError, "multiple of 32", ["--kb", write_kb(KB), "--width", 50]),
        (InputError, "fewer than two concepts", ["--kb", write_kb(KB[:1])]),
        (InputError, "links no mention", ["--kb", write_kb(KB), write_corpus()]),
    ]:
        with pytest.raises(error, match=message):
            train("encoder", "-o", tmp_path / "out", *arguments)
