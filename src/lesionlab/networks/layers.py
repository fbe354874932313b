"""What networks share: the two papers' Keras conventions, and a look at each layer's output."""

from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout whose mask comes from NumPy on a CPU, where PyTorch's generator takes a fifth of the DCNN's step."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0 or input.device.type != "cpu":
            return super().forward(input)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        draws = generator.random_raw(input.numel() // 4 + 1).view(np.uint16)[: input.numel()]
        kept = torch.from_numpy((draws >= int(self.p * 2**16)).view(np.uint8))
        mask = torch.empty_like(input)
        mask.as_strided(kept.shape, (1,)).copy_(kept)
        return input * mask.mul_(1 / (1 - self.p))


class BatchNorm(nn.BatchNorm2d):
    """Keras's batch norm. Its statistics are right only once `Learner.settle` has measured them."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, eps=0.001, momentum=0.01)


def glorot(network: nn.Module) -> None:
    """Start weights Glorot-uniform and biases at zero."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def output_shapes(
    network: nn.Module, layers: Iterable[nn.Module], size: int
) -> list[tuple[nn.Module, tuple[int, ...]]]:
    """The `layers` in the order that they run, each with the shape of what it gives for one image."""
    ran = []

    def record(layer: nn.Module, _inputs: object, output: object) -> None:
        if isinstance(output, Tensor):
            ran.append((layer, tuple(output.shape[1:])))

    with torch.no_grad(), ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(record))
        network.eval()(torch.zeros(1, 3, size, size, device=next(network.parameters()).device))
    return ran
