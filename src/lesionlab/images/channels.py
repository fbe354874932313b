"""The order of a picture's channels, which an array does not record. `cv2.imread` gives blue first."""

from typing import Literal

import numpy as np
from PIL import Image

from lesionlab.errors import UnreadableImageError

Channels = Literal["rgb", "bgr"] | None

# Chosen on half of HAM10000, and on MILK10k without the lesions that benchmarks/channels.py tests on.
_SIDE = 32
_WARMTH_WEIGHT = 0.08
_LEAST_EVIDENCE = -0.06


def in_rgb_order(image: Image.Image, channels: Channels) -> Image.Image:
    """The three-channel picture with red first. If its order is not stated and it looks swapped, it is refused."""
    if channels == "bgr":
        return Image.merge("RGB", image.split()[::-1])
    if channels is None and _evidence_for_rgb(image) < _LEAST_EVIDENCE:
        raise UnreadableImageError(
            'The picture looks like BGR, as cv2.imread gives, not RGB. Pass channels="bgr" to have it converted, '
            'or channels="rgb" if these are its true colours.'
        )
    return image


def _evidence_for_rgb(image: Image.Image) -> float:
    """About −1 to 1, with the sign turned by a swap of red and blue. The rule is ours.

    Melanin and blood absorb more blue than red, so skin's blue varies more from place to place, under any white
    balance. Each pair of neighbouring pixels has one vote, so that ink and borders count for little.
    """
    logs = np.log(np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BOX)) + 8.0)
    steps = np.concatenate([np.abs(np.diff(logs, axis=axis)).reshape(-1, 3) for axis in (0, 1)])
    middle = logs[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    votes, warmth = np.sign(steps[:, 2] - steps[:, 0]).mean(), (middle[..., 0] - middle[..., 2]).mean()
    return float(votes + _WARMTH_WEIGHT * warmth)
