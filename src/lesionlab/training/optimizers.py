"""Optimizers and learning-rate schedules, by name."""

import math
from typing import Any

import torch

from lesionlab.networks.classifier import Classifier, depths
from lesionlab.recipes.schema import Recipe


def make_optimizer(network: Classifier, recipe: Recipe, capturable: bool = False) -> torch.optim.Optimizer:
    """Each parameter group has a `scale`: its share of the learning rate, smaller toward the input."""
    grouped: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for distance, block in enumerate(reversed(depths(network))):
        for parameter in block:
            if parameter.requires_grad:
                decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
                grouped.setdefault((recipe.layer_decay**distance, decay), []).append(parameter)
    groups: list[dict[str, Any]] = [
        {"params": parameters, "scale": scale, "weight_decay": decay} for (scale, decay), parameters in grouped.items()
    ]
    rate = recipe.learning_rate
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, rate)
    if recipe.optimizer == "adagrad":
        return torch.optim.Adagrad(groups, rate, initial_accumulator_value=0.1, eps=recipe.epsilon)
    adam = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, rate, eps=recipe.epsilon, fused=True, capturable=capturable)


def learning_rate(recipe: Recipe, step: int, steps_per_epoch: int) -> float:
    """The rate at a step, counted from 0 over the whole run."""
    total = recipe.epochs * steps_per_epoch
    warm = int(recipe.warmup * total)
    if step < warm:
        return recipe.learning_rate * (step + 1) / (warm + 1)
    if recipe.schedule == "cosine":
        return recipe.learning_rate * (1 + math.cos(math.pi * (step - warm) / (total - warm))) / 2
    if recipe.schedule == "inverse_time":
        return recipe.learning_rate / (1 + recipe.rate_decay * (step // steps_per_epoch))
    return recipe.learning_rate
