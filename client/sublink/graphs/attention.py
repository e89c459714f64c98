"""Fusing each attention block into one operator, and sparing every other operator the rows' unused room."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import NodeProto
from onnx.helper import make_node

from sublink.graphs.editing import RUNTIME_DOMAIN, Editor

_LAYOUT = ("Transpose", "Reshape", "Mul", "Div")  # what stands between a projection and the scores


@dataclass(frozen=True, slots=True)
class _Block:
    source: str
    projections: tuple[str, ...]  # query, key, value
    biases: tuple[str, ...]  # the mask, and any relative positions
    heads: int
    last: NodeProto


def _projection(editor: Editor, name: str) -> tuple[NodeProto, NodeProto] | None:
    """The Add that ends a linear layer, and the Reshape that splits it into heads."""
    node, reshape = editor.producer.get(name), None
    while node and node.op_type in _LAYOUT:
        reshape = node if node.op_type == "Reshape" else reshape
        node = editor.producer.get(node.input[0])
    return (node, reshape) if node and reshape and node.op_type == "Add" else None


def _block(editor: Editor, softmax: NodeProto) -> _Block | None:
    scores = editor.producer[softmax.input[0]]
    biases: list[str] = []
    while scores.op_type in ("Add", "Div", "Mul") and scores.input[0] in editor.producer:
        biases += scores.input[1:] if scores.op_type == "Add" else []
        scores = editor.producer[scores.input[0]]
    mixed = editor.only_consumer(softmax.output[0], "MatMul")
    moved = mixed and editor.only_consumer(mixed.output[0], "Transpose")
    last = moved and editor.only_consumer(moved.output[0], "Reshape")
    if scores.op_type != "MatMul" or not (mixed and last and biases):
        return None
    found = [pair for name in (*scores.input, mixed.input[1]) if (pair := _projection(editor, name))]
    if len(found) != 3:
        return None
    add, reshape = found[0]
    product = next((editor.producer[name] for name in add.input if editor.constant(name) is None), None)
    shape = editor.producer.get(reshape.input[1])
    size = editor.constant(shape.input[-1]) if shape and shape.op_type == "Concat" else None
    weights = editor.constant(product.input[1]) if product and product.op_type == "MatMul" else None
    if product is None or size is None or weights is None:
        return None
    projections = tuple(add.output[0] for add, _ in found)
    return _Block(product.input[0], projections, tuple(biases), weights.shape[1] // size.item(), last)


def _slot_maps(editor: Editor) -> list[NodeProto]:
    """`used`: the slot of each real token. `nearest`: for each slot, the last real token up to it."""
    flat, one = editor.add_constant("flat", np.array([-1])), editor.add_constant("one", np.array(1))
    return [
        make_node("Cast", ["segment_ids"], ["real"], to=onnx.TensorProto.BOOL),
        make_node("Reshape", ["real", flat], ["real/flat"]),
        make_node("NonZero", ["real/flat"], ["used"]),
        make_node("Cast", ["real/flat"], ["real/ones"], to=onnx.TensorProto.INT64),
        make_node("CumSum", ["real/ones", editor.add_constant("zero", np.array(0))], ["real/count"]),
        make_node("Sub", ["real/count", one], ["nearest/flat"]),
        make_node("Shape", ["segment_ids"], ["rows/shape"]),
        make_node("Reshape", ["nearest/flat", "rows/shape"], ["nearest"]),
    ]


def _pick(source: str, index: str, target: str) -> list[NodeProto]:
    return [
        make_node("Flatten", [source], [f"{target}/flat"], axis=2),
        make_node("Gather", [f"{target}/flat", index], [target]),
    ]


def _fused(block: _Block) -> list[NodeProto]:
    output, (bias, *more) = block.last.output[0], block.biases
    nodes = [node for name in block.projections for node in _pick(name, "nearest", f"{name}/rows")]
    if more:
        nodes.append(make_node("Sum", [bias, *more], [bias := f"{output}/bias"]))
    inputs = [*(f"{name}/rows" for name in block.projections), "", "", bias]
    attend = make_node(
        "MultiHeadAttention", inputs, [f"{output}/rows"], domain=RUNTIME_DOMAIN, num_heads=block.heads
    )
    return [*nodes, attend, *_pick(f"{output}/rows", "used", output)]


def fuse_attention(model: onnx.ModelProto) -> None:
    """Between the embeddings and the last LayerNormalization, only attention sees rows; the rest sees
    [1, real tokens, hidden]. A graph that is not a stack of BERT's kind of block is left as it is."""
    editor = Editor(model)
    softmaxes = [
        n for n in editor.nodes if n.op_type == "Softmax" and editor.only_consumer(n.output[0], "MatMul")
    ]
    blocks = [block for node in softmaxes if (block := _block(editor, node))]
    norms = [node for node in editor.nodes if node.op_type == "LayerNormalization"]
    if not blocks or len(blocks) != len(softmaxes) or len(norms) != 2 * len(blocks) + 1:
        return
    entry, end = blocks[0].source, norms[-1]
    for node in editor.consumers[entry]:
        if node.op_type != "Shape":
            node.input[:] = [f"{entry}/tokens" if name == entry else name for name in node.input]
    start = editor.producer[entry]
    editor.replace(start, [start, *_slot_maps(editor), *_pick(entry, "used", f"{entry}/tokens")])
    for block in blocks:
        editor.replace(block.last, _fused(block))
    hidden, end.output[0] = end.output[0], f"{end.output[0]}/tokens"
    editor.replace(end, [end, *_pick(end.output[0], "nearest", hidden)])
    editor.finish()
