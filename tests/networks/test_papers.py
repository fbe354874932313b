import pytest
import torch
from torch.nn import functional

from lesionlab import UsageError, load_recipe
from lesionlab.networks.classifier import build_network, layer_table
from lesionlab.networks.dcnn import ConvolutionAndPool
from lesionlab.networks.layers import Dropout


@pytest.mark.parametrize(("name", "parameters"), [("dcnn", 477_511), ("lcnet", 22_781_299)])
def test_a_papers_network_has_its_published_number_of_parameters(name, parameters):
    recipe = load_recipe(name)
    network = build_network(recipe, 7)
    assert sum(p.numel() for p in network.parameters() if p.requires_grad) == parameters
    assert sum(row["parameters"] for row in layer_table(network, recipe.size)) == parameters


def test_the_dcnn_has_the_shapes_of_unpadded_convolutions():
    shapes = {row["name"]: row["shape"] for row in layer_table(build_network(load_recipe("dcnn"), 7), 75)}
    assert [shapes[f"stage_{n}.convolution"] for n in (1, 2, 3)] == [(256, 73, 73), (128, 34, 34), (64, 15, 15)]
    assert (shapes["flatten"], shapes["dense"], shapes["output"]) == ((3136,), (32,), (7,))


@pytest.mark.parametrize(("size", "sides"), [(64, [16, 8, 4, 2]), (75, [19, 10, 5, 3])])
def test_lcnet_halves_sizes_as_same_padding_does(size, sides):
    table = layer_table(build_network(load_recipe("lcnet", {"size": size}), 3), size)
    assert [row["shape"][1] for row in table if row["name"].startswith("pool_")] == sides


@pytest.mark.parametrize(("name", "size"), [("dcnn", 22), ("lcnet", 33)])
def test_the_smallest_size_works_and_a_smaller_recipe_is_refused(name, size):
    network = build_network(load_recipe(name, {"size": size}), 7)
    assert network(torch.rand(2, 3, size, size)).shape == (2, 7)
    with pytest.raises(UsageError, match=f"{size} or more"):
        load_recipe(name, {"size": size - 1})


def test_weights_start_as_keras_starts_them():
    network = build_network(load_recipe("dcnn"), 7)
    convolution, norm = network.backbone.stage_2.convolution, network.backbone.norm_2
    assert convolution.weight.abs().max().item() == pytest.approx((6 / (9 * 256 + 9 * 128)) ** 0.5, rel=1e-3)
    assert not convolution.bias.any()
    assert (norm.eps, norm.momentum) == (0.001, 0.01)


def test_a_stage_gives_what_the_papers_order_of_layers_gives():
    stage, images = ConvolutionAndPool(3, 256), torch.randn(5, 3, 75, 75)
    expected = functional.max_pool2d(functional.relu(stage.convolution(images)), 2)
    torch.testing.assert_close(stage(images), expected)


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(8, 16, 30, 30).contiguous(memory_format=torch.channels_last)
    torch.manual_seed(0)
    first, second = Dropout(0.2)(ones), Dropout(0.2)(ones)
    torch.manual_seed(0)
    assert torch.equal(Dropout(0.2)(ones), first)
    assert not torch.equal(first, second)
    assert first.unique().tolist() == [0, 1.25]
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(Dropout(0.2).eval()(ones), ones)
