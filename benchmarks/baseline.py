"""What one would write without sublink: a transformers pipeline, a PyTorch name encoder and flat FAISS."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import onnx
import torch
import transformers
from tokenizers import Tokenizer

from sublink import Linker
from sublink.bundle import Bundle
from sublink.graphs import derive
from sublink.graphs.editing import Editor
from sublink_kb.keys import fold
from sublink_kb.vectors import Floats

_HEADS = 4  # of the starter's name encoder


def train_tagger(base: str, corpus: Path, folder: Path) -> Path:
    """A short training is enough: a baseline's speed depends on its shape, and a little on its mentions."""
    if not (folder / "model.safetensors").exists():
        schedule = ["--epochs", "0.25", "--batch-size", "512", "--learning-rate", "1e-4"]
        command = ["train", "tagger", str(corpus), "--base", base, *schedule, "-o", str(folder)]
        subprocess.run([sys.executable, "-m", "sublink", *command], check=True)
    return folder


def _pytorch_encoder(bundle: Bundle) -> Any:
    """The starter's name encoder, with its weights read back out of the graph."""
    editor = Editor(onnx.load_from_string(derive(bundle.read("encoder.onnx"), "fp32")))
    parameters = {}
    for node in editor.nodes:
        module = node.name.removeprefix("/model/").rpartition("/")[0].replace("/", ".").removesuffix(".table")
        constants = [value for name in node.input if (value := editor.constant(name)) is not None]
        names = {"MatMul": ["weight"], "Gather": ["weight"], "Add": ["bias"]}.get(node.op_type, [])
        for name, value in zip(["weight", "bias"] if "LayerNorm" in node.op_type else names, constants):  # noqa: B905
            parameters[f"{module}.{name}"] = torch.tensor(value.T if node.op_type == "MatMul" else value)
    words, positions = (parameters[f"embeddings.{kind}_embeddings.weight"] for kind in ("word", "position"))
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=words.shape[1],
        max_position_embeddings=len(positions),
        type_vocab_size=len(parameters["embeddings.token_type_embeddings.weight"]),
        num_hidden_layers=sum(name.endswith("query.weight") for name in parameters),
        num_attention_heads=_HEADS,
        intermediate_size=len(parameters["encoder.layer.0.intermediate.dense.weight"]),
    )
    model = transformers.BertModel(config, add_pooling_layer=False).eval()
    model.load_state_dict({name: parameters[name] for name in model.state_dict()})
    return model


class NameSearch:
    def __init__(self, linker: Linker) -> None:
        self._model = _pytorch_encoder(linker._bundle)
        self._tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_buffer(linker._bundle.read("encoder.tokenizer.json")),
            pad_token="[PAD]",
        )
        probe = ["acute renal failure"]
        if (self._embed(probe) * linker._backend.embed(probe)).sum() < 0.99:
            raise SystemExit("The baseline's name encoder is not the starter's.")
        self._kb, vectors = linker._kb, linker._view.names.codes.astype(np.float32)
        faiss.normalize_L2(vectors)
        self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)

    @torch.inference_mode()
    def _embed(self, names: list[str]) -> Floats:
        batch = self._tokenizer(names, padding=True, truncation=True, max_length=64, return_tensors="pt")
        summed = (self._model(**batch)[0] * batch["attention_mask"][..., None]).sum(1)
        return torch.nn.functional.normalize(summed).numpy()

    def __call__(self, mentions: list[str]) -> dict[str, str]:
        names = list(dict.fromkeys(mentions))
        if not names:
            return {}
        rows = self._index.search(self._embed(list(map(fold, names))), 1)[1][:, 0]
        return {name: self._kb.ids[self._kb.concept_of_name[r]] for name, r in zip(names, rows, strict=True)}


class Baseline:
    def __init__(self, tagger: Path, search: NameSearch) -> None:
        self._search = search
        self._pipeline = transformers.pipeline(
            "token-classification",
            str(tagger),
            aggregation_strategy="first",
            stride=32,
            device="cpu",
            dtype=torch.float32,
        )
        self._pipeline.tokenizer.model_max_length = 512

    def tag(self, texts: Sequence[str], batch_size: int) -> Iterator[list[str]]:
        for text, found in zip(texts, self._pipeline(list(texts), batch_size=batch_size), strict=True):
            yield [text[span["start"] : span["end"]] for span in found]

    def link(self, texts: Sequence[str], batch_size: int) -> list[dict[str, str]]:
        return list(map(self._search, self.tag(texts, batch_size)))
