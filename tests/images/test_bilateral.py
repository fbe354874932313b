import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import metrics

from lesionlab.images.bilateral import bilateral_filter, mse, psnr
from lesionlab.images.preparation import Preparation, decode_for, prepare
from lesionlab.images.sources import find_images


def papers_filter(pixels, diameter, sigma_range, sigma_space):
    """The DCNN paper's equations 1–4, a pixel at a time."""
    radius = diameter // 2
    image = np.pad(pixels.astype(float), [(radius, radius), (radius, radius), (0, 0)], mode="reflect")
    output = np.zeros(pixels.shape)
    for x, y in np.ndindex(pixels.shape[:2]):
        total = 0
        for u, v in np.ndindex(diameter, diameter):
            d = math.hypot(u - radius, v - radius)
            if d <= radius:
                r = np.abs(image[x + radius, y + radius] - image[x + u, y + v]).sum()
                weight = math.exp(-(d**2) / (2 * sigma_space**2)) * math.exp(-(r**2) / (2 * sigma_range**2))  # 1, 2
                output[x, y] += weight * image[x + u, y + v]  # 3
                total += weight  # 4
        output[x, y] /= total
    return output


def noisy_edge(seed):
    pixels = np.random.default_rng(seed).integers(60, 90, (7, 9, 3), np.uint8)
    pixels[:, 4:] += 100
    return pixels


@given(st.integers(0, 1000), st.sampled_from([3, 5, 7]), st.floats(5, 100), st.floats(0.5, 5))
def test_the_filter_follows_the_papers_equations(seed, diameter, sigma_range, sigma_space):
    settings = (noisy_edge(seed), diameter, sigma_range, sigma_space)
    assert np.abs(bilateral_filter(*settings) - papers_filter(*settings)).max() < 0.51  # rounding to uint8


def test_the_defaults_are_those_that_give_the_papers_psnr():
    assert np.abs(bilateral_filter(noisy_edge(0)) - papers_filter(noisy_edge(0), 5, 20, 2)).max() < 0.51


def test_mse_and_psnr_agree_with_scikit_image():
    one, other = noisy_edge(0), noisy_edge(1)[:, ::-1]
    assert mse(one, other) == pytest.approx(metrics.mean_squared_error(one, other))
    assert psnr(one, other) == pytest.approx(metrics.peak_signal_noise_ratio(one, other))
    assert psnr(one, one) == math.inf


def test_on_real_images_the_psnr_is_within_a_decibel_of_the_papers(real_data):
    plain, filtered = Preparation(75), Preparation(75, bilateral=True)
    images = (decode_for(source.read(), plain) for source in find_images(real_data / "ham10000")[::5])
    ratios = [psnr(prepare(image, plain), prepare(image, filtered)) for image in images]
    assert np.mean(ratios) == pytest.approx(43.3, abs=1)
