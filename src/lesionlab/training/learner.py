"""A network in training: its optimizer, its averaged weights, and one step."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.images.cache import Pixels
from lesionlab.networks.classifier import Classifier
from lesionlab.recipes.schema import Recipe
from lesionlab.training.augmentation import augment, middle
from lesionlab.training.hardware import Hardware
from lesionlab.training.optimizers import make_optimizer


class Learner:
    def __init__(
        self, network: Classifier, recipe: Recipe, hardware: Hardware, offsets: np.ndarray, weights: np.ndarray
    ) -> None:
        self.recipe, self.hardware = recipe, hardware
        self.network = network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(self.network).requires_grad_(False) if recipe.average else self.network
        self.optimizer = make_optimizer(self.network, recipe)
        self.scaler = torch.amp.GradScaler(hardware.device.type, enabled=hardware.dtype == torch.float16)
        self._offsets, self._weights = torch.tensor(np.array([offsets, weights], np.float32), device=hardware.device)
        self._trained = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._live, self._means = (list(model.state_dict().values()) for model in (self.network, self.averaged))
        self._live, self._means = (
            [t for t in tensors if t.is_floating_point()] for tensors in (self._live, self._means)
        )
        self._forward: nn.Module = self.network
        if hardware.processes > 1:
            self._forward = nn.parallel.DistributedDataParallel(self.network, find_unused_parameters=False)

    def step(self, images: Tensor, changes: Tensor, labels: Tensor, rate: float, pull: float) -> Tensor:
        """Learn from a batch, move the averaged weights `pull` of the way to the new ones, and return the loss."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["scale"]
        pixels = augment(images, changes, self.recipe)
        with self.hardware.autocast():
            logits = self._forward(pixels)
        losses = functional.cross_entropy(logits.float() + self._offsets, labels, reduction="none")
        loss = (losses * self._weights[labels]).mean()
        self.scaler.scale(loss).backward()
        if self.recipe.clip:
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self._trained, self.recipe.clip)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        if self.recipe.average:
            torch._foreach_lerp_(self._means, self._live, pull)
        return loss.detach()

    @torch.no_grad()
    def logits(self, pixels: Pixels) -> np.ndarray:
        """The averaged network's logits, from one view of each image."""
        self.averaged.eval()
        outputs = []
        for start in range(0, len(pixels), self.recipe.batch_size):
            images = torch.from_numpy(pixels.read(slice(start, start + self.recipe.batch_size)))
            with self.hardware.autocast():
                outputs.append(self.averaged(middle(images.to(self.hardware.device), self.recipe.size)))
        return torch.cat(outputs).float().cpu().numpy()
