import io

import numpy as np
import pytest
import torch
from patches import photograph
from PIL import Image

from lesionlab import Recipe
from lesionlab.training.cameras import draw_cameras, through_cameras

EVERY = Recipe(gamma=0.3, blur=0.5, vignette=0.5, jpeg=0.5)
IMAGE = photograph(0).resize((100, 100))


def tensor(image):
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)[None] / 255


def shown(pixels, gamma=1, blur=0, vignette=0, steps=0):
    return through_cameras(pixels, torch.tensor([[gamma, blur, vignette, steps]], dtype=torch.float32), EVERY)


def test_a_plain_camera_changes_nothing():
    torch.testing.assert_close(shown(tensor(IMAGE)), tensor(IMAGE))


def test_gamma_and_a_vignette_darken_as_stated():
    grey = torch.full((1, 3, 9, 9), 0.5)
    assert shown(grey, gamma=2).unique().tolist() == [0.25]
    assert shown(grey, vignette=0.4)[0, 0, [0, 4], [0, 4]].tolist() == pytest.approx([0.3, 0.5])


def test_a_whole_blur_is_the_mean_of_nine_pixels():
    spot = torch.zeros(1, 3, 5, 5)
    spot[..., 2, 2] = 0.9
    torch.testing.assert_close(shown(spot, blur=1)[..., 1:4, 1:4], torch.full((1, 3, 3, 3), 0.1))


@pytest.mark.parametrize(("quality", "steps"), [(50, 1), (80, 0.4)])
def test_compression_loses_about_what_a_real_jpeg_loses(quality, steps):
    IMAGE.save(file := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
    real, ours = (each - tensor(IMAGE) for each in (tensor(Image.open(file)), shown(tensor(IMAGE), steps=steps)))
    assert ours.std().item() == pytest.approx(real.std().item(), rel=0.25)


def test_each_change_is_drawn_for_its_share_of_the_images():
    gamma, *others = draw_cameras(4000, EVERY, np.random.default_rng(0)).T
    assert np.abs(np.log(gamma)).max() == pytest.approx(0.3, abs=0.01)
    assert [np.mean(each != 0) for each in others] == pytest.approx([0.5] * 3, abs=0.03)
