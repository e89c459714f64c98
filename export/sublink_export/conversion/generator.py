"""The generator's way from a T5, BART or GPT-2 checkpoint to its files in a bundle."""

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
from sublink.decoding import wording
from sublink.decoding.cache import NOTHING, Scores, Step
from sublink.decoding.markup import Markers
from sublink.decoding.pieces import WIDTH
from sublink.decoding.seq2seq import Seq2Seq
from sublink.graphs import derive
from sublink.graphs.editing import Editor
from sublink.graphs.parts import MEMORY
from sublink.graphs.weights import compact
from sublink.progress import note
from sublink_export.conversion.causal import Causal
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
    stepwise = (Stepwise if model.config.is_encoder_decoder else Causal)(model).eval()
    rows = packer.pack([[1], [1]], one_per_row=True)[0]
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
        halves = tokens[: len(tokens) // 2 + 1], tokens[len(tokens) // 2 :]
        for part in (half for half in halves if len(half) > 1):
            parents = [parent, *range(cache.next_slot, cache.next_slot + len(part) - 2)]
            choices = np.array(part[1:], np.int32)[:, None]
            found.append(cache.feed([number] * len(parents), part[:-1], parents, choices).log_probs[:, 0])
            parent = cache.next_slot - 1
    return np.concatenate(found)


def _start_token(config: Any) -> int:
    return int(config.decoder_start_token_id if config.is_encoder_decoder else config.eos_token_id)


def _expected(model: Any, ids: torch.Tensor) -> Floats:
    """What `_copying` should give for one source. A GPT reads the source, the start token and the copy."""
    with torch.no_grad():
        if model.config.is_encoder_decoder:
            logits = model(ids, labels=ids).logits
        else:
            start = torch.tensor([[_start_token(model.config)]])
            logits = model(torch.cat([ids, start, ids[:, :-1]], 1)).logits[:, ids.shape[1] :]
    log_probs: Floats = logits.log_softmax(-1).gather(2, ids[:, :, None]).flatten().numpy()
    return log_probs


def distance(checkpoint: Checkpoint, packer: Packer, graph: bytes, precision: str) -> float:
    sources = [packer.tokenizer.encode(s, add_special_tokens=False).ids[: packer.room] for s in SAMPLES]
    expected = [
        _expected(checkpoint.model, torch.tensor([packer.prefix + s + packer.suffix])) for s in sources
    ]
    encoder, decoder = (cpu_graph(derive(graph, precision, part)) for part in PARTS)
    model = Seq2Seq(packer, _start_token(checkpoint.model.config), encoder, decoder)
    return float(np.abs(_copying(model, sources) - np.concatenate(expected)).mean())


class _EitherKind:
    """Stands in for one of transformers' `AutoModel` classes."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        family = transformers.AutoConfig.from_pretrained(name).model_type
        if family not in (*FAMILIES, "gpt2"):
            raise InputError(f"{name} is a {family} model. Give a T5, BART or GPT-2 as the generator.")
        kind = transformers.AutoModelForCausalLM if family == "gpt2" else transformers.AutoModelForSeq2SeqLM
        return kind.from_pretrained(name, **options)


def export_generator(name: str, folder: Path, *, small: bool) -> Model:
    checkpoint = load(name, _EitherKind)
    model, config = checkpoint.model, checkpoint.model.config
    style = getattr(config, "sublink_style", "") if config.is_encoder_decoder else wording.GPT
    packer = Packer(checkpoint.tokenizer_json, wording.WIDTH if style else WIDTH)
    if style:
        wording.Wording(style, packer)  # refuses a tokenizer that lacks the prompts' tokens
    elif Markers.of(packer.tokenizer) is None:
        warn(f"{name} has no tokens to mark mentions, and cannot link. Teach it: sublink train generator")
    graph, tied = _trace(model, packer), model.lm_head.weight is model.get_input_embeddings().weight
    distances = {}
    for precision, limit in _LIMITS.items():
        content = _store(graph, tied=tied and precision == "int8", small=small and precision == "int8")
        distances[precision] = distance(checkpoint, packer, content, precision)
        if not distances[precision] <= limit:  # written so that NaN fails
            raise SublinkError(
                f"{name}: the {precision} graphs are {distances[precision]:.2g} away from PyTorch, and "
                f"{limit} is allowed. Nothing was written. Export another checkpoint."
            )
    note(f"{ROLE}: distance from PyTorch is " + ", ".join(f"{p} {d:.1g}" for p, d in distances.items()))
    (folder / f"{ROLE}.onnx").write_bytes(content)
    (folder / f"{ROLE}.tokenizer.json").write_bytes(checkpoint.tokenizer_json)
    features = graph.graph.output[0].type.tensor_type.shape.dim[-1].dim_value
    return Model(
        checkpoint.id(),
        packer.width,
        labels=tuple(getattr(config, "sublink_types", ())),
        dimension=features,
        start_token=_start_token(config),
        style=style,
        topics=getattr(config, "sublink_topics", bool(style)),
    )
