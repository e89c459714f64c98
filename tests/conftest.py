import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime before sublink

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public corpora, in a folder shared/data beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def linker():
    """The starter with all of MeSH. Its first use on a machine compiles the KB into the user's cache."""
    from sublink import Linker

    return Linker()
