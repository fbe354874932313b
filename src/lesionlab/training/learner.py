"""A network in training: its optimizer, its averaged weights, and one step."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import update_bn

from lesionlab.images.cache import Pixels
from lesionlab.networks.classifier import Classifier
from lesionlab.networks.layers import BatchNorm
from lesionlab.recipes.schema import Recipe
from lesionlab.training.augmentation import augment, draw_changes, middle
from lesionlab.training.hardware import Hardware
from lesionlab.training.loss import cross_entropy
from lesionlab.training.optimizers import make_optimizer
from lesionlab.training.replay import Replayed
from lesionlab.training.sampling import draw_epoch

_SETTLING_IMAGES = 512


class Learner:
    def __init__(
        self, network: Classifier, recipe: Recipe, hardware: Hardware, loss_terms: Sequence[np.ndarray]
    ) -> None:
        self.recipe = recipe if network.any_size else recipe.model_copy(update={"start_scale": 1.0})
        self.hardware = hardware
        self.network = network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(self.network).requires_grad_(False) if recipe.average else self.network
        graphed = hardware.device.type == "cuda" and hardware.processes == 1 and recipe.optimizer.startswith("adam")
        self.optimizer = make_optimizer(self.network, recipe, graphed)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self._loss_terms = [torch.tensor(term, dtype=torch.float32, device=hardware.device) for term in loss_terms]
        self._trained = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._live, self._means = _averaged_tensors(self.network), _averaged_tensors(self.averaged)
        self._forward = DistributedDataParallel(self.network) if hardware.processes > 1 else self.network
        self._replayed = Replayed(self._learn) if graphed else None
        self._size = recipe.size

    def begin(self, epoch: int) -> None:
        self.network.train()
        if (size := self.recipe.epoch_size(epoch)) != self._size:
            self._size = size
            self._replayed = self._replayed and Replayed(self._learn)  # a graph keeps its shapes

    def step(self, images: Tensor, changes: Tensor, cells: Tensor, rate: float, pull: float) -> Tensor:
        """Learn from a batch, move the averaged weights `pull` of the way to the new ones, and return the loss."""
        if self._replayed is None:
            return self._learn(images, changes, cells, rate, pull)
        # A graph would keep the first step's numbers, so it gets them as tensors.
        numbers = (torch.full((), number, device=self.hardware.device) for number in (rate, pull))
        return self._replayed(images, changes, cells, *numbers)

    def _learn(self, images: Tensor, changes: Tensor, cells: Tensor, rate: Any, pull: Any) -> Tensor:
        self.optimizer.zero_grad()
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["scale"]
        pixels = augment(images, changes, self.recipe, self._size)
        with self.hardware.autocast():
            logits = self._forward(pixels)
        loss = cross_entropy(logits, *(term[cells] for term in self._loss_terms))
        self.scaler.scale(loss).backward()
        if self.recipe.clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self._trained, self.recipe.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        if self.recipe.average:
            torch._foreach_lerp_(self._means, self._live, [pull] * len(self._live) if torch.is_tensor(pull) else pull)
        return loss.detach()

    def settle(self, pixels: Pixels, expected: np.ndarray) -> None:
        """Measure a paper's batch norm statistics at the averaged network's weights, on batches like those of training.

        A moving average trails the weights. That leaves a short run at chance, and can cost a long one 0.2 of accuracy.
        """
        if not any(isinstance(layer, BatchNorm) for layer in self.averaged.modules()):
            return
        torch.manual_seed(self.recipe.seed)
        generator = np.random.default_rng(self.recipe.seed)
        drawn = draw_epoch(expected, generator)[:_SETTLING_IMAGES]

        def batch(positions: np.ndarray) -> Tensor:
            parts = pixels.read(positions), draw_changes(len(positions), self.recipe, generator)
            images, changes = (torch.from_numpy(part).to(self.hardware.device) for part in parts)
            with torch.autocast(self.hardware.device.type, enabled=False):
                return augment(images, changes, self.recipe)

        batches = map(batch, np.array_split(drawn, max(1, len(drawn) // self.recipe.batch_size)))
        with self.hardware.autocast():
            update_bn(batches, self.averaged)

    @torch.no_grad()
    def logits(self, pixels: Pixels) -> np.ndarray:
        """The averaged network's logits, from one view of each image."""
        self.averaged.eval()
        outputs = []
        for batch in pixels.batches(self.recipe.batch_size):
            images = torch.from_numpy(batch.read()).to(self.hardware.device)
            with self.hardware.autocast():
                outputs.append(self.averaged(middle(images, self.recipe.size)))
        return torch.cat(outputs).float().cpu().numpy()


def _averaged_tensors(network: Classifier) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
