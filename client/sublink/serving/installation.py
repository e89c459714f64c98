"""Finding a Triton server, or installing the one in NVIDIA's wheel, and giving it this Python's packages."""

import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import sublink
import sublink_kb
from sublink.progress import note
from sublink_kb.cache import cache_folder, make_once
from sublink_kb.errors import SublinkError

_WHEEL = "nvidia-pytriton==0.7.0"  # Triton 2.51.0, the last release whose wheel holds the server itself
_NUMPY = "numpy==1.26.4"  # its Python backend loads under NumPy 2, and then fails at inference
_PYTHON = "{}.{}".format(*sys.version_info)
_RUNTIME = "from sublink.serving.models.runtime import OnnxRuntime as TritonPythonModel\n"


@dataclass(frozen=True, slots=True)
class Triton:
    binary: Path
    packages: tuple[Path, ...] = ()  # that its Python models must find before this environment's

    @property
    def backends(self) -> Path:
        return self.binary.resolve().parents[1] / "backends"

    def environment(self, folder: Path) -> dict[str, str]:
        """Python models ignore PYTHONPATH and take the first python3 on PATH, so `folder` becomes one."""
        venv.create(folder, symlinks=True)
        ours = (Path(str(package.__file__)).parents[1] for package in (sublink, sublink_kb))
        paths = [*self.packages, *(Path(path).absolute() for path in sys.path[1:]), *ours]
        site = folder / "lib" / f"python{_PYTHON}" / "site-packages"
        (site / "sublink.pth").write_text("".join(f"{path}\n" for path in paths), encoding="utf-8")
        # libpython alone: its neighbours may include a CUDA driver, which would hide an image's newer one.
        if libpython := _libpython():
            (folder / "lib" / libpython.name).symlink_to(libpython)
        libraries = (os.environ.get("LD_LIBRARY_PATH"), str(folder / "lib"))
        return {
            **os.environ,
            "PATH": os.pathsep.join((str(folder / "bin"), os.environ.get("PATH", os.defpath))),
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
            "SUBLINK_CACHE": str(cache_folder().absolute()),
            # The instances are the parallelism. A pool of threads in each would fight for the same cores.
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "TOKENIZERS_PARALLELISM": "false",
        }


def _libpython() -> Path | None:
    folders = (Path(sys.base_prefix, "lib"), Path(sysconfig.get_config_var("LIBDIR") or "/usr/lib"))
    return next(filter(Path.exists, (folder / f"libpython{_PYTHON}.so.1.0" for folder in folders)), None)


def obstacle() -> str | None:
    """Why no server can be set up on this machine, if that is so."""
    if sys.platform != "linux":
        return "Triton runs on Linux only"
    if shutil.which("tritonserver"):
        return None
    libc, version = platform.libc_ver()
    if libc != "glibc" or tuple(map(int, version.split(".")[:2])) < (2, 35):
        return "Triton's wheel needs glibc 2.35 or later"
    if sys.version_info >= (3, 13):
        return f"Triton's wheel needs NumPy 1 and so Python 3.11 or 3.12, not {_PYTHON}"
    if _libpython() is None:
        return f"Triton needs libpython{_PYTHON}.so.1.0, which this Python lacks"
    return None


def pip_install(requirement: str, target: Path) -> None:
    """Install one wheel, without its dependencies, into a folder of its own."""
    uv = None if importlib.util.find_spec("pip") else shutil.which("uv")
    pip = (
        [uv, "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    )
    command = [*pip, "--no-deps", "--only-binary", ":all:", "--target", str(target), requirement]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise SublinkError(
            f"cannot install {requirement}: {cause}. Run `sublink serve --prepare` where pip can reach an "
            "index, and keep its cache (SUBLINK_CACHE)."
        )


def _install(folder: Path) -> None:
    note(f"Installing Triton ({_WHEEL}) into {cache_folder()}")
    pip_install(_WHEEL, folder / "server")
    pip_install(_NUMPY, folder / "numpy")
    root = folder / "server" / "pytriton" / "tritonserver"
    shutil.copy(
        root / "python_backend_stubs" / _PYTHON / "triton_python_backend_stub", root / "backends/python"
    )
    (root / "backends" / "onnxruntime").mkdir()
    (root / "backends" / "onnxruntime" / "model.py").write_text(_RUNTIME, encoding="utf-8")


def wheel_folder() -> Path:
    return make_once(cache_folder() / "triton" / f"2.51.0-python{_PYTHON}", _install).absolute()


def find_triton() -> Triton:
    """The `tritonserver` on PATH, or else the wheel's, which is installed into the cache once."""
    if reason := obstacle():
        raise SublinkError(f"{reason}. Serve from NVIDIA's Triton container instead: see docs/serving.md.")
    if found := shutil.which("tritonserver"):
        return Triton(Path(found).absolute())
    folder = wheel_folder()
    return Triton(folder / "server/pytriton/tritonserver/bin/tritonserver", (folder / "numpy",))
