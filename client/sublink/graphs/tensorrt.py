"""A TensorRT engine from an fp16 graph. An engine runs only on the GPU model and TensorRT that built it."""

from collections.abc import Mapping

from sublink.decoding.cache import MAX_CHOICES, MAX_NEW, Step
from sublink.decoding.seq2seq import BATCH_TOKENS
from sublink_kb.errors import SublinkError

_WHERE = "Run this on the GPU that will serve it, inside the Triton image, with that image's TensorRT."
_MAX_CACHED = 8192  # tokens; a search over prose keeps a few hundred
Shape = tuple[int, ...]
Profiles = Mapping[str, tuple[Shape, ...]]  # by input


def profile(width: int, max_rows: int) -> tuple[Shape, Shape, Shape]:
    """The smallest shape, the one that kernels are tuned for, and the largest. Batches are seldom full."""
    return (1, width), (max(1, max_rows // 2), width), (max_rows, width)


def decoder_profiles(features: int) -> Profiles:
    """The same three shapes for each input of a generator's decoder."""
    sizes = (
        (1, 1, 1, 1),
        (64, 128, BATCH_TOKENS // 2, 2),
        (MAX_NEW, _MAX_CACHED, 2 * BATCH_TOKENS, MAX_CHOICES),
    )
    steps = (
        (
            (new,),
            (old + new,),
            (old, features),
            (new, old + new),
            (read, features),
            (new, read),
            (new, choices),
        )
        for new, old, read, choices in sizes
    )
    return dict(zip(Step._fields, zip(*steps, strict=True), strict=True))


def build_engine(fp16_graph: bytes, width: int, max_rows: int, profiles: Profiles | None = None) -> bytes:
    """The plan for 1 to `max_rows` rows of `width` tokens, or else for the shapes in `profiles`."""
    try:
        import tensorrt as trt
    except ImportError as error:
        raise SublinkError(f"TensorRT cannot be imported ({error}). {_WHERE}") from None

    logger = trt.Logger(trt.Logger.WARNING)
    try:
        builder = trt.Builder(logger)
    except (TypeError, RuntimeError):  # the bindings raise TypeError when the C++ factory returns null
        raise SublinkError(f"TensorRT {trt.__version__} found no GPU that it can use. {_WHERE}") from None
    # The graph's own types decide each layer's precision. TensorRT 10 needs the flag; 11 has no other way.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(fp16_graph):
        causes = "; ".join(parser.get_error(index).desc() for index in range(parser.num_errors))
        raise SublinkError(f"TensorRT cannot read the graph: {causes}. Export for CUDA instead.")
    shapes, config = builder.create_optimization_profile(), builder.create_builder_config()
    for index in range(network.num_inputs):
        name = network.get_input(index).name
        shapes.set_shape(name, *(profiles[name] if profiles else profile(width, max_rows)))
    config.add_optimization_profile(shapes)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise SublinkError(
            f"TensorRT could not build an engine for {max_rows} rows of {width} tokens; its log above says "
            "why. Free the GPU's memory, or export for CUDA instead."
        )
    return bytes(plan)
