import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage import color, exposure, filters

from lesionlab.images.segmentation import lesion_mask, segment

DISC = np.hypot(*(np.mgrid[:64, :80] - 32)) < 20


def lesion(seed):
    noise = np.random.default_rng(seed).integers(-20, 20, (64, 80, 3))
    return (np.where(DISC[..., None], (90, 60, 40), (225, 180, 160)) + noise).astype(np.uint8)


@given(st.integers(0, 1000))
def test_the_mask_agrees_with_the_same_steps_in_scikit_image(seed):
    pixels = np.random.default_rng(seed).integers(0, 256, (40, 50, 3), np.uint8)
    grey = exposure.adjust_gamma(color.rgb2gray(pixels), 0.5)
    blurred = filters.gaussian(exposure.rescale_intensity(grey, tuple(np.percentile(grey, (0.5, 99.5)))), sigma=1)
    assert np.mean(lesion_mask(pixels) != (blurred < filters.threshold_mean(blurred))) < 0.002


def test_a_dark_disc_keeps_its_colour_and_the_skin_turns_black():
    pixels = lesion(0)
    segmented = segment(pixels)
    assert segmented.dtype == np.uint8
    assert np.array_equal(segmented[DISC], pixels[DISC])
    assert segmented[~DISC].any(axis=1).mean() < 0.03


def test_an_image_of_one_colour_has_no_lesion():
    assert not lesion_mask(np.full((9, 9, 3), 130, np.uint8)).any()
