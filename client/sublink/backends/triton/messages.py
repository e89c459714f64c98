"""Arrays and strings to and from Triton's gRPC messages."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import service_pb2
from tritonclient.utils import np_to_triton_dtype, triton_to_np_dtype

Tensors = Mapping[str, NDArray[Any]]  # strings are arrays of `bytes` objects
_LENGTH = struct.Struct("<I")


class Reply(NamedTuple):
    output: NDArray[Any]
    version: int


def to_request(model: str, inputs: Tensors) -> Any:
    request = service_pb2.ModelInferRequest(model_name=model)
    for name, array in inputs.items():
        request.inputs.add(name=name, datatype=np_to_triton_dtype(array.dtype), shape=array.shape)
        request.raw_input_contents.append(
            b"".join(_LENGTH.pack(len(item)) + item for item in array.flat)
            if array.dtype == object
            else array.tobytes()
        )
    return request


def _strings(raw: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        yield raw[start:end]


def to_reply(response: Any) -> Reply:
    (output,), (raw,) = response.outputs, response.raw_output_contents
    if output.datatype == "BYTES":
        values = np.array(list(_strings(raw)), object)
    else:
        values = np.frombuffer(bytearray(raw), triton_to_np_dtype(output.datatype))
    return Reply(values.reshape(output.shape), int(response.model_version))
