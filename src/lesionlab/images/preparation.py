"""From a decoded image to the square of pixels that a network takes."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from lesionlab.images.decoding import decode


@dataclass(frozen=True)
class Preparation:
    """The whole image is squeezed to `size` × `size`, then filtered and segmented if asked."""

    size: int
    bilateral: bool = False
    segment: bool = False


def prepare(image: Image.Image, preparation: Preparation) -> np.ndarray:
    """An RGB image as (size, size, 3) uint8."""
    pixels = np.asarray(image.resize((preparation.size, preparation.size), Image.Resampling.BILINEAR))
    # OpenCV is slow to import, and most models need neither step.
    if preparation.bilateral:
        from lesionlab.images.bilateral import bilateral_filter

        pixels = bilateral_filter(pixels)
    if preparation.segment:
        from lesionlab.images.segmentation import segment

        pixels = segment(pixels)
    return pixels


def decode_for(data: bytes, preparation: Preparation) -> Image.Image:
    """An image file's picture, large enough that a JPEG's reduced scale does not show after `prepare`."""
    return decode(data, least=max(512, 2 * preparation.size))
