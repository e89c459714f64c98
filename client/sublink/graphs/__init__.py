"""The forms of a bundle's graphs, derived without torch."""

import zlib
from contextlib import suppress
from pathlib import Path

from sublink.bundle import Bundle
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


def load_graph(bundle: Bundle, role: str, precision: str, part: str = "") -> bytes:
    """A derived form, kept in the cache where that can be written to."""
    graph = bundle.read(f"{role}.onnx")
    source = bundle.manifest.files[f"{role}.onnx"][:16]
    path = cache_folder() / "graphs" / f"{source}{part}-{precision}-{_RECIPE}.graph"

    def write(draft: Path) -> None:
        derived = derive(graph, precision, part)
        draft.write_bytes(_checksum(derived) + derived)

    with suppress(SublinkError, OSError):
        stored = make_once(path, write).read_bytes()
        if stored[:4] == _checksum(derived := stored[4:]):
            return derived
        path.unlink()
    return derive(graph, precision, part)
