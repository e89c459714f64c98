"""Half precision for GPUs, in standard operators, with the graph's inputs and outputs left as they are.

The layers run in fp16. LayerNormalization keeps its statistics in fp32 (its `stash_type`), and Softmax
subtracts the largest score first, so neither overflows. What follows the last LayerNormalization (a head,
pooling, a vector's length) stays in fp32: it costs little and decides the most.
"""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_node

from sublink.graphs.editing import Editor
from sublink_kb.vectors import Floats

_LARGEST = 3e4  # under half of fp16's range, so that a mask can still be added to a score
_OVERFLOWING = {"Pow", "Exp", "CumSum", "Range", "ReduceL2", "ReduceMean", "ReduceSum", "ReduceSumSquare"}
_NARROWING = {"MatMul", "Gemm", "LayerNormalization"}


def _halved(values: Floats) -> NDArray[np.float16]:
    return np.asarray(np.clip(values, -_LARGEST, _LARGEST), np.float16)


def _floats(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    return {value.name for value in values if value.type.tensor_type.elem_type == TensorProto.FLOAT} | {
        tensor.name for tensor in graph.initializer if tensor.data_type == TensorProto.FLOAT
    }


def _in_half(editor: Editor, floats: set[str]) -> list[NodeProto]:
    """The nodes that lead to a LayerNormalization, less those between a sum or power and the next product."""
    leading: set[str] = set()
    for node in reversed(editor.nodes):
        if node.op_type == "LayerNormalization" or leading.intersection(node.output):
            leading.update(node.input, node.output)
    nodes: list[NodeProto] = []
    wide: set[str] = set()
    for node in editor.nodes:
        if node.op_type in _OVERFLOWING or (node.op_type not in _NARROWING and wide.intersection(node.input)):
            wide.update(floats.intersection(node.output))
        elif leading.intersection(node.output) and editor.constant(node.output[0]) is None:
            nodes.append(node)
    return nodes


def _retype(node: NodeProto) -> None:
    """An operator that names its output's type must name the new one."""
    for attribute in node.attribute:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
        elif node.op_type == "ConstantOfShape" and attribute.t.data_type == TensorProto.FLOAT:
            attribute.t.CopyFrom(numpy_helper.from_array(_halved(numpy_helper.to_array(attribute.t))))


def halve(model: onnx.ModelProto) -> None:
    """Each fp16 tensor gets a new name, and a Cast to the old one, which is dropped if nothing reads it."""
    editor, floats = Editor(model), _floats(model)
    made: set[str] = set()
    for old in _in_half(editor, floats):
        node, before, after = NodeProto(), [], []
        node.CopyFrom(old)
        for place, name in enumerate(old.input):
            if name not in floats:
                continue
            node.input[place] = half = f"{name}/fp16"
            if name not in made:
                made.add(name)
                if (values := editor.constant(name)) is not None:
                    editor.add_constant(half, _halved(values))
                else:
                    before.append(make_node("Cast", [name], [half], to=TensorProto.FLOAT16))
        for place, name in enumerate(old.output):
            if name in floats:
                made.add(name)
                node.output[place] = half = f"{name}/fp16"
                after.append(make_node("Cast", [half], [name], to=TensorProto.FLOAT))
        _retype(node)
        editor.replace(old, [*before, node, *after])
    editor.finish()
