"""The network of "A Deep Convolutional Neural Network with Fine Tuned Hyper Parameters"."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from lesionlab.networks.layers import BatchNorm, Dropout

FEATURES = 32
MIDDLE = "norm_2"

_FILTERS = (256, 128, 64)
_CACHED_VALUES = 3_000_000


class ConvolutionAndPool(nn.Sequential):
    """A 3×3 convolution, 2×2 max pool and ReLU. Pooling first gives the same values for a quarter of the ReLUs."""

    def __init__(self, channels: int, filters: int) -> None:
        super().__init__(
            OrderedDict(convolution=nn.Conv2d(channels, filters, 3), pool=nn.MaxPool2d(2), relu=nn.ReLU(True))
        )
        self.widens = filters > channels
        self.filters = filters

    def forward(self, input: Tensor) -> Tensor:
        whole = super().forward
        if not (self.training and self.widens and input.device.type == "cpu"):
            return whole(input)
        # The first stage is bound by memory: a few images at a time, its wide output stays in the processor's cache.
        images = max(1, _CACHED_VALUES // (self.filters * input[0, 0].numel()))
        return torch.cat([whole(part) for part in input.split(images)])


def backbone(size: int, dropout: float) -> nn.Sequential:
    """Three stages of convolution, pooling, batch norm and dropout, then a dense layer."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    channels = 3
    for stage, filters in enumerate(_FILTERS, 1):
        layers[f"stage_{stage}"] = ConvolutionAndPool(channels, filters)
        layers[f"norm_{stage}"] = BatchNorm(filters)
        layers[f"dropout_{stage}"] = Dropout(dropout)
        channels, size = filters, (size - 2) // 2
    layers.update(flatten=nn.Flatten(), dense=nn.Linear(channels * size**2, FEATURES), relu=nn.ReLU())
    return nn.Sequential(layers)
