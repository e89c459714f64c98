"""Storing a graph's matrices as int8, at a quarter of the size, and getting them back."""

import numpy as np
import onnx
from onnx.helper import make_node

from sublink.graphs.editing import Editor
from sublink_kb.vectors import Codes, Floats

# Seven bits: without VNNI, a processor adds two products in 16 bits, which eight would overflow. Using
# seven everywhere gives every processor the same results.
PRODUCT_LIMIT = 63
_SMALL = 4096


def to_int8(matrix: Floats, *, axis: int, limit: int) -> tuple[Codes, Floats]:
    """Codes, and a scale for each index along `axis`."""
    scales = np.maximum(np.abs(matrix).max(axis=1 - axis), np.float32(1e-12)) / np.float32(limit)
    return np.rint(matrix / np.expand_dims(scales, 1 - axis)).astype(np.int8), scales


def compact(model: onnx.ModelProto) -> None:
    editor = Editor(model)
    for node in editor.nodes:
        place = {"MatMul": 1, "Gather": 0}.get(node.op_type)
        matrix = None if place is None else editor.constant(node.input[place])
        if (
            place is None
            or matrix is None
            or matrix.ndim != 2
            or matrix.size < _SMALL
            or matrix.dtype != np.float32
        ):
            continue
        name, restored = node.input[place], f"{node.output[0]}/weights"
        codes, scales = to_int8(matrix, axis=place, limit=PRODUCT_LIMIT if place else 127)
        stored = [editor.add_constant(f"{name}/codes", codes), editor.add_constant(f"{name}/scales", scales)]
        node.input[place] = restored
        editor.replace(node, [make_node("DequantizeLinear", stored, [restored], axis=place), node])
    editor.finish()


def expand(model: onnx.ModelProto) -> None:
    editor = Editor(model)
    for node in editor.nodes:
        if node.op_type == "DequantizeLinear":
            codes, scales = map(editor.constant, node.input)
            if codes is not None and scales is not None:
                editor.add_constant(node.output[0], codes * np.expand_dims(scales, 1 - node.attribute[0].i))
                editor.replace(node, [])
    editor.finish()
