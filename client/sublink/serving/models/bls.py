"""Calling another model of the same server, by Triton's business logic scripting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import triton_python_backend_utils as pb
from numpy.typing import NDArray

from sublink.backends.triton.protocol import ServerError
from sublink.serving.models.step import Tensors


def call(model: str, version: int, inputs: Tensors, outputs: Sequence[str] = ()) -> list[NDArray[Any]]:
    """The outputs named, or else the only one."""
    response = pb.InferenceRequest(
        model_name=model,
        model_version=version,
        inputs=[pb.Tensor(name, np.ascontiguousarray(part)) for name, part in inputs.items()],
        requested_output_names=list(outputs),
        preferred_memory=pb.PreferredMemory(pb.TRITONSERVER_MEMORY_CPU, 0),
    ).exec()
    if response.has_error():  # a full queue or a server that is stopping, which BLS reports as INTERNAL
        raise ServerError(f"{model}: {response.error().message()}")
    tensors = [pb.get_output_tensor_by_name(response, name) for name in outputs] or response.output_tensors()
    return [np.array(tensor.as_numpy()) for tensor in tensors]
