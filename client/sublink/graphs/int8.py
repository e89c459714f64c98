"""int8 matrix products in which every token has a scale of its own.

ONNX Runtime's dynamic quantisation scales by the whole batch's range, so that a text's result depends on
its neighbours. Fixed scales need sample text and lose more to outliers, and are hardly faster.
"""

import numpy as np
import onnx
from onnx import NodeProto
from onnx.helper import make_node

from sublink.graphs.editing import RUNTIME_DOMAIN, Editor
from sublink.graphs.weights import PRODUCT_LIMIT, to_int8

_NARROW = 32  # a head this small costs nothing in fp32, and decides the most


def _quantised(name: str) -> list[NodeProto]:
    return [
        make_node("Abs", [name], [f"{name}/size"]),
        make_node("ReduceMax", [f"{name}/size", "int8/last"], [f"{name}/most"]),
        make_node("Div", [name, f"{name}/most"], [f"{name}/unit"]),
        make_node("QuantizeLinear", [f"{name}/unit", "int8/scale", "int8/zero"], [f"{name}/codes"]),
    ]


def quantise(model: onnx.ModelProto) -> None:
    editor = Editor(model)
    editor.add_constant("int8/last", np.array([-1], np.int64))
    editor.add_constant("int8/scale", np.array(1 / 127, np.float32))
    editor.add_constant("int8/zero", np.array(128, np.uint8))
    done: set[str] = set()
    for node in editor.nodes:
        weights = editor.constant(node.input[1]) if node.op_type == "MatMul" else None
        if weights is None or weights.ndim != 2 or min(weights.shape) < _NARROW:
            continue
        source, output = node.input[0], node.output[0]
        codes, scales = to_int8(weights, axis=1, limit=PRODUCT_LIMIT)
        stored = editor.add_constant(f"{output}/w", codes), editor.add_constant(f"{output}/w/scales", scales)
        inputs = [f"{source}/codes", stored[0], "int8/scale", stored[1], "int8/zero"]
        product = make_node("MatMulIntegerToFloat", inputs, [f"{output}/unit"], domain=RUNTIME_DOMAIN)
        rescale = make_node("Mul", [f"{output}/unit", f"{source}/most"], [output])
        editor.replace(node, [*([] if source in done else _quantised(source)), product, rescale])
        done.add(source)
    editor.finish()
