"""From a recipe to a network."""

from typing import Any

import torch
from timm.models import group_parameters
from torch import Tensor, nn

from lesionlab.errors import UsageError
from lesionlab.networks import dcnn, lcnet
from lesionlab.networks.layers import glorot
from lesionlab.networks.pretrained import TimmBackbone
from lesionlab.recipes.schema import Recipe

_PAPERS = {
    "dcnn": (dcnn.dcnn_backbone, dcnn.FEATURES, "norm_2"),
    "lcnet": (lcnet.lcnet_backbone, lcnet.FEATURES, "inception_d"),
}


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
    if recipe.network in _PAPERS:
        make_backbone, features, middle = _PAPERS[recipe.network]
        network = Classifier(make_backbone(recipe.size, recipe.dropout), features, middle, classes)
        glorot(network)
    else:
        backbone = TimmBackbone(recipe, load_weights)
        try:
            with torch.no_grad():
                features, middle = backbone.eval().probe(torch.zeros(1, 3, recipe.size, recipe.size))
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
        opened = type(layer) in (nn.Sequential, nn.ModuleList, dcnn.ConvolutionAndPool) and name in _OPENED
        layers |= {part: f"{name}.{inner}" for inner, part in layer.named_children()} if opened else {layer: name}
    table: dict[str, dict[str, Any]] = {}

    def record(layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor) and not isinstance(layer, nn.Identity):
            count = sum(parameter.numel() for parameter in layer.parameters())
            name = layers[layer]
            table[name] = {
                "name": name,
                "kind": type(layer).__name__,
                "shape": tuple(output.shape[1:]),
                "parameters": count,
            }

    hooks = [layer.register_forward_hook(record) for layer in layers]
    with torch.no_grad():
        network.eval()(torch.zeros(1, 3, size, size, device=network.head.weight.device))
    for hook in hooks:
        hook.remove()
    rows = list(table.values())
    # Position embeddings and the like belong to no layer, but count toward the total.
    rows[0]["parameters"] += sum(p.numel() for p in network.parameters()) - sum(row["parameters"] for row in rows)
    return rows


_OPENED = ("stages", "blocks", "layers", "features", "stage_1", "stage_2", "stage_3")


def _freeze(network: Classifier, recipe: Recipe) -> None:
    blocks = depths(network)
    for block in blocks[: int(recipe.freeze * len(blocks))]:
        for parameter in block:
            parameter.requires_grad_(False)
    if recipe.freeze_depthwise:
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels > 1:
                layer.requires_grad_(False)
