"""Images as another dermatoscope might show them."""

import numpy as np

from lesionlab.images.cache import Pixels

_TINT = 0.12
_RADII = (0.95, 1.35)  # of the border, where 1 touches the longer sides
_ASPECTS = (1.0, 1.5)


class OtherCameras(Pixels):
    """The same images, each with another white balance and a black round border of its own."""

    def read(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        images, steps = super().read(chosen), np.linspace(-1, 1, self.size)
        for image, slot in zip(images, self.slots[chosen], strict=True):
            generator = np.random.default_rng(slot)
            # A round border is an ellipse once a wide photograph is squeezed to a square.
            distance = np.hypot(steps * generator.uniform(*_ASPECTS), steps[:, None])
            lit = ((generator.uniform(*_RADII) - distance) * generator.uniform(10, 60)).clip(0, 1)
            image[:] = (image * lit[..., None] * generator.uniform(1 - _TINT, 1 + _TINT, 3)).clip(0, 255)
        return images
