"""Augmentation of whole batches, with random values for each image: drawn in one step and applied in another."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lesionlab.recipes.schema import Recipe
from lesionlab.training.cameras import draw_cameras, through_cameras

_LUMA = np.array([0.299, 0.587, 0.114])
_NO_BORDER = 10.0
_BORDER_RADII = (0.85, 1.35)


def draw_changes(count: int, recipe: Recipe, generator: np.random.Generator) -> np.ndarray:
    """A float32 row an image: a 2×3 warp, a 3×3 colour matrix, a contrast, a round border's radius, and its camera."""

    def around(centre: float, reach: float, *shape: int) -> np.ndarray:
        return generator.uniform(centre - reach, centre + reach, (count, *shape))

    angle = np.radians(around(0, recipe.rotation))
    turn = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], axis=1).reshape(count, 2, 2)
    scale = generator.uniform(*recipe.zoom, (count, 1)) * around(1, recipe.stretch, 2)
    if recipe.flips:
        scale *= generator.choice([-1, 1], (count, 2))
    # The image spans −1 to 1, so a share of its side is twice as far.
    warp = np.concatenate([turn * scale[:, None], around(0, 2 * recipe.shift, 2, 1)], axis=2)

    saturation = around(1, recipe.colour, 1, 1)
    gains = around(1, recipe.colour, 1, 1) * around(1, recipe.tint, 3, 1)
    colour = gains * (saturation * np.eye(3) + (1 - saturation) * _LUMA)

    radius = np.where(generator.random(count) < recipe.border, generator.uniform(*_BORDER_RADII, count), _NO_BORDER)
    changes = [warp.reshape(count, 6), colour.reshape(count, 9), around(1, recipe.colour), radius]
    return np.column_stack([*changes, draw_cameras(count, recipe, generator)]).astype(np.float32)


def augment(images: Tensor, changes: Tensor, recipe: Recipe, size: int | None = None) -> Tensor:
    """From (N, S, S, 3) uint8 to (N, 3, size, size) float from 0 to 1, channels last."""
    count, size = len(images), size or recipe.size
    warp, colour, contrast, radius, cameras = changes.tensor_split([6, 15, 16, 17], dim=1)
    steps = (torch.arange(size, device=images.device) * 2 + 1) / size - 1
    warp = warp.reshape(count, 1, 1, 2, 3)
    grid = (warp[..., 0] * steps[:, None] + warp[..., 2]) + warp[..., 1] * steps[:, None, None]
    if recipe.edges == "nearest":
        # The same as padding_mode="border", which Apple's GPUs lack.
        edge = 1 - 1 / images.shape[1]
        grid = grid.clamp_(-edge, edge)
    pixels = functional.grid_sample(images.permute(0, 3, 1, 2).float(), grid, "bilinear", "reflection", False)

    pixels = pixels.flatten(2)
    mixed = colour.reshape(count, 3, 3) / 255
    grey = (mixed @ pixels.mean(dim=2, keepdim=True)).mean(dim=1, keepdim=True)
    contrast = contrast[..., None]
    pixels = torch.baddbmm((1 - contrast) * grey, contrast * mixed, pixels).unflatten(2, (size, size))
    if cameras.numel():
        pixels = through_cameras(pixels.clamp_(0, 1), cameras, recipe)
    if recipe.noise:
        pixels += recipe.noise * torch.randn_like(pixels)
    if recipe.border:
        distance = (steps**2 + steps[:, None] ** 2).sqrt()
        pixels *= ((radius[..., None, None] - distance) * 30).clamp_(0, 1)
    return pixels.clamp_(0, 1).contiguous(memory_format=torch.channels_last)


def middle(images: Tensor, size: int) -> Tensor:
    """What prediction sees: from (N, S, S, 3) uint8, the middle (N, 3, size, size) as float from 0 to 1."""
    margin = (images.shape[1] - size) // 2
    return images[:, margin : margin + size, margin : margin + size].permute(0, 3, 1, 2).float() / 255


@torch.random.fork_rng([])
def augmented_samples(images: np.ndarray, recipe: Recipe, variants: int = 5) -> np.ndarray:
    """(N, 1 + variants, size, size, 3) uint8: each image as prediction sees it, then as training does."""
    batch, generator = torch.from_numpy(images), np.random.default_rng(recipe.seed)
    changes = (torch.from_numpy(draw_changes(len(batch), recipe, generator)) for _ in range(variants))
    columns = [middle(batch, recipe.size), *(augment(batch, change, recipe) for change in changes)]
    return (torch.stack(columns, dim=1).permute(0, 1, 3, 4, 2) * 255).round().byte().numpy()
