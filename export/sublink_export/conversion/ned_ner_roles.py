"""The retriever's and the reader's way from a checkpoint to their files in a bundle."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from sublink.backends import reading
from sublink.backends.rows import Ints, Packer
from sublink.bundle import Model
from sublink_export.conversion.checkpoints import load, pooling_of
from sublink_export.conversion.packed import PackedModel
from sublink_export.conversion.packed_ned_ner import (
    RETRIEVER_WIDTH,
    PackedPassageEncoder,
    PackedReader,
    PackedRetriever,
    pool_leftwards,
)
from sublink_export.conversion.roles import one_by_one, write_role
from sublink_kb.errors import InputError
from sublink_kb.vectors import Floats


def _record(name: str) -> dict[str, Any]:
    """What `sublink train` noted in the checkpoint. One that cannot be read is left for `load` to explain."""
    try:
        return dict(getattr(transformers.AutoConfig.from_pretrained(name), "sublink", {}))
    except (OSError, ValueError):
        return {}


def _tokens(output: Floats, slots: Ints, expected: list[torch.Tensor]) -> Floats:
    flat = output.reshape(-1, output.shape[-1])
    return np.concatenate([flat[s : s + len(e)] for s, e in zip(slots, expected, strict=True)])


def _probes(values: torch.Tensor, pooling: str | None, first_word: int) -> torch.Tensor:
    """What the graph must give for one passage, from what the model makes of it alone."""
    if pooling is None:
        vectors = pool_leftwards(values[None], torch.ones(1, len(values)))[0]
        return torch.cat([values[:, :1].sigmoid(), vectors], 1)
    vector = torch.nn.functional.normalize(values[0] if pooling == "cls" else values.mean(0), dim=0)
    return torch.cat([(torch.arange(len(values)) == first_word)[:, None], vector.expand_as(values)], 1)


def export_retriever(name: str, folder: Path, encoder: Model, *, pooling: str | None, small: bool) -> Model:
    """From `sublink train retriever`, or the passage side of a bi-encoder whose name side is `encoder`."""
    record = _record(name)
    trained = record.get("role") == "retriever"
    if trained and record["encoder"] != encoder.id:
        raise InputError(
            f"{name} was trained for the name encoder {record['encoder']}, and the bundle's is {encoder.id}. "
            "Give --models the bundle that it was trained with, or train it again."
        )
    checkpoint = load(
        name, transformers.AutoModelForTokenClassification if trained else transformers.AutoModel
    )
    pooled, config = None if trained else pooling_of(name, pooling), checkpoint.model.config
    if not trained and config.hidden_size != encoder.dimension:
        raise InputError(
            f"{name} has {config.hidden_size} dimensions, and the name encoder {encoder.dimension}. "
            "Export its name side too with --encoder, or run: sublink train retriever"
        )
    model = Model(
        checkpoint.id(pooled or ""), RETRIEVER_WIDTH, dimension=encoder.dimension, encoder=encoder.id
    )
    packer = Packer(checkpoint.tokenizer_json, RETRIEVER_WIDTH)
    sequences, alone = one_by_one(checkpoint, packer)
    rows, slots, _ = packer.pack(sequences)
    expected = torch.cat([_probes(values, pooled, len(packer.prefix)) for values in alone]).numpy()

    def distance(output: Floats) -> float:
        actual = _tokens(output, slots, alone)
        cosines = (actual[:, 1:] * expected[:, 1:]).sum(1)
        return float((np.abs(actual[:, 0] - expected[:, 0]) + np.abs(1 - cosines)).mean())

    def wrap() -> PackedModel:
        if pooled is None:
            return PackedRetriever(checkpoint.model)
        return PackedPassageEncoder(checkpoint.model, pooled, len(packer.prefix))

    write_role("retriever", checkpoint, wrap, rows, distance, folder, small)
    return model


def export_reader(name: str, folder: Path, *, small: bool) -> Model:
    record = _record(name)
    checkpoint = load(
        name, transformers.AutoModelForTokenClassification if record else transformers.AutoModel
    )
    if record.get("role") != "reader":
        raise InputError(f"{name} is not a reader. Make one of it with: sublink train reader --base {name}")
    model = Model(checkpoint.id(), reading.WIDTH, tuple(record["types"]))
    packer = Packer(checkpoint.tokenizer_json, reading.WIDTH)
    sequences, alone = one_by_one(checkpoint, packer)
    rows, slots, _ = packer.pack(sequences)
    expected = torch.cat(alone).numpy()

    def distance(output: Floats) -> float:
        """Squared, as a share of the outputs' own: twice the cosine distance, for vectors of one length."""
        return float(np.square(_tokens(output, slots, alone) - expected).sum() / np.square(expected).sum())

    write_role("reader", checkpoint, lambda: PackedReader(checkpoint.model), rows, distance, folder, small)
    return model
