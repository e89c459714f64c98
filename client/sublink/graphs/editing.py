"""Finding one's way in an ONNX graph, and rewriting it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import NodeProto, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"


class Editor:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self.nodes = model, list(model.graph.node)
        self.producer = {output: node for node in self.nodes for output in node.output}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._replacements: dict[str, list[NodeProto]] = {}

    def constant(self, name: str) -> NDArray[Any] | None:
        node = self.producer.get(name)
        if node and node.op_type == "Identity":
            return self.constant(node.input[0])
        tensor = node.attribute[0].t if node and node.op_type == "Constant" else self._constants.get(name)
        return None if tensor is None else numpy_helper.to_array(tensor)

    def add_constant(self, name: str, value: NDArray[Any]) -> str:
        if name not in self._constants:
            self._constants[name] = numpy_helper.from_array(value, name)
        return name

    def only_consumer(self, name: str, op_type: str) -> NodeProto | None:
        nodes = [node for node in self.consumers[name] if node.op_type != "Shape"]
        return nodes[0] if len(nodes) == 1 and nodes[0].op_type == op_type else None

    def replace(self, node: NodeProto, nodes: Iterable[NodeProto]) -> None:
        self._replacements[node.output[0]] = list(nodes)

    def finish(self) -> None:
        """Apply the replacements, and drop whatever no output needs any more."""
        graph = self.model.graph
        needed, kept = {output.name for output in graph.output}, []
        for node in reversed(
            [new for old in self.nodes for new in self._replacements.get(old.output[0], [old])]
        ):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        constants = [tensor for name, tensor in self._constants.items() if name in needed]
        rebuilt = onnx.helper.make_graph(kept[::-1], graph.name, graph.input, graph.output, constants)
        graph.CopyFrom(rebuilt)
        declared = {opset.domain for opset in self.model.opset_import}
        if RUNTIME_DOMAIN not in declared and any(node.domain == RUNTIME_DOMAIN for node in graph.node):
            self.model.opset_import.append(onnx.helper.make_opsetid(RUNTIME_DOMAIN, 1))
