import huggingface_hub
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from lesionlab import LesionlabError, UsageError, load_recipe
from lesionlab.export.backbone import ExportedBackbone
from lesionlab.networks.classifier import build_network, layer_table


def build(network, **settings):
    return build_network(load_recipe("quick", {"network": network, "weights": "none", "size": 64} | settings), 3)


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext", "test_efficientnet", "test_vit", "test_mambaout"])
def test_a_backbone_gives_features_for_each_place(name):
    network = build(name).eval()
    images = torch.rand(2, 3, 64, 64)
    places = network.backbone.places(network.backbone.positions(images))
    assert network(images).shape == (2, 3)
    texture = ExportedBackbone(network, load_recipe("quick", {"size": 64}))(
        torch.zeros(2, 72, 72, 3, dtype=torch.uint8)
    )[1]
    assert texture.shape[1] > 16
    assert places.shape[0] == 2
    assert places.shape[1] == places.shape[2] > 1
    assert places.shape[3] == network.head.in_features
    assert sum(row["parameters"] for row in layer_table(network, 64)) == sum(p.numel() for p in network.parameters())


@pytest.mark.parametrize("name", ["test_resnet", "test_convnext", "test_vit"])
def test_the_places_average_to_the_images_features(name):
    backbone = build(name).backbone.eval()
    positions = backbone.positions(torch.rand(1, 3, 64, 64))
    torch.testing.assert_close(
        backbone.places(positions).mean(dim=(1, 2)), backbone.pool(positions), atol=1e-3, rtol=1e-2
    )


def test_weights_come_from_the_hub():
    try:
        file = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except Exception:
        pytest.skip("needs huggingface.co")
    network = build("resnet18.a1_in1k", weights="pretrained")
    assert torch.equal(network.backbone.timm.conv1.weight, load_file(file)["conv1.weight"])


@pytest.mark.parametrize("name", ["test_convnext", "test_vit"])
def test_weights_come_from_a_local_file(name, tmp_path):
    weights = timm.create_model(name).state_dict()
    save_file(weights, tmp_path / "w.safetensors")
    loaded = build(name, weights=str(tmp_path / "w.safetensors")).backbone.timm.state_dict()
    assert all(torch.equal(tensor, weights[key]) for key, tensor in loaded.items() if key != "pos_embed")
    with pytest.raises(LesionlabError, match="does not hold the weights of test_resnet"):
        build("test_resnet", weights=str(tmp_path / "w.safetensors"))


def test_offline_the_error_says_how_to_go_on(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(LesionlabError, match=r"--set weights=FILE.*--set weights=none"):
        build("test_resnet.r160_in1k", weights="pretrained")


def test_a_pickle_is_never_loaded(tmp_path):
    (tmp_path / "w.pth").touch()
    with pytest.raises(UsageError, match="safetensors"):
        build("test_resnet", weights=str(tmp_path / "w.pth"))


@pytest.mark.parametrize(("name", "hint"), [("resnet19", "resnet18"), ("resnet18.a9", "resnet18.a1_in1k")])
def test_an_unknown_network_gets_suggestions(name, hint):
    with pytest.raises(UsageError, match=hint):
        build(name)


def test_freezing_stops_the_first_blocks_and_the_depthwise_filters():
    backbone = build("test_convnext", freeze=0.3, freeze_depthwise=True).backbone.timm
    last = backbone.stages[-1].blocks[-1]
    assert not backbone.stem[0].weight.requires_grad
    assert not last.conv_dw.weight.requires_grad
    assert last.mlp.fc1.weight.requires_grad
