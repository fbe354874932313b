import hashlib

import numpy as np
import pytest
from PIL import Image

from lesionlab import LesionlabError
from lesionlab.images.cache import cached_pixels
from lesionlab.images.cameras import OtherCameras
from lesionlab.images.preparation import Preparation
from lesionlab.images.sources import Source


def flat_images(folder, *greys):
    files = [Source(f"{index}.png", folder / f"{index}.png") for index in range(len(greys))]
    for file, grey in zip(files, greys, strict=True):
        Image.new("RGB", (30, 20), (grey,) * 3).save(file.path)
    return files, [hashlib.sha256(file.read()).hexdigest() for file in files]


def test_images_come_back_in_the_order_given_without_being_decoded_again(tmp_path):
    files, digests = flat_images(tmp_path, 10, 200, 10, 90)
    first = cached_pixels(files, digests, Preparation(16))
    for file in files:
        file.path.unlink()
    again = cached_pixels(files[::-1], digests[::-1], Preparation(16))
    assert first.read().shape == (4, 16, 16, 3)
    assert again.read()[:, 5, 5, 0].tolist() == [90, 10, 200, 10]
    assert first.take(np.array([3, 1])).read()[:, 0, 0, 0].tolist() == [90, 200]


def test_a_changed_image_is_never_served_from_the_cache(tmp_path):
    cached_pixels(*flat_images(tmp_path, 11), Preparation(16))
    assert cached_pixels(*flat_images(tmp_path, 12), Preparation(16)).read().max() == 12


def test_an_image_that_changes_during_a_run_stops_it(tmp_path):
    files, digests = flat_images(tmp_path, 13)
    flat_images(tmp_path, 14)
    with pytest.raises(LesionlabError, match=r"0\.png: The file changed"):
        cached_pixels(files, digests, Preparation(16))


def test_a_cache_cut_short_is_made_again(tmp_path):
    images = flat_images(tmp_path, 15, 16)
    cached_pixels(*images, Preparation(16)).path.write_bytes(b"short")
    assert cached_pixels(*images, Preparation(16)).read()[:, 0, 0, 0].tolist() == [15, 16]


def test_other_cameras_darken_the_rim_and_give_each_image_its_own_repeatable_tint(tmp_path):
    varied = OtherCameras(**vars(cached_pixels(*flat_images(tmp_path, 100, 101), Preparation(32))))
    images = varied.read()
    assert images[:, 0, 0].max() == 0
    assert 88 <= images[:, 16, 16].min() < images[:, 16, 16].max() <= 114
    np.testing.assert_array_equal(varied.take(slice(1, 2)).read(), images[1:])
