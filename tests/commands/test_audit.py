import json

import pandas as pd
import pytest
from PIL import Image
from results import Page

from lesionlab.commands.audit import audit
from lesionlab.datasets.generated import generate_lesions
from lesionlab.errors import UsageError

ODD_LABEL = "<script>$x^$"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Seven images, and a mislabelled copy, a second view on the test side, a missing file and a damaged one."""
    folder = generate_lesions(tmp_path_factory.mktemp("data"), lesions_per_class=1)
    images = folder / "images"
    Image.open(images / "generated_0000a.jpg").save(images / "copy.png")
    (images / "damaged.jpg").write_bytes((images / "generated_0003a.jpg").read_bytes()[:900])
    rows = [(f"generated_000{number}a.jpg", f"L{number}", "nv", 20, "female", "train") for number in range(7)]
    rows += [
        ("copy.png", "L7", ODD_LABEL, 80, "male", "train"),
        ("generated_0001b.jpg", "L1", "nv", 20, "male", "test"),
        ("missing.jpg", "L8", "mel", 50, "male", "train"),
        ("damaged.jpg", "L9", "mel", 50, "male", "train"),
    ]
    columns = ["image", "lesion_id", "diagnosis", "age", "sex", "split"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def found(data):
    return audit(data)


def test_an_audit_counts_what_can_be_read_and_lists_the_rest(found):
    result = json.loads(json.dumps(found.to_json(), allow_nan=False))
    assert (result["images"], result["groups"], result["classes"]) == (9, 7, {ODD_LABEL: 1, "nv": 8})
    assert result["sizes"] == [{"width": 160, "height": 120, "images": 9}]
    assert result["traits"]["sex"] == {"female": {ODD_LABEL: 0, "nv": 7}, "male": {ODD_LABEL: 1, "nv": 1}}
    bad = [f"{problem['where']} {problem['message']}" for problem in result["problems"] if problem["bad"]]
    assert len(bad) == 2 and "missing.jpg" in bad[0] and "damaged.jpg" in bad[1]


def test_copies_with_different_labels_and_groups_that_cross_the_split_are_found(found):
    assert [sorted(pair) for pair in found.same_lesion] == [
        ["images/copy.png", "images/generated_0000a.jpg"],
        ["images/generated_0001a.jpg", "images/generated_0001b.jpg"],
    ]
    assert found.different_labels == found.same_lesion[:1]
    assert found.crossing == [{"train": ["images/generated_0001a.jpg"], "test": ["images/generated_0001b.jpg"]}]


def test_the_terminal_and_the_notebook_show_the_findings(found):
    for text in (str(found), found._repr_html_()):
        assert "9 images of 2 classes" in text and "damaged.jpg" in text and "2 problems would stop a run" in text
    assert "<script>" not in found._repr_html_()


def test_the_page_shows_a_pair_side_by_side_and_may_replace_an_earlier_one(data, tmp_path):
    audit(data, out=tmp_path / "audit.html", relabel={ODD_LABEL: "bcc"})
    audit(data, out=tmp_path / "audit.html")
    page = Page(tmp_path / "audit.html")
    assert "Private." in page.text and "With different labels: 1 pair" in page.text
    assert sum(address.startswith("data:image/jpeg") for address in page.addresses) == 4
    assert ODD_LABEL in page.figures[0] and "script" not in page.tags


@pytest.mark.parametrize("name", ["labels.csv", "thesis.html"])
def test_a_file_that_is_no_audit_page_is_never_replaced(name, data, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match=name):
        audit(data, out=tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


def test_data_with_no_readable_image_is_still_audited(tmp_path):
    for label in ("mel", "nv"):
        (tmp_path / "data" / label).mkdir(parents=True)
        (tmp_path / "data" / label / f"{label}.jpg").write_text("not a picture")
    found = audit(tmp_path / "data", out=tmp_path / "audit.html")
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["images"] == 0
    assert len(found.problems) == 2
    assert "No image could be read" in str(found) and "nv.jpg" in Page(tmp_path / "audit.html").text
