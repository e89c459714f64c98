"""Choosing between the CPU and CUDA, and finding out what stands in the GPU's way."""

import os
from contextlib import suppress
from importlib import metadata

from sublink.options import one_of
from sublink_kb.dense import DenseIndex
from sublink_kb.errors import SublinkError, warn
from sublink_kb.gpu_search import GpuIndex, has_gpu

DEVICES = ("auto", "cpu", "cuda")
PROVIDER = "CUDAExecutionProvider"
INSTALL = "Make a fresh environment from deploy/requirements-gpu.txt, as docs/gpu.md shows"
# Each family's builds unpack into one folder, so the one installed last overwrites the others' files.
BUILDS = {
    "ONNX Runtime": ("onnxruntime", "onnxruntime-gpu"),
    "FAISS": ("faiss-cpu", "faiss-gpu", "faiss-gpu-cuvs"),
}


def installed(family: str) -> list[str]:
    """The family's builds that are installed, each with its version."""
    builds = []
    for name in BUILDS[family]:
        with suppress(metadata.PackageNotFoundError):
            builds.append(f"{name} {metadata.version(name)}")
    return builds


def conflicts() -> list[str]:
    return [
        f"{' and '.join(builds)} are installed together, and overwrite each other's files"
        for builds in map(installed, BUILDS)
        if len(builds) > 1
    ]


def _obstacle() -> str | None:
    """Why CUDA cannot be used, if it cannot."""
    import onnxruntime

    if PROVIDER not in onnxruntime.get_available_providers():
        return f"this build of ONNX Runtime has no CUDA. {INSTALL}"
    from sublink.backends.cuda import probe

    return probe()


def choose_device(asked: str | None) -> str:
    """`cpu` or `cuda`. Only `auto` may settle for the CPU, and it says so where a GPU was clearly meant."""
    device = one_of("device", asked or os.environ.get("SUBLINK_DEVICE") or "auto", DEVICES)
    if device == "cpu":
        return device
    obstacle, clashes = _obstacle(), conflicts()
    if obstacle and device == "cuda":
        raise SublinkError(f"CUDA is not active: {'; '.join([*clashes, obstacle])}, or use --device cpu.")
    if obstacle and any("-gpu" in build for build in installed("ONNX Runtime")):
        warn(f"running on the CPU: {'; '.join([*clashes, obstacle])}, or use --device cpu.")
    elif clashes:
        warn(f"{'; '.join(clashes)}. {INSTALL}.")
    return "cpu" if obstacle else "cuda"


def index_on(device: str) -> type[DenseIndex]:
    """Names are searched on the GPU if the models run there and FAISS is a GPU build."""
    return GpuIndex if device == "cuda" and has_gpu() else DenseIndex
