"""The generator's way from a T5 or BART checkpoint to its files in a bundle."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnx.helper import make_node

from sublink.backends.generation import PARTS, ROLE
from sublink.backends.onnx import cpu_graph
from sublink.backends.rows import INPUTS, Packer
from sublink.bundle import Model
from sublink.decoding.cache import NOTHING, Scores, Step
from sublink.decoding.markup import Markers
from sublink.decoding.pieces import WIDTH
from sublink.decoding.seq2seq import Seq2Seq
from sublink.graphs import derive
from sublink.graphs.editing import Editor
from sublink.graphs.parts import MEMORY
from sublink.graphs.weights import compact
from sublink.progress import note
from sublink_export.conversion.checkpoints import Checkpoint, load
from sublink_export.conversion.parity import SAMPLES
from sublink_export.conversion.stepwise import FAMILIES, Stepwise
from sublink_export.conversion.tracing import OPSET
from sublink_kb.errors import InputError, SublinkError, warn
from sublink_kb.vectors import Floats

_LIMITS = {"fp32": 1e-3, "int8": 0.3}  # the mean distance of a token's log-probability from PyTorch's
_SHAPES = {
    "token_ids": ["new"],
    "positions": ["all"],
    "past": ["cached", "features"],
    "sees": ["new", "all"],
    "source": ["read", "features"],
    "reads": ["new", "read"],
    "choices": ["new", "choices"],
    "log_probs": ["new", "choices"],
    "likeliest_ids": ["new", "likeliest"],
    "likeliest_log_probs": ["new", "likeliest"],
    "present": ["new", "features"],
    MEMORY: ["rows", "width", "features"],
} | {name: ["rows", "width"] for name in INPUTS}
_FIXED = ("features", "likeliest", "width")


def _trace(model: Any, packer: Packer) -> onnx.ModelProto:
    stepwise, rows = Stepwise(model).eval(), packer.pack([[1], [1]], one_per_row=True)[0]
    inputs = [torch.from_numpy(part) for part in rows]
    with torch.no_grad():
        memory = stepwise.encode(*inputs)[0]
    ids, sees, reads = torch.ones(8, dtype=torch.int32), torch.ones(3, 8) > 0, torch.ones(3, 7) > 0
    inputs += [
        ids[:3].clone(),
        ids,
        memory[:5].clone(),
        sees,
        memory[:7].clone(),
        reads,
        ids[:6].view(3, 2) + 0,
    ]
    names, outputs = [*INPUTS, *Step._fields], [MEMORY, *Scores._fields]
    axes = {name: {n: a for n, a in enumerate(shape) if a not in _FIXED} for name, shape in _SHAPES.items()}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about values that become constants: the parity check is the judge
        path = Path(folder) / "model.onnx"
        options: dict[str, Any] = {"input_names": names, "output_names": outputs, "dynamic_axes": axes}
        torch.onnx.export(stepwise, tuple(inputs), path, opset_version=OPSET, dynamo=False, **options)
        graph, results = onnx.load(path), stepwise(*inputs)
    for output, result in zip(graph.graph.output, results, strict=True):
        shape = [
            size if a in _FIXED else a for a, size in zip(_SHAPES[output.name], result.shape, strict=True)
        ]
        kind = output.type.tensor_type.elem_type
        output.CopyFrom(onnx.helper.make_tensor_value_info(output.name, kind, shape))
    for node in graph.graph.node:
        node.ClearField("doc_string")
    return graph


def _store(graph: onnx.ModelProto, *, tied: bool, small: bool) -> bytes:
    """Tracing gives the head its own copy of the table of tokens, which is a third of a small model."""
    if small:
        compact(graph)
    if tied:
        editor = Editor(graph)
        head = next(node for node in reversed(editor.nodes) if node.op_type == "MatMul")
        ids = editor.consumers["token_ids"][0].output[0]
        table = next(node.input[0] for node in editor.consumers[ids] if node.op_type == "Gather")
        turn = make_node("Transpose", [table], ["head/weights"], perm=[1, 0])
        editor.replace(head, [turn, make_node("MatMul", [head.input[0], "head/weights"], head.output)])
        editor.finish()
    return bytes(graph.SerializeToString())


def _copying(model: Seq2Seq, sources: list[list[int]]) -> Floats:
    """The log-probability of each token of a copy of each source. The second half reads the first's cache."""
    cache, found = model.read(sources), []
    for number, source in enumerate(sources):
        tokens, parent = [model.start_token, *model.packer.prefix, *source, *model.packer.suffix], NOTHING
        for part in (tokens[: len(tokens) // 2 + 1], tokens[len(tokens) // 2 :]):
            parents = [parent, *range(cache.next_slot, cache.next_slot + len(part) - 2)]
            choices = np.array(part[1:], np.int32)[:, None]
            found.append(cache.feed([number] * len(parents), part[:-1], parents, choices).log_probs[:, 0])
            parent = cache.next_slot - 1
    return np.concatenate(found)


def distance(checkpoint: Checkpoint, graph: bytes, precision: str) -> float:
    packer, start = Packer(checkpoint.tokenizer_json, WIDTH), checkpoint.model.config.decoder_start_token_id
    sources = [packer.tokenizer.encode(s, add_special_tokens=False).ids[: packer.room] for s in SAMPLES]
    expected = []
    for source in sources:
        ids = torch.tensor([packer.prefix + source + packer.suffix])
        with torch.no_grad():
            logits = checkpoint.model(ids, labels=ids).logits
        expected.append(logits.log_softmax(-1).gather(2, ids[:, :, None]).flatten().numpy())
    model = Seq2Seq(packer, start, *(cpu_graph(derive(graph, precision, part)) for part in PARTS))
    return float(np.abs(_copying(model, sources) - np.concatenate(expected)).mean())


def export_generator(name: str, folder: Path, *, small: bool) -> Model:
    checkpoint = load(name, transformers.AutoModelForSeq2SeqLM)
    model, packer = checkpoint.model, Packer(checkpoint.tokenizer_json, WIDTH)
    if model.config.model_type not in FAMILIES:
        raise InputError(f"{name} is a {model.config.model_type} model. Give a T5 or BART as the generator.")
    if Markers.of(packer.tokenizer) is None:
        warn(f"{name} has no tokens to mark mentions, and cannot link. Teach it: sublink train generator")
    graph, tied = _trace(model, packer), model.lm_head.weight is model.get_decoder().embed_tokens.weight
    distances = {}
    for precision, limit in _LIMITS.items():
        content = _store(graph, tied=tied and precision == "int8", small=small and precision == "int8")
        distances[precision] = distance(checkpoint, content, precision)
        if not distances[precision] <= limit:  # written so that NaN fails
            raise SublinkError(
                f"{name}: the {precision} graphs are {distances[precision]:.2g} away from PyTorch, and "
                f"{limit} is allowed. Nothing was written. Export another T5 or BART."
            )
    note(f"{ROLE}: distance from PyTorch is " + ", ".join(f"{p} {d:.1g}" for p, d in distances.items()))
    (folder / f"{ROLE}.onnx").write_bytes(content)
    (folder / f"{ROLE}.tokenizer.json").write_bytes(checkpoint.tokenizer_json)
    features = graph.graph.output[0].type.tensor_type.shape.dim[-1].dim_value
    return Model(checkpoint.id(), WIDTH, dimension=features, start_token=model.config.decoder_start_token_id)
