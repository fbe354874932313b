"""The network of "LCNet: Skin Cancer Classification"."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from lesionlab.networks.layers import BatchNorm, Dropout

FEATURES = 4096
MIDDLE = "inception_d"

# Filters of the 1×1 branch, the 3×3 branch and the 5×5 branch (each after its reduction), and the pool's projection.
_MODULES = (
    {"a": (64, 92, 128, 16, 32, 32), "b": (128, 128, 192, 32, 96, 64)},
    {
        "c": (192, 96, 208, 16, 48, 64),
        "d": (160, 112, 224, 24, 64, 64),
        "e": (128, 128, 256, 24, 64, 64),
        "f": (112, 144, 288, 32, 64, 64),
        "g": (256, 160, 320, 32, 128, 128),
    },
    {"h": (256, 160, 320, 32, 128, 128), "i": (384, 192, 384, 48, 128, 128)},
)


class Convolution(nn.Sequential):
    """A convolution that keeps the size, and a ReLU."""

    def __init__(self, channels: int, filters: int, kernel: int) -> None:
        super().__init__(nn.Conv2d(channels, filters, kernel, padding=kernel // 2), nn.ReLU(True))


class Inception(nn.Module):
    def __init__(self, channels: int, one: int, to_three: int, three: int, to_five: int, five: int, pool: int) -> None:
        super().__init__()
        self.filters = one + three + five + pool
        self.branches = nn.ModuleList(
            [
                Convolution(channels, one, 1),
                nn.Sequential(Convolution(channels, to_three, 1), Convolution(to_three, three, 3)),
                nn.Sequential(Convolution(channels, to_five, 1), Convolution(to_five, five, 5)),
                nn.Sequential(nn.MaxPool2d(3, 1, 1), Convolution(channels, pool, 1)),
            ]
        )

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([branch(images) for branch in self.branches], dim=1)


def backbone(size: int, dropout: float) -> nn.Sequential:
    """The stem, nine inception modules, and a dense layer."""
    # Keras's "same" padding puts the odd pixel after the image.
    before = 2 + size % 2
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        pad=nn.ZeroPad2d((before, 3, before, 3)), convolution_1=nn.Conv2d(3, 64, 7, stride=2), relu_1=nn.ReLU(True)
    )
    size = (size + 1) // 2

    def down(step: int, channels: int) -> None:
        nonlocal size
        layers[f"pool_{step}"] = nn.MaxPool2d(3, 2, padding=size % 2, ceil_mode=size % 2 == 0)
        layers[f"norm_{step}"] = BatchNorm(channels)
        size = (size + 1) // 2

    down(1, 64)
    layers.update(convolution_2=Convolution(64, 64, 1), convolution_3=Convolution(64, 192, 3))
    channels = 192
    for step, modules in enumerate(_MODULES, 2):
        down(step, channels)
        for letter, filters in modules.items():
            layers[f"inception_{letter}"] = module = Inception(channels, *filters)
            channels = module.filters
    layers.update(pool=nn.MaxPool2d(2), flatten=nn.Flatten(), dense=nn.Linear(channels * (size // 2) ** 2, FEATURES))
    layers.update(relu=nn.ReLU(), dropout=Dropout(dropout))
    return nn.Sequential(layers)
