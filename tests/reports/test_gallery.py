import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from results import Page, card_of, result_of
from simulated import outcomes_of

from lesionlab.datasets.dataset import Dataset
from lesionlab.images.sources import Source
from lesionlab.reports.gallery import take_photographs, write_gallery

CLASSES = ["mel", "nv"]
MALIGNANCY = {"mel": True, "nv": False, "malignant": True, "benign": False}


@pytest.fixture
def photograph(tmp_path):
    exif = Image.Exif()
    exif[0x010E] = "a patient's name"
    Image.new("RGB", (80, 60), (200, 120, 90)).save(tmp_path / "photograph.jpg", exif=exif, comment="a patient's name")
    return tmp_path / "photograph.jpg"


def page_of(photograph, labels, melanoma, recipe=None, augmented=None):
    """The gallery of images named image0, image1…, which are all one file. They are referred from 0.3."""
    outcomes = outcomes_of(
        labels, np.column_stack([melanoma, 1 - np.array(melanoma)]), classes=CLASSES, malignancy=MALIGNANCY
    )
    result = replace(result_of(card_of(CLASSES, recipe={"size": 32} | (recipe or {})), each=2), outcomes=outcomes)
    dataset = Dataset(outcomes.rows.assign(file=Source("photograph.jpg", photograph)), outcomes.malignancy)
    result = replace(result, dataset=dataset, augmented=augmented)
    write_gallery(photograph.with_name("gallery.html"), result, take_photographs(result))
    return Page(photograph.with_name("gallery.html"))


def errors(page):
    return [row[0] for row in page.rows if re.fullmatch(r"image\d+", row[0])]


def test_missed_malignancies_come_first_and_right_answers_not_at_all(photograph):
    page = page_of(photograph, ["nv", "mel", "mel", "mel", "mel", "nv"], [0.99, 0.4, 0.2, 0.01, 0.9, 0.1])
    assert errors(page) == ["image3", "image2", "image1", "image0"]
    assert "Private." in page.text


def test_truth_that_is_only_benign_or_malignant_has_errors_too(photograph):
    page = page_of(photograph, ["benign", "benign", "malignant", "malignant"], [0.9, 0.1, 0.9, 0.1])
    assert errors(page) == ["image3", "image0"]


def test_every_missed_cancer_is_listed_and_the_first_have_pictures(photograph):
    page = page_of(photograph, ["mel"] * 300, [0.1] * 300)
    assert "Malignant, and not referred: 300 images" in page.text and len(set(errors(page))) == 300
    assert page.html.partition('id="errors"')[2].count("<img") == 48


@pytest.mark.parametrize(
    ("recipe", "used"), [({}, "resized"), ({"bilateral": True}, "filtered"), ({"segment": True}, "segmented")]
)
def test_every_stage_is_shown_and_the_models_own_is_named(photograph, recipe, used):
    page = page_of(photograph, ["mel"], [0.9], recipe)
    assert f"This model takes the {used} image" in page.text
    assert "Filtered: MSE 0.00" in page.text  # the filter leaves one colour as it is
    assert "Segmented" in page.text


def test_photographs_are_in_the_page_without_their_metadata(photograph):
    page = page_of(photograph, ["mel"], [0.9], augmented=np.zeros((2, 3, 32, 32, 3), np.uint8))
    jpegs = [base64.b64decode(address.split(",")[1]) for address in page.addresses if not address.startswith("#")]
    assert len(jpegs) == 1 + 4 + 6
    assert np.allclose(Image.open(io.BytesIO(jpegs[0])).getpixel((9, 9)), (200, 120, 90), atol=4)
    assert not any(b"patient" in jpeg for jpeg in jpegs)


def test_a_file_that_has_gone_does_not_cost_the_run_its_gallery(photograph):
    photograph.unlink()
    page = page_of(photograph, ["mel"], [0.1])
    assert errors(page) == ["image0"] and "Cannot be read" in page.text
