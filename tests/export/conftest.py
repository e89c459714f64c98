import string

import pytest

LABELS = dict(enumerate(["O", "B-Chemical", "I-Chemical"]))


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Makes a tiny checkpoint of a family, with weights large enough for attention to matter."""
    torch = pytest.importorskip("torch", reason="needs the export extra")
    transformers = pytest.importorskip("transformers", reason="needs the export extra")

    def make(family="bert", head=True):
        folder = tmp_path_factory.mktemp(family)
        letters = string.ascii_lowercase + string.digits
        words = [
            "[MASK]",
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            *letters,
            *(f"##{letter}" for letter in letters),
        ]
        (folder / "vocab.txt").write_text("\n".join(words))
        transformers.BertTokenizerFast(str(folder / "vocab.txt")).save_pretrained(folder)
        inner = {"hidden_dim" if family == "distilbert" else "intermediate_size": 64}
        sizes = {
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "vocab_size": len(words),
        }
        config = transformers.AutoConfig.for_model(
            family, id2label=LABELS, pad_token_id=1, initializer_range=0.15, **sizes, **inner
        )
        torch.manual_seed(0)
        auto = transformers.AutoModelForTokenClassification if head else transformers.AutoModel
        auto.from_config(config).save_pretrained(folder)
        return str(folder)

    return make
