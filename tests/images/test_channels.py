import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import lesionlab
from lesionlab import UsageError
from lesionlab.errors import UnreadableImageError
from lesionlab.images.channels import in_rgb_order
from lesionlab.images.decoding import decode
from lesionlab.images.sources import find_images
from lesionlab.model.inputs import Upload
from lesionlab.web.page import illustrated


@pytest.fixture(scope="module")
def model(stored_run):
    return lesionlab.load_model(stored_run)


@pytest.fixture(scope="module")
def photograph(stored_run):
    return stored_run.parent / "lesion.png"


def refused(pixels):
    try:
        in_rgb_order(Image.fromarray(pixels), None)
    except UnreadableImageError:
        return True
    return False


def test_bgr_in_any_form_is_refused_unless_the_order_is_stated(model, photograph):
    bgr = cv2.imread(photograph)
    forms = [bgr, bgr / 255, bgr.astype(np.uint16) * 257, cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA), Image.fromarray(bgr)]
    for answer in (*model.predict(forms), *model.stream(np.stack([bgr] * 2)), *lesionlab.predict(bgr, model)):
        assert (answer.status, answer.diagnosis, answer.refer) == ("unreadable", None, None)
        assert 'channels="bgr"' in answer.message
    [right] = model.predict(photograph)
    converted = lesionlab.predict([*forms, photograph, Image.open(photograph)], model, channels="bgr")
    assert [answer.probabilities for answer in converted] == [right.probabilities] * 7
    assert model.predict(bgr, channels="rgb")[0].status != "unreadable"
    with pytest.raises(UsageError, match="channels"):
        model.predict(bgr, channels="grb")


def test_files_and_uploads_are_never_refused_for_their_colours(model, photograph, tmp_path):
    Image.fromarray(cv2.imread(photograph)).save(blue := tmp_path / "blue.jpg")
    upload = Upload("blue.jpg", blue.read_bytes())
    answers = model.predict([blue, upload, Image.open(blue), Image.open(blue).convert("RGB")])
    assert "unreadable" not in [answer.status for answer in answers]
    assert illustrated(model, upload, None)["prediction"]["status"] != "unreadable"


@given(st.integers(0, 2**32 - 1), st.integers(1, 80), st.integers(1, 80))
def test_at_most_one_order_is_refused_and_grey_never(seed, height, width):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    assert not (refused(pixels) and refused(pixels[..., ::-1]))
    assert not refused(pixels[..., [0, 0, 0]])


def test_generated_lesions_pass_as_rgb(new_lesions):
    assert not any(refused(np.asarray(decode(file.read()))) for file in find_images(new_lesions))


@pytest.mark.parametrize("name", ["isic2018_validation", "milk10k"])
def test_real_images_are_refused_as_bgr_and_taken_as_rgb(real_data, name):
    files = find_images(real_data / name)
    arrays = (np.asarray(decode(files[at].read())) for at in np.random.default_rng(0).permutation(len(files))[:500])
    as_bgr, as_rgb = np.mean([(refused(array[..., ::-1]), refused(array)) for array in arrays], axis=0)
    assert as_bgr >= 0.95
    assert as_rgb <= 0.02
