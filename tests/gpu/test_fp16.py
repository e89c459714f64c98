import numpy as np
import onnx
import pytest
from onnx import TensorProto

from sublink.backends import cuda
from sublink.backends.cuda import BoundGraph, open_session
from sublink.backends.rows import Rows
from sublink.bundle import Bundle
from sublink.graphs import derive, load_graph
from sublink_kb.errors import SublinkError

TEXTS = ["Lithium caused tremor.", "aspirin", "Indomethacin induced hypotension in rats.", "renal failure"]
both_roles = pytest.mark.parametrize("role", ["tagger", "encoder"])


def graph_of(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {text}').SerializeToString()


def types_in(graph):
    """The type of each operator's first output, by operator."""
    typed = onnx.shape_inference.infer_shapes(onnx.load_from_string(graph), strict_mode=True).graph
    known = {value.name: value.type.tensor_type.elem_type for value in (*typed.value_info, *typed.output)}
    return {
        kind: [known[node.output[0]] for node in typed.node if node.op_type == kind]
        for kind in {node.op_type for node in typed.node}
    }


@both_roles
def test_fp16_keeps_the_signature_and_uses_only_standard_operators(role):
    full, half = (onnx.load_from_string(load_graph(Bundle(), role, form)) for form in ("fp32", "fp16"))
    onnx.checker.check_model(half, full_check=True)
    assert (half.graph.input, half.graph.output) == (full.graph.input, full.graph.output)
    assert {node.domain for node in half.graph.node} == {""}


def test_the_layers_are_fp16_and_the_head_is_fp32():
    types = types_in(load_graph(Bundle(), "tagger", "fp16"))
    assert set(types["MatMul"][:-1]) == set(types["LayerNormalization"]) == {TensorProto.FLOAT16}
    assert types["MatMul"][-1] == types["Softmax"][-1] == TensorProto.FLOAT


def test_squares_and_their_sums_stay_in_fp32(device):
    graph = graph_of("""g (float[1, 2] x) => (float[1, 2] y) <float two = {2}, float[2] ones = {1, 1}> {
        squares = Pow(x, two)  mean = ReduceMean(squares)  size = Sqrt(mean)  unit = Div(x, size)
        y = LayerNormalization(unit, ones) }""")
    half = derive(graph, "fp16")
    assert {types_in(half)[kind][0] for kind in ("Pow", "ReduceMean", "Sqrt")} == {TensorProto.FLOAT}
    (y,) = open_session(half, device).run(None, {"x": np.array([[3000, -3000]], np.float32)})
    np.testing.assert_allclose(y, [[1, -1]], atol=0.01)


def test_a_mask_past_the_range_of_fp16_and_large_values_give_no_nan(device):
    graph = graph_of("""g (float[1, 2] x) => (float[1, 2] y)
        <float[2] mask = {-3e38, -3e38}, float[2] ones = {1, 1}> {
        scores = Add(x, mask)  weights = Softmax(scores)  sum = Add(weights, x)
        y = LayerNormalization(sum, ones) }""")
    (y,) = open_session(derive(graph, "fp16"), device).run(None, {"x": np.array([[900, -900]], np.float32)})
    np.testing.assert_allclose(y, [[1, -1]], atol=0.01)


@both_roles
def test_fp16_gives_what_fp32_gives_however_many_runs_a_batch_takes(role, device, rows_of, monkeypatch):
    width, rows = Bundle().model(role).width, rows_of(role, TEXTS * 2, one_per_row=True)
    monkeypatch.setattr(cuda, "TOKENS_PER_RUN", 3 * width)
    expected = open_session(load_graph(Bundle(), role, "fp32"), "cpu").run(None, rows._asdict())[0]
    actual = BoundGraph(load_graph(Bundle(), role, "fp16"), width, device)(rows)
    assert actual.dtype == np.float32
    used = rows.segment_ids > 0 if role == "tagger" else slice(None)
    np.testing.assert_allclose(actual[used], expected[used], atol=0.02)


def test_an_overflow_is_an_error(device):
    graph = graph_of("""g (int32[rows, 4] input_ids, int32[rows, 4] segment_ids, int32[rows, 4] position_ids)
        => (float[rows, 4] y) { x = Cast<to = 1>(input_ids)  y = Exp(x) }""")
    with pytest.raises(SublinkError, match="overflow fp16"):
        BoundGraph(graph, 4, device)(Rows(*np.full((3, 1, 4), 200, np.int32)))
