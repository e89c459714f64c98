"""Tests marked `gpu` are skipped where CUDA is not active. With SUBLINK_DEVICE=cuda they fail instead."""

import os

import pytest

from sublink.backends.devices import choose_device
from sublink.backends.rows import Packer
from sublink.bundle import Bundle

REQUIRED = os.environ.get("SUBLINK_DEVICE") == "cuda"


@pytest.fixture(autouse=True)
def _needs_gpu(request):
    if request.node.get_closest_marker("gpu") and choose_device("cuda" if REQUIRED else "auto") != "cuda":
        pytest.skip("needs an NVIDIA GPU and onnxruntime-gpu")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def rows_of():
    def pack(role, texts, **options):
        packer = Packer(Bundle().read(f"{role}.tokenizer.json"), Bundle().model(role).width)
        ids = [packer.tokenizer.encode(text, add_special_tokens=False).ids[: packer.room] for text in texts]
        return packer.pack(ids, **options)[0]

    return pack


@pytest.fixture
def small_kb(tmp_path):
    path = tmp_path / "kb.csv"
    path.write_text("id,name\nX:1,lithium\nX:2,tremor\nX:3,hypotension\nX:4,aspirin\nX:5,seizures\n")
    return path
