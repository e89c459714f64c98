from importlib.util import find_spec

import pytest

from sublink.graphs.tensorrt import build_engine, profile
from sublink_kb.errors import SublinkError


@pytest.mark.parametrize(("max_rows", "tuned"), [(1, 1), (256, 128)])
def test_the_profile_runs_from_one_row_to_a_full_batch(max_rows, tuned):
    assert profile(64, max_rows) == ((1, 64), (tuned, 64), (max_rows, 64))


@pytest.mark.skipif(find_spec("tensorrt") is not None, reason="needs a machine without TensorRT")
def test_without_tensorrt_the_error_says_where_to_build():
    with pytest.raises(SublinkError, match="inside the Triton image"):
        build_engine(b"", 64, 8)
