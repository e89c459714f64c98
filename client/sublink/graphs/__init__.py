"""The forms of a bundle's graphs, derived without torch."""

import zlib
from contextlib import suppress
from pathlib import Path

from sublink.bundle import MANIFEST, Bundle
from sublink_kb.cache import cache_folder, make_once
from sublink_kb.errors import SublinkError

_RECIPE = 1  # raise it when a form is derived in another way, so that cached ones are not used


def derive(graph: bytes, precision: str, part: str = "") -> bytes:
    """A bundle's graph in `fp32` or `fp16`, of standard operators, or in `int8`, fused for CPUs."""
    import onnx

    from sublink.graphs.attention import fuse_attention
    from sublink.graphs.fp16 import halve
    from sublink.graphs.int8 import quantise
    from sublink.graphs.parts import keep_part
    from sublink.graphs.weights import expand

    model = onnx.load_from_string(graph)
    expand(model)
    if part:
        keep_part(model, part)
    if precision == "int8":
        fuse_attention(model)
        quantise(model)
    elif precision == "fp16":
        halve(model)
    return bytes(model.SerializeToString())


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _check_shapes(bundle: Bundle, role: str, graph: bytes) -> None:
    """No checksum covers the manifest, so what it says of a graph is held against the graph."""
    import onnx

    model, declared = bundle.model(role), onnx.load_from_string(graph).graph
    stated = {"input_ids": (model.width, "tokens in a row"), "probabilities": (len(model.labels), "labels")}
    for value in (*declared.input, *declared.output):
        if value.name in stated:
            (size, what), actual = stated[value.name], value.type.tensor_type.shape.dim[-1].dim_value
            if actual and actual != size:  # 0 stands for any size
                raise bundle._damaged(MANIFEST, f"it gives {role} {size} {what}, but the graph has {actual}")


def load_graph(bundle: Bundle, role: str, precision: str, part: str = "") -> bytes:
    """A derived form, kept in the cache where that can be written to."""
    graph = bundle.read(f"{role}.onnx")
    model = bundle.model(role)
    # The name holds the shapes that were checked, so a cached form needs neither the check nor onnx.
    source = f"{bundle.manifest.files[f'{role}.onnx'][:16]}-{model.width}x{len(model.labels)}"
    path = cache_folder() / "graphs" / f"{source}{part}-{precision}-{_RECIPE}.graph"

    def write(draft: Path) -> None:
        _check_shapes(bundle, role, graph)
        derived = derive(graph, precision, part)
        draft.write_bytes(_checksum(derived) + derived)

    with suppress(SublinkError, OSError):
        stored = make_once(path, write).read_bytes()
        if stored[:4] == _checksum(derived := stored[4:]):
            return derived
        path.unlink()
    _check_shapes(bundle, role, graph)
    return derive(graph, precision, part)
