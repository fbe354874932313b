"""LCNet's segmentation: the lesion is whatever is darker than the image's mean."""

import cv2
import numpy as np

_LUMINANCE = np.array([0.2125, 0.7154, 0.0721], np.float32)  # scikit-image's weights


def lesion_mask(pixels: np.ndarray) -> np.ndarray:
    """(H, W) bool, true on the lesion. An image of one colour has no lesion.

    Args:
        pixels: (H, W, 3) uint8 RGB.

    Example:
        share_of_image = lesion_mask(pixels).mean()
    """
    grey = np.sqrt((pixels * _LUMINANCE).sum(axis=2) / 255)  # gamma 0.5
    low, high = np.percentile(grey, (0.5, 99.5)).tolist()
    stretched = (grey.clip(low, high) - low) / (high - low or 1)
    blurred = cv2.GaussianBlur(stretched, (9, 9), sigmaX=1, borderType=cv2.BORDER_REPLICATE)
    return blurred < blurred.mean()


def segment(pixels: np.ndarray) -> np.ndarray:
    """The pixels with everything outside `lesion_mask` black.

    Args:
        pixels: (H, W, 3) uint8 RGB.

    Example:
        Image.fromarray(segment(np.asarray(Image.open("lesion.jpg")))).show()
    """
    return pixels * lesion_mask(pixels)[..., None]
