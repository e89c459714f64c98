import copy

import onnx
import torch
from transformers import AutoModelForTokenClassification, BertConfig, BertForTokenClassification

from sublink import Linker
from sublink_export.conversion.bundling import Recipe
from sublink_export.training.surgery import narrow


def test_units_that_others_can_stand_in_for_are_cut_without_harm():
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=50, hidden_size=32, num_hidden_layers=1, num_attention_heads=1, intermediate_size=32
    )
    whole = BertForTokenClassification(config).eval()
    layer = whole.bert.encoder.layer[0]
    with torch.no_grad():
        layer.intermediate.dense.weight.normal_(std=0.3)
        layer.output.dense.weight.normal_(std=0.3)
        layer.intermediate.dense.weight[16:] = layer.intermediate.dense.weight[:16] * 0
        layer.intermediate.dense.bias[16:] = 1  # a constant, for which the bias can stand in
    model, ids = copy.deepcopy(whole), torch.randint(50, (16, 20))

    def loss():
        return model(ids).logits.square().sum(), torch.arange(ids.numel())

    narrow(model, [loss], 0.9)
    assert model.bert.encoder.layer[0].output.dense.in_features == 16
    torch.testing.assert_close(model(ids).logits, whole(ids).logits, atol=1e-3, rtol=0)


def test_a_slim_tagger_is_smaller_and_still_links(train, base, write_corpus, tmp_path):
    corpus, whole, slim = write_corpus(), tmp_path / "whole", tmp_path / "slim"
    options = ("--epochs", 20, "--batch-size", 128, "--learning-rate", 3e-3)
    train("tagger", corpus, "--base", base, "-o", whole, *options)
    train("slim", corpus, "--base", whole, "--keep", 0.5, "-o", slim, *options)
    assert any(AutoModelForTokenClassification.from_pretrained(slim).config.pruned_heads.values())

    Recipe(tagger=str(slim)).write(bundle := tmp_path / "bundle")
    shapes = [tuple(weights.dims) for weights in onnx.load(bundle / "tagger.onnx").graph.initializer]
    assert (64, 32) not in shapes
    mentions = Linker(models=bundle).link("lithium caused tremor in rats.").mentions
    assert [mention.name for mention in mentions] == ["Lithium", "Tremor"]
