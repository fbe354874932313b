"""Where in an image the evidence for a diagnosis lies."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from lesionlab.model.card import Card

type _Run = Callable[[np.ndarray], dict[str, np.ndarray]]  # as `Model.run`

_SIDE = 64
_OCCLUSION_GRID = 7
_COARSEST_MAPS = 4
_COLD, _HOT = np.array([0, 90, 255]), np.array([255, 240, 0])


def heatmap(pixels: np.ndarray, diagnosis: int, maps: np.ndarray | None, card: Card, run: _Run) -> np.ndarray:
    """Heat from 0 to 1 over the whole image, (64, 64): from the graph's (K, h, w) `maps`.

    Where there are none, or they are too coarse to point at anything, it comes from occlusion.
    """
    if maps is None or min(maps.shape[1:]) < _COARSEST_MAPS:
        evidence, margin = _occlusion(pixels, diagnosis, run), 0
    else:
        evidence, margin = maps[diagnosis] - maps.mean(axis=0), round(_SIDE * (1 - card.crop) / 2)
    inner = _SIDE - 2 * margin
    heat = np.asarray(Image.fromarray(evidence.astype(np.float32)).resize((inner, inner), Image.Resampling.BICUBIC))
    heat = np.pad(heat.clip(min=0), margin, mode="linear_ramp")
    return heat / max(heat.max(), 1e-12)


def overlay(image: Image.Image, heat: np.ndarray) -> Image.Image:
    """The RGB image, tinted from blue to yellow where it is hot: colours that skin does not have."""
    colours = _COLD + heat[..., None] * (_HOT - _COLD)
    tint = Image.fromarray(np.dstack([colours, 170 * heat]).astype(np.uint8))
    tint = tint.resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(tint.convert("RGB"), image, tint.getchannel("A"))


def _occlusion(pixels: np.ndarray, diagnosis: int, run: _Run) -> np.ndarray:
    """How far the diagnosis's log odds fall when each cell of a grid is painted over in the image's median colour."""
    edges = np.linspace(0, len(pixels), _OCCLUSION_GRID + 1).round().astype(int)
    colour = np.median(pixels, axis=(0, 1))

    def log_odds(images: np.ndarray) -> np.ndarray:
        probabilities = run(images)["probabilities"].astype(float).clip(min=1e-38)
        return np.log(probabilities[:, diagnosis] / np.delete(probabilities, diagnosis, axis=1).sum(axis=1))

    rows = []
    for row in range(_OCCLUSION_GRID):
        hidden = np.repeat(pixels[None], _OCCLUSION_GRID, axis=0)
        for column, image in enumerate(hidden):
            image[edges[row] : edges[row + 1], edges[column] : edges[column + 1]] = colour
        rows.append(log_odds(hidden))
    return log_odds(pixels[None]) - np.array(rows)
