"""Taggers whose graph looks each token up in a table, so that every mean can be worked out by hand."""

import numpy as np
import pytest
from onnx import numpy_helper, parser
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors

from sublink.bundle import Bundle, Model, digest, write_manifest
from sublink_export.conversion.bundling import Recipe
from sublink_export.conversion.ensembling import Source

GRAPH = """<ir_version: 8, opset_import: ["": 18]>
lookup (int32[rows, {0}] input_ids, int32[rows, {0}] segment_ids, int32[rows, {0}] position_ids)
    => (float[rows, {0}, {1}] probabilities) {{ probabilities = Gather(table, input_ids) }}"""


@pytest.fixture(scope="session")
def lookup(tmp_path_factory):
    """Makes a bundle from {word: {label: probability}}. A word is what `pattern` matches, in its own case."""

    def make(words, *, pattern=r"\w+|[^\w\s]", width=16, labels=()):
        folder, starter = tmp_path_factory.mktemp("lookup"), Bundle()
        labels = (*dict.fromkeys([*labels, *(label for said in words.values() for label in said)]), "O")
        tokens = ["[UNK]", "[CLS]", "[SEP]", *words]
        table = np.array([[words.get(t, {}).get(label, 0) for label in labels] for t in tokens], np.float32)
        table[:, -1] = 1 - table.sum(axis=1)
        graph = parser.parse_model(GRAPH.format(width, len(labels)))
        graph.graph.initializer.append(numpy_helper.from_array(table, "table"))
        (folder / "tagger.onnx").write_bytes(graph.SerializeToString())
        tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(pattern), "removed", invert=True)
        tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        tokenizer.save(str(folder / "tagger.tokenizer.json"))
        for name in ("encoder.onnx", "encoder.tokenizer.json", "aliases.tsv"):
            (folder / name).write_bytes(starter.read(name))
        tagger = Model(digest(repr((words, pattern)).encode()), width, labels)
        roles = {"tagger": tagger, "encoder": starter.model("encoder")}
        write_manifest(folder, roles, starter.manifest.weights, starter.manifest.thresholds)
        return folder

    return make


@pytest.fixture(scope="session")
def combine(tmp_path_factory):
    def make(*sources, **settings):
        folder = tmp_path_factory.mktemp("ensemble") / "bundle"
        Recipe(ensemble=[Source.parse(str(source)) for source in sources], **settings).write(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("kb") / "kb.csv"
    path.write_text("id,name\nX:1,lithium\nX:2,tremor\nX:3,heparin\nX:4,BRCA1\nX:5,renal failure\n")
    return path


@pytest.fixture(scope="session")
def genes(lookup):
    """Unlike the starter in its tokenizer, its width and its labels."""
    words = {"BRCA1": {"B-Gene": 0.99}, "heparin": {"B-Chemical": 0.8}, "renal": {"B-Chemical": 0.2}}
    return lookup(words, pattern=r"\S+")


@pytest.fixture(scope="session")
def mixed(combine, genes):
    return combine(f"{genes}=1", "starter=3")
