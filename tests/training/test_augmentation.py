import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import Recipe
from lesionlab.training.augmentation import augment, draw_changes, middle

NONE = {"rotation": 0, "flips": False, "zoom": (1, 1), "stretch": 0, "shift": 0, "colour": 0, "tint": 0, "crop": 1}
IMAGES = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (6, 16, 16, 3), dtype=np.uint8))


def changes(recipe, count=6, seed=0):
    return torch.from_numpy(draw_changes(count, recipe, np.random.default_rng(seed)))


@pytest.mark.parametrize("edges", ["reflect", "nearest"])
def test_no_augmentation_changes_nothing(edges):
    recipe = Recipe(size=16, edges=edges, **NONE)
    torch.testing.assert_close(augment(IMAGES, changes(recipe), recipe), IMAGES.permute(0, 3, 1, 2) / 255)


def test_zooming_by_the_crop_gives_what_prediction_sees():
    recipe = Recipe(size=16, **NONE | {"zoom": (0.8, 0.8), "crop": 0.8})
    images = torch.randint(256, (6, 20, 20, 3), dtype=torch.uint8)
    torch.testing.assert_close(augment(images, changes(recipe), recipe), middle(images, 16))


def test_flips_give_all_four_mirror_images():
    recipe, image = Recipe(size=16, **NONE | {"flips": True}), IMAGES[:1]
    flipped = augment(image.repeat(40, 1, 1, 1), changes(recipe, 40), recipe)
    plain = middle(image, 16)[0]
    mirrors = [plain, plain.flip(1), plain.flip(2), plain.flip(1, 2)]
    found = [next(i for i, mirror in enumerate(mirrors) if torch.allclose(one, mirror, atol=1e-5)) for one in flipped]
    assert set(found) == {0, 1, 2, 3}


@given(st.integers(0, 999))
def test_a_batch_gives_what_its_images_give_singly(seed):
    recipe = Recipe(size=16, border=0.5)
    drawn = changes(recipe, seed=seed)
    singly = torch.cat([augment(IMAGES[[i]], drawn[[i]], recipe) for i in range(6)])
    torch.testing.assert_close(augment(IMAGES, drawn, recipe), singly)


def test_each_image_gets_its_own_values_within_the_recipes_ranges():
    recipe = Recipe(size=16, **NONE | {"rotation": 30, "zoom": (0.5, 0.8), "shift": 0.1})
    warps = changes(recipe, 2000)[:, :6].reshape(-1, 2, 3).numpy()
    angles, zooms = np.degrees(np.arctan2(warps[:, 1, 0], warps[:, 0, 0])), np.hypot(warps[:, 0, 0], warps[:, 1, 0])
    assert (angles.min(), angles.max()) == pytest.approx((-30, 30), abs=0.5)
    assert (zooms.min(), zooms.max()) == pytest.approx((0.5, 0.8), abs=0.01)
    assert np.abs(warps[:, :, 2]).max() / 2 == pytest.approx(0.1, abs=0.002)


def test_noise_has_its_stated_strength():
    recipe, grey = Recipe(size=16, noise=0.05, **NONE), torch.full_like(IMAGES, 128)
    torch.manual_seed(0)
    assert augment(grey, changes(recipe), recipe).std().item() == pytest.approx(0.05, rel=0.05)


def test_a_border_blackens_the_corners_and_leaves_the_middle():
    recipe = Recipe(size=64, border=0.999, **NONE)
    pixels = augment(torch.full_like(IMAGES, 255), changes(recipe), recipe)
    assert pixels[:, :, 0, 0].max() == 0
    assert pixels[:, :, 16:48, 16:48].min() > 0.99


@given(st.integers(16, 512), st.floats(0.05, 1), st.integers(1, 30))
def test_images_grow_in_steps_of_32_and_end_at_their_full_size(size, start_scale, epochs):
    sizes = [Recipe(size=size, start_scale=start_scale, epochs=epochs).epoch_size(epoch) for epoch in range(epochs)]
    assert sizes == sorted(sizes)
    assert sizes[-1] == size
    assert all((size - each) % 32 == 0 or each == 64 for each in sizes)
    assert sizes[0] >= max(min(size, 64), size * start_scale - 16)
