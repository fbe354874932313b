"""From a recipe to a network."""

from importlib import import_module
from typing import Any

import torch
from timm.models import group_parameters
from torch import Tensor, nn

from lesionlab.errors import UsageError
from lesionlab.networks.dcnn import ConvolutionAndPool
from lesionlab.networks.layers import glorot, output_shapes
from lesionlab.networks.pretrained import TimmBackbone
from lesionlab.recipes.loading import PAPER_NETWORKS
from lesionlab.recipes.schema import Recipe

_OPENED = ("stages", "blocks", "layers", "features", "stage_1", "stage_2", "stage_3")


class Classifier(nn.Module):
    """`middle` names the backbone's layer, about three quarters of the way in, that gives an image's texture."""

    def __init__(self, backbone: nn.Module, features: int, middle: str, classes: int) -> None:
        super().__init__()
        self.middle = middle
        self.licence = getattr(backbone, "licence", None)
        self.backbone = backbone
        self.head = nn.Linear(features, classes)
        self.any_size = isinstance(backbone, TimmBackbone) and not backbone.timm.pretrained_cfg.get("fixed_input_size")

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.backbone(images))


def build_network(recipe: Recipe, classes: int, *, load_weights: bool = True) -> Classifier:
    """The recipe's network at its starting weights, which follow from the recipe's seed."""
    torch.manual_seed(recipe.seed)
    if recipe.network in PAPER_NETWORKS:
        paper = import_module(f"lesionlab.networks.{recipe.network}")
        network = Classifier(paper.backbone(recipe.size, recipe.dropout), paper.FEATURES, paper.MIDDLE, classes)
        glorot(network)
    else:
        backbone = TimmBackbone(recipe, load_weights)
        try:
            features, middle = backbone.probe(recipe.size)
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"{recipe.network} cannot take size {recipe.size}: {error}") from error
        network = Classifier(backbone, features, middle, classes)
        # A head at zero leaves pretrained features alone until it has something to say.
        nn.init.zeros_(network.head.weight)
        nn.init.zeros_(network.head.bias)
    _freeze(network, recipe)
    return network.train()


def depths(network: Classifier) -> list[list[nn.Parameter]]:
    """The parameters block by block, from the input to the head."""
    backbone = network.backbone
    if isinstance(backbone, TimmBackbone) and hasattr(backbone.timm, "group_matcher"):
        grouped: Any = group_parameters(backbone.timm, backbone.timm.group_matcher(coarse=False), return_values=True)
        blocks = [grouped[depth] for depth in sorted(grouped)]
    else:
        blocks = [list(layer.parameters()) for layer in backbone.children()]
    return [block for block in (*blocks, list(network.head.parameters())) if block]


def layer_table(network: Classifier, size: int) -> list[dict[str, Any]]:
    """Each layer's `name`, `kind`, output `shape` and `parameters`. A backbone is listed by its stages."""
    backbone = network.backbone.timm if isinstance(network.backbone, TimmBackbone) else network.backbone
    layers: dict[nn.Module, str] = {}
    for name, layer in (*backbone.named_children(), ("output", network.head)):
        opened = type(layer) in (nn.Sequential, nn.ModuleList, ConvolutionAndPool) and name in _OPENED
        layers |= {part: f"{name}.{inner}" for inner, part in layer.named_children()} if opened else {layer: name}
    rows: list[dict[str, Any]] = [
        {"name": layers[layer], "kind": type(layer).__name__, "shape": shape, "parameters": _count(layer)}
        for layer, shape in dict(output_shapes(network, layers, size)).items()
        if not isinstance(layer, nn.Identity)
    ]
    # Position embeddings and the like belong to no layer, but count toward the total.
    rows[0]["parameters"] += _count(network) - sum(row["parameters"] for row in rows)
    return rows


def _count(layer: nn.Module) -> int:
    return sum(parameter.numel() for parameter in layer.parameters())


def _freeze(network: Classifier, recipe: Recipe) -> None:
    blocks = depths(network)
    for block in blocks[: int(recipe.freeze * len(blocks))]:
        for parameter in block:
            parameter.requires_grad_(False)
    if recipe.freeze_depthwise:
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1:
                layer.requires_grad_(False)
