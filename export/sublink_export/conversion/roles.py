"""Each role's way from a checkpoint to its files in a bundle."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import transformers

from sublink.backends import embedding
from sublink.backends.rows import Packer, Rows
from sublink.backends.tagging import label_types
from sublink.bundle import Model
from sublink.graphs.weights import compact
from sublink.progress import note
from sublink_export.conversion import parity
from sublink_export.conversion.checkpoints import Checkpoint, load, pooling_of
from sublink_export.conversion.packed import PackedEncoder, PackedModel, PackedTagger
from sublink_export.conversion.tracing import trace
from sublink_export.training.surgery import drop_idle_units
from sublink_kb.errors import InputError, SublinkError
from sublink_kb.vectors import Floats

_EXACT, _ROUNDED = 1e-4, 0.03  # how far fp32 and int8 may be from PyTorch
ENCODER_WIDTH = 64


def one_by_one(checkpoint: Checkpoint, packer: Packer) -> tuple[list[list[int]], list[torch.Tensor]]:
    """The samples' tokens, and what the model makes of each alone, before anything is packed or patched."""
    sequences = [
        packer.tokenizer.encode(s, add_special_tokens=False).ids[: packer.room] for s in parity.SAMPLES
    ]
    with torch.no_grad():
        inputs = (torch.tensor([packer.prefix + ids + packer.suffix]) for ids in sequences)
        return sequences, [checkpoint.model(input_ids=ids)[0][0] for ids in inputs]


def write_role(
    role: str,
    checkpoint: Checkpoint,
    wrap: Callable[[], PackedModel],
    rows: Rows,
    distance: parity.Distance,
    folder: Path,
    small: bool,
) -> None:
    try:
        graph = trace(wrap().eval(), Rows(*(np.concatenate([part, part]) for part in rows)))
    except (AttributeError, TypeError, RuntimeError, IndexError) as error:
        raise SublinkError(
            f"{checkpoint.name} cannot read packed rows ({error}). "
            "Export a BERT, RoBERTa, DistilBERT, ELECTRA or MPNet model, at a --width that it can take."
        ) from None
    exact = parity.check(
        checkpoint.name, "fp32", distance(parity.run(graph.SerializeToString(), "fp32", rows)), _EXACT
    )
    if small:
        compact(graph)
    content = graph.SerializeToString()
    rounded = parity.check(checkpoint.name, "int8", distance(parity.run(content, "int8", rows)), _ROUNDED)
    note(f"{role}: distance from PyTorch is {exact}, {rounded}")
    (folder / f"{role}.onnx").write_bytes(content)
    (folder / f"{role}.tokenizer.json").write_bytes(checkpoint.tokenizer_json)


def export_tagger(name: str, folder: Path, *, width: int, small: bool) -> Model:
    checkpoint = load(name, transformers.AutoModelForTokenClassification)
    labels = tuple(label for _, label in sorted(checkpoint.model.config.id2label.items()))
    if not label_types(labels):
        raise InputError(
            f"{name} has the labels {', '.join(labels)}. Name them O, B-TYPE and I-TYPE in config.json."
        )
    model, packer = Model(checkpoint.id(), width, labels), Packer(checkpoint.tokenizer_json, width)
    sequences, logits = one_by_one(checkpoint, packer)
    if checkpoint.model.config.model_type == "bert":
        drop_idle_units(checkpoint.model)
    rows, slots, _ = packer.pack(sequences)
    expected = [values.softmax(-1).numpy() for values in logits]

    def distance(output: Floats) -> float:
        flat = output.reshape(-1, len(labels))
        return parity.total_variation(
            expected, [flat[s : s + len(e)] for s, e in zip(slots, expected, strict=True)]
        )

    write_role("tagger", checkpoint, lambda: PackedTagger(checkpoint.model), rows, distance, folder, small)
    return model


def export_encoder(name: str, folder: Path, *, pooling: str | None, small: bool) -> Model:
    checkpoint = load(name, transformers.AutoModel)
    pooled, packer = pooling_of(name, pooling), Packer(checkpoint.tokenizer_json, ENCODER_WIDTH)
    model = Model(checkpoint.id(pooled), ENCODER_WIDTH, dimension=checkpoint.model.config.hidden_size)
    hidden = one_by_one(checkpoint, packer)[1]
    expected = torch.nn.functional.normalize(
        torch.stack([h[0] if pooled == "cls" else h.mean(0) for h in hidden])
    )
    rows, places = embedding.encode(packer, parity.SAMPLES, packed=True)

    def distance(output: Floats) -> float:
        return float(np.abs(1 - (embedding.decode(output, places) * expected.numpy()).sum(-1)).max())

    write_role(
        "encoder",
        checkpoint,
        lambda: PackedEncoder(checkpoint.model, pooled, ENCODER_WIDTH),
        rows,
        distance,
        folder,
        small,
    )
    return model
