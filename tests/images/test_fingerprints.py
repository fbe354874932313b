from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from patches import SIZE, encoded, photograph, through_a_dermatoscope
from PIL import Image

from lesionlab.errors import LesionlabError
from lesionlab.images.decoding import decode
from lesionlab.images.fingerprints import find_copies, fingerprint
from lesionlab.images.sources import find_images

TURNS = [None, *Image.Transpose]


def altered(image, size, turn):
    image = image.resize(size)
    return Image.open(BytesIO(encoded(image if turn is None else image.transpose(turn), quality=60)))


@pytest.fixture(scope="module")
def originals():
    return [fingerprint(photograph(seed)) for seed in range(40)]


@given(st.integers(0, 39), st.tuples(st.integers(128, 500), st.integers(96, 500)), st.sampled_from(TURNS))
def test_a_copy_matches_its_original_and_no_other_image(originals, seed, size, turn):
    assert find_copies([fingerprint(altered(photograph(seed), size, turn))], originals).tolist() == [[0, seed]]


def test_lesions_of_the_same_shape_and_colour_are_not_copies(originals):
    assert find_copies(originals).shape == (0, 2)


def test_a_border_a_ruler_and_a_caption_in_common_make_no_copy():
    images = [through_a_dermatoscope(photograph(seed)) for seed in range(30)]
    images.append(altered(images[4], (160, 160), Image.Transpose.ROTATE_90))
    assert find_copies([fingerprint(image) for image in images]).tolist() == [[4, 30]]


def test_blank_images_match_only_the_very_same_pixels():
    random = np.random.default_rng(0)
    flat = [Image.new("RGB", SIZE, (level, level, level)) for level in (0, 128, 129, 255)]
    grainy = [Image.fromarray(random.integers(127, 130, (150, 200, 3), dtype=np.uint8)) for _ in range(5)]
    ramps = [Image.linear_gradient("L").point(lambda value, top=top: value * top).convert("RGB") for top in (0.5, 0.6)]
    bordered = [through_a_dermatoscope(Image.new("RGB", SIZE, (220, green, 160))) for green in (150, 160, 170)]
    images = [flat[1].copy(), *flat, *grainy, *ramps, *bordered, Image.new("RGB", (1, 1), "red")]
    assert find_copies([fingerprint(image) for image in images]).tolist() == [[0, 2]]


def test_the_stored_format_does_not_change():
    rows, columns = np.mgrid[:90, :120]
    image = Image.fromarray((100 + (rows * rows * 7 + columns * columns * 3 + rows * columns) // 41 % 23).astype("u1"))
    in_old_model_cards = (
        "002ba4035fe7000ea00412990255eb00c5ac05dffc1269e610250817ecc9251e103ddf91"
        "afdb1e0a9920fbfccc8bfa97eb624abc6c85ae93333cc968bfe369d8aabf9161a3a26c9e"
    )
    assert fingerprint(image.convert("RGB")).hex() == in_old_model_cards


def test_pairs_are_found_anywhere_in_long_lists():
    random = np.random.default_rng(1)
    prints = [random.bytes(72) for _ in range(1000)]
    prints[999] = prints[400] = prints[3]
    prints[384] = prints[383]
    assert find_copies(prints).tolist() == [[3, 400], [3, 999], [383, 384], [400, 999]]
    assert find_copies(prints[500:], prints[:500]).tolist() == [[499, 3], [499, 400]]


def test_empty_lists_have_no_pairs(originals):
    assert find_copies([]).shape == find_copies([], originals).shape == find_copies(originals, []).shape == (0, 2)


def test_a_damaged_fingerprint_is_refused(originals):
    with pytest.raises(LesionlabError, match="damaged"):
        find_copies(originals, [b"short"])


def test_copies_of_real_lesions_are_found(real_data):
    images = [decode(source.read()) for source in find_images(real_data / "isic2018_validation")[:100]]
    copies = [altered(image, (128, 128), TURNS[number % 8]) for number, image in enumerate(images)]
    pairs = find_copies([fingerprint(copy) for copy in copies], [fingerprint(image) for image in images])
    assert pairs.tolist() == [[number, number] for number in range(100)]
