import numpy as np
import onnx
import pytest

from sublink.backends.cuda import BoundGraph
from sublink.backends.onnx import Runner
from sublink.bundle import Bundle
from sublink.graphs import load_graph


@pytest.mark.parametrize("family", ["roberta", "distilbert", "mpnet"])
def test_each_familys_fp16_graph_gives_what_fp32_gives(checkpoint, tmp_path, family):
    folder = checkpoint(family)
    from sublink_export.conversion.bundling import Recipe

    Recipe(tagger=folder).write(tmp_path / "bundle")
    bundle = Bundle(tmp_path / "bundle")
    full, half = Runner(bundle, "tagger", "fp32"), load_graph(bundle, "tagger", "fp16")
    onnx.checker.check_model(half, full_check=True)
    rows = full.packer.pack([[5, 6, 7], [9] * 50, [8] * 30])[0]
    np.testing.assert_allclose(BoundGraph(half, full.model.width, "cpu")(rows), full.run(rows), atol=0.01)
