import numpy as np
import pytest

from sublink import Linker
from sublink.backends.cuda import CudaBackend
from sublink.bundle import Bundle
from sublink.cli.check import made_up_texts
from sublink.graphs import load_graph
from sublink.graphs.tensorrt import build_engine

pytestmark = pytest.mark.gpu


def test_cuda_links_within_a_subset(small_kb):
    linker, text = Linker(kb=small_kb, device="cuda"), "Lithium caused tremor."
    assert [m.concept for m in linker.link(text).mentions] == ["X:1", "X:2"]
    forced = linker.link(text, subset="ids:X:3,X:5", mode="direct").mentions
    assert forced and {m.concept for m in forced} <= {"X:3", "X:5"}


def test_a_text_alone_gives_what_it_gives_in_any_batch_on_any_thread(small_kb):
    texts = made_up_texts(300)
    one, many = (Linker(kb=small_kb, device="cuda", mode="direct", threads=n) for n in (1, 4))
    assert [r.mentions for r in many.link_many(texts)] == [one.link(text).mentions for text in texts]


def test_a_names_vector_does_not_depend_on_its_batch():
    backend, names = CudaBackend(Bundle()), [f"renal failure of stage {n}" for n in range(300)]
    np.testing.assert_array_equal(backend.embed(names)[::37], backend.embed(names[::37]))


def test_an_engine_takes_every_batch_size_of_its_profile():
    trt, width = pytest.importorskip("tensorrt"), Bundle().model("tagger").width
    plan = build_engine(load_graph(Bundle(), "tagger", "fp16"), width, 16)
    runtime = trt.Runtime(trt.Logger())
    smallest, _, largest = runtime.deserialize_cuda_engine(plan).get_tensor_profile_shape("input_ids", 0)
    assert (tuple(smallest), tuple(largest)) == ((1, width), (16, width))
