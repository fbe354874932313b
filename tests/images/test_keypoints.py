from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from patches import SIZE, augmented, photograph, through_a_dermatoscope
from PIL import Image, ImageDraw, ImageOps

from lesionlab.images.decoding import decode
from lesionlab.images.keypoints import Keypoints, find_keypoints, same_skin
from lesionlab.images.sources import find_images


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(0, 359), st.floats(1, 1.5), st.floats(0.7, 1.1), st.booleans())
def test_a_second_photograph_shows_the_same_skin_and_another_lesion_does_not(seed, angle, zoom, light, mirrored):
    again = photograph(seed, angle, zoom, light)
    second = find_keypoints(ImageOps.mirror(again) if mirrored else again)
    first = find_keypoints(photograph(seed))
    assert same_skin(first, second)
    assert same_skin(second, first)
    assert not same_skin(find_keypoints(photograph(seed + 1)), second)


def test_the_number_of_pixels_does_not_matter():
    assert same_skin(find_keypoints(photograph(0)), find_keypoints(photograph(0, angle=40).resize((2000, 1500))))


def test_a_copy_with_a_mark_drawn_on_it_shows_the_same_skin():
    marked = photograph(0)
    ImageDraw.Draw(marked).circle((100, 75), 55, outline="blue", width=3)
    assert same_skin(find_keypoints(photograph(0)), find_keypoints(marked))


def test_what_the_camera_adds_neither_joins_lesions_nor_hides_a_second_photograph():
    lesions = [find_keypoints(through_a_dermatoscope(photograph(seed))) for seed in range(8)]
    assert not any(same_skin(*pair) for pair in combinations(lesions, 2))
    assert same_skin(lesions[0], find_keypoints(through_a_dermatoscope(photograph(0, angle=70))))


def test_a_caption_that_mirrors_onto_itself_joins_no_real_lesions(real_data):
    images = [decode(source.read()).resize(SIZE) for source in find_images(real_data / "isic2018_validation")[:12]]
    plain = [find_keypoints(image) for image in images]
    marked = [find_keypoints(through_a_dermatoscope(image).resize((600, 450))) for image in images]
    for first, second in combinations(range(len(images)), 2):
        assert same_skin(plain[first], plain[second]) or not same_skin(marked[first], marked[second])


@pytest.mark.parametrize("size", [SIZE, (1, 1), (3, 2), (5000, 1), (2, 100_000)])
def test_a_blank_image_of_any_shape_matches_nothing(size):
    blank = Keypoints.unpack(find_keypoints(Image.new("RGB", size, "pink")).pack())
    assert len(blank.points) == 0
    assert not same_skin(blank, blank)


def test_keypoints_are_the_same_after_packing():
    keypoints = find_keypoints(photograph(0))
    for name, array in vars(Keypoints.unpack(keypoints.pack())).items():
        np.testing.assert_array_equal(array, getattr(keypoints, name))


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from(["nearest", "reflect", "constant"]), st.sampled_from([SIZE, (176, 176)]))
def test_an_augmented_copy_shows_the_same_skin_as_its_original_and_no_other(seed, fill, size):
    copies = [
        find_keypoints(augmented(photograph(lesion), np.random.default_rng(seed), 180, 10, fill).resize(size))
        for lesion in (seed, seed + 1)
    ]
    assert same_skin(find_keypoints(photograph(seed)), copies[0])
    assert not same_skin(*copies)  # their filled edges are in the same places
