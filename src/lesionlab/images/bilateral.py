"""The DCNN paper's bilateral filter, and the two measures of how much it changes an image."""

import math

import cv2
import numpy as np


def bilateral_filter(
    pixels: np.ndarray, diameter: int = 5, sigma_range: float = 20, sigma_space: float = 2
) -> np.ndarray:
    """(H, W, 3) uint8 pixels, smoothed except across edges: the paper's equations 1–4.

    Args:
        pixels: An RGB image.
        diameter: Of the round window, in pixels. The image's edges are mirrored.
        sigma_range: The Gaussian's width in colour, where channels' absolute differences are summed.
        sigma_space: Its width in pixels.

    Example:
        psnr(pixels, bilateral_filter(pixels, diameter=9))
    """
    return cv2.bilateralFilter(pixels, diameter, sigma_range, sigma_space)


def mse(original: np.ndarray, changed: np.ndarray) -> float:
    """The mean squared difference of two images, over all pixels and channels.

    Args:
        original, changed: uint8 arrays of one shape.

    Example:
        mse(pixels, bilateral_filter(pixels))
    """
    return float(np.mean(np.square(original.astype(float) - changed)))


def psnr(original: np.ndarray, changed: np.ndarray) -> float:
    """The peak signal-to-noise ratio of two images in decibels; infinite if they are equal.

    Args:
        original, changed: uint8 arrays of one shape.

    Example:
        psnr(pixels, bilateral_filter(pixels))
    """
    error = mse(original, changed)
    return 10 * math.log10(255**2 / error) if error else math.inf
