"""Augmentation for what differs between clinics' cameras: tone curve, sharpness, light fall-off and compression."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lesionlab.recipes.schema import Recipe

_QUALITIES = (40, 90)
_SHARPEST = -0.5  # a negative blur sharpens, as a Lanczos resize does
_BLOCK = 8
_YCC = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))


def draw_cameras(count: int, recipe: Recipe, generator: np.random.Generator) -> np.ndarray:
    """(count, 4): a gamma, a blur, the light lost in the corners, and the scale of JPEG's steps (0 for no JPEG).

    A recipe that uses none of them gets (count, 0), and draws nothing.
    """
    if not (recipe.gamma or recipe.blur or recipe.vignette or recipe.jpeg):
        return np.empty((count, 0))
    gamma = np.exp(generator.uniform(-recipe.gamma, recipe.gamma, count))
    blur = (generator.random(count) < recipe.blur) * generator.uniform(_SHARPEST, 1, count)
    vignette = (generator.random(count) < recipe.vignette) * generator.uniform(0.1, 0.7, count)
    quality = generator.uniform(*_QUALITIES, count)
    steps = (generator.random(count) < recipe.jpeg) * np.where(quality < 50, 50 / quality, 2 - quality / 50)
    return np.column_stack([gamma, blur, vignette, steps])


def through_cameras(pixels: Tensor, cameras: Tensor, recipe: Recipe) -> Tensor:
    """(N, 3, S, S) pixels from 0 to 1, each image as its row of `draw_cameras` would show it."""
    gamma, blur, vignette, steps = cameras[..., None, None, None].unbind(1)
    if recipe.gamma:
        pixels = pixels**gamma
    if recipe.vignette:
        places = torch.linspace(-1, 1, pixels.shape[-1], device=pixels.device) ** 2
        pixels = pixels * (1 - vignette * (places + places[:, None]) / 2)
    if recipe.blur:
        padded = functional.pad(pixels, (1, 1, 1, 1), "replicate")
        across = padded[..., :-2] + padded[..., 1:-1] + padded[..., 2:]
        pixels = pixels.lerp((across[..., :-2, :] + across[..., 1:-1, :] + across[..., 2:, :]) / 9, blur)
    if recipe.jpeg:
        pixels = torch.where(steps > 0, _compressed(pixels, steps.clamp(min=0.01)), pixels)
    return pixels.clamp(0, 1)


def _compressed(pixels: Tensor, scale: Tensor) -> Tensor:
    """JPEG's loss: each block's cosines are rounded, most coarsely for fine detail and for colour."""
    size, device = pixels.shape[-1], pixels.device
    index = torch.arange(_BLOCK, device=device)
    cosines = (
        torch.cos(math.pi * index[:, None] * (index + 0.5) / _BLOCK)
        / 2
        / (1 + (math.sqrt(2) - 1) * (index[:, None] == 0))
    )
    frequency = index + index[:, None]
    # Smooth fits to the standard's two example tables.
    luma, chroma = (10 + 0.8 * frequency**2).clamp(max=100), (17 + frequency**3).clamp(max=99)
    steps = (scale * torch.stack([luma, chroma, chroma]) / 255)[:, :, None, None]

    red, green, blue = functional.pad(pixels, (0, -size % _BLOCK, 0, -size % _BLOCK), "replicate").unbind(1)
    planes = torch.stack([r * red + g * green + b * blue for r, g, b in _YCC], dim=1)
    blocks = planes.unflatten(2, (-1, _BLOCK)).unflatten(4, (-1, _BLOCK)).transpose(3, 4)
    blocks = cosines.T @ (((cosines @ blocks @ cosines.T) / steps).round() * steps) @ cosines
    y, cb, cr = blocks.transpose(3, 4).flatten(4).flatten(2, 3)[..., :size, :size].unbind(1)
    return torch.stack([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb], dim=1)
