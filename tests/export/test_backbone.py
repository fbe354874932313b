import numpy as np
import pytest
import torch
from onnx import TensorProto

from lesionlab import LesionlabError, load_recipe
from lesionlab.export import backbone as exporting
from lesionlab.export.backbone import Exported, ExportedBackbone, export_network
from lesionlab.export.quantisation import corrected, quantise
from lesionlab.model.embedding import embedder
from lesionlab.model.graph import read_backbone
from lesionlab.networks.classifier import build_network


def untrained(network, **settings):
    recipe = load_recipe("quick", {"network": network, "weights": "none", "size": 32} | settings)
    classifier = build_network(recipe, 3).eval()
    torch.nn.init.normal_(classifier.head.weight)
    return classifier, recipe


def error_of(approximate, exact):
    return np.linalg.norm(approximate.features - exact.features) / np.linalg.norm(exact.features)


def test_eight_views_do_not_care_how_the_image_is_turned_or_mirrored():
    backbone = ExportedBackbone(*untrained("test_convnext", views=8, size=64))
    images = torch.randint(256, (2, 72, 72, 3), dtype=torch.uint8)
    features, *_, places = backbone(images)
    for move in (lambda grid: grid.rot90(1, (1, 2)), lambda grid: grid.flip(1)):
        moved_features, *_, moved_places = backbone(move(images))
        torch.testing.assert_close(moved_features, features)
        torch.testing.assert_close(moved_places, move(places))


def test_a_transformer_exports_and_quantises(sides_for):
    network, recipe = untrained("test_vit")
    sample = sides_for(recipe)[1].pixels
    full = export_network(network, recipe, sample)
    small = quantise(full.backbone, sample)
    assert [output.name for output in small.graph.output] == ["features", "texture", "sharpness", "places"]
    assert "MatMulInteger" in {node.op_type for node in small.graph.node}
    assert error_of(embedder(small)(sample), full.embed(sample)) < 0.1


def test_a_convolutional_network_quantises_and_its_sharpness_stays_exact(sides_for, tiny_model, tiny_recipe):
    backbone, sample = read_backbone(tiny_model), sides_for(tiny_recipe)[1].pixels
    small = quantise(backbone, sample)
    exact, approximate = embedder(backbone)(sample), embedder(small)(sample)
    assert small.ByteSize() < 0.5 * backbone.ByteSize()
    assert error_of(approximate, exact) < 0.1
    np.testing.assert_allclose(approximate.sharpness, exact.sharpness, rtol=1e-5)


def test_filters_that_stay_floats_are_stored_in_16_bits(sides_for):
    network, recipe = untrained("test_convnext")
    sample = sides_for(recipe)[1].pixels
    full = export_network(network, recipe, sample)
    small = quantise(full.backbone, sample)
    assert {each.data_type for each in small.graph.initializer if len(each.dims) == 4 and each.dims[0] > 1} == {
        TensorProto.FLOAT16
    }
    assert error_of(embedder(small)(sample), full.embed(sample)) < 0.1


def test_the_last_layer_undoes_a_steady_rounding_error_but_cannot_learn_noise():
    generator = np.random.default_rng(0)
    exact, noise = generator.normal(size=(2, 200, 100))
    layer = exporting.LastLayer(generator.normal(size=(100, 3)), np.zeros(3))
    steady = exact @ (np.eye(100) + generator.normal(0, 0.03, (100, 100))) + 0.2
    mended, agreement = corrected(layer, exact, steady)
    np.testing.assert_allclose(mended.logits(steady), layer.logits(exact), atol=0.1)
    assert agreement > 0.98
    assert corrected(layer, exact, noise)[1] < 0.5


@pytest.mark.parametrize(("changed", "kept"), [(2, True), (3, False)])
def test_int8_is_kept_only_if_98_of_100_diagnoses_stay(changed, kept, monkeypatch):
    def embedding(changed):
        return exporting.Embedding(np.eye(2)[(np.arange(100) < changed).astype(int)], None, None)

    monkeypatch.setattr("lesionlab.export.quantisation._FEWEST_TO_CORRECT", 101)
    monkeypatch.setattr("lesionlab.export.quantisation.quantise", lambda backbone, sample: "int8")
    monkeypatch.setattr(exporting, "embedder", lambda backbone: lambda sample: embedding(changed))
    full = Exported("fp32", exporting.LastLayer(np.eye(2), np.zeros(2)), lambda sample: embedding(0))
    chosen = exporting._int8_if_faithful(full, None)
    assert (chosen.backbone, chosen.quantised) == ("int8" if kept else "fp32", kept)


def test_an_export_that_disagrees_with_pytorch_fails(sides_for, tiny_model, tiny_recipe, monkeypatch):
    monkeypatch.setattr(exporting, "_to_onnx", lambda module, recipe: read_backbone(tiny_model))
    network, _ = untrained("test_resnet")
    with pytest.raises(LesionlabError, match="does not give PyTorch's answers"):
        export_network(network, tiny_recipe, sides_for(tiny_recipe)[1].pixels)
