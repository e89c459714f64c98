"""A generator's file holds its encoder and its decoder, so that their table of tokens is stored once."""

import numpy as np
import onnx

from sublink.backends.rows import INPUTS
from sublink.graphs.editing import Editor

MEMORY = "memory"  # the encoder's one output


def keep_part(model: onnx.ModelProto, part: str) -> None:
    """Leave the `encoder` or the `decoder`, whose head gets its own transposed copy of the table."""
    for values, encoders in ((model.graph.input, INPUTS), (model.graph.output, (MEMORY,))):
        for value in list(values):
            if (value.name in encoders) != (part == "encoder"):
                values.remove(value)
    editor = Editor(model)
    for node in editor.nodes:
        if node.op_type == "Transpose" and (table := editor.constant(node.input[0])) is not None:
            editor.add_constant(node.output[0], np.ascontiguousarray(table.transpose(node.attribute[0].ints)))
            editor.replace(node, [])
    editor.finish()
