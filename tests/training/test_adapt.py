import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from sublink_export.training.vocabulary import learn_tokenizer


def vectors(folder, text):
    ids = AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False)["input_ids"]
    return AutoModelForMaskedLM.from_pretrained(folder).get_input_embeddings().weight[ids]


def test_a_new_piece_starts_as_the_mean_of_the_old_ones(train, base, tmp_path):
    (text := tmp_path / "text.txt").write_text("Nephrotoxicity in rats. " * 5)
    train("vocabulary", text, "--base", base, "-o", out := tmp_path / "out")
    assert AutoTokenizer.from_pretrained(out).tokenize("Nephrotoxicity") == ["nephrotoxicity"]
    old = vectors(base, "nephrotoxicity")
    assert len(old) > 1
    torch.testing.assert_close(vectors(out, "nephrotoxicity")[0], old.mean(0))
    torch.testing.assert_close(vectors(out, "rats"), vectors(base, "rats"))
    train("vocabulary", "--base", base, "--tokenizer", out, "-o", tmp_path / "second")
    torch.testing.assert_close(vectors(tmp_path / "second", "nephrotoxicity"), vectors(out, "nephrotoxicity"))


def test_the_same_text_gives_the_same_pieces():
    words = [
        f"{a}{b}{c}"
        for a in ("hypo", "hyper", "dys")
        for b in ("kal", "natr", "glyc")
        for c in ("emia", "uria")
    ]
    learned = [learn_tokenizer(words, size=150, max_length=64).get_vocab() for _ in range(5)]
    assert all(vocabulary == learned[0] for vocabulary in learned)


def test_an_adapted_model_fills_in_the_words_of_its_text(train, base, write_corpus, tmp_path):
    options = ("--layers", 1, "--epochs", 60, "--batch-size", 128, "--learning-rate", 1e-2)
    train("adapt", write_corpus(), "--base", base, "-o", tmp_path, *options)
    model, tokenizer = AutoModelForMaskedLM.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    logits = model(**tokenizer("lithium [MASK] tremor in [MASK].", return_tensors="pt")).logits[0]
    assert tokenizer.decode(logits[[2, 5]].argmax(1)) == "caused rats"
    assert model.config.num_hidden_layers == 1
