import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.tables.matching import match_names

FILES = ["a/IMG_1.jpg", "a/0012.png", "a/1.2.840.dcm", "a/x.jpg", "b/x.jpg", "b/cafe\u0301.jpg", "b/ISIC_1.jpg"]


@pytest.mark.parametrize(
    ("written", "files"),
    [
        ("img_1", ["a/IMG_1.jpg"]),
        ("C:\\Users\\Me\\Photos\\IMG_1.JPG", ["a/IMG_1.jpg"]),
        ("IMG_1.heic", ["a/IMG_1.jpg"]),
        ("12", ["a/0012.png"]),
        ("12.0", ["a/0012.png"]),
        ("1.2.840", ["a/1.2.840.dcm"]),
        ("café.jpg", ["b/cafe\u0301.jpg"]),
        ("ISIC_1_downsampled", ["b/ISIC_1.jpg"]),
        (".\\B\\x", ["b/x.jpg"]),
        ("x.jpg", ["a/x.jpg", "b/x.jpg"]),
        ("b/IMG_1.jpg", []),
        ("", []),
    ],
)
def test_a_name_finds_its_file_however_it_is_written(written, files):
    assert [FILES[position] for position in match_names([written], FILES)[written]] == files


@pytest.mark.parametrize("missing", ["p2/01.jpg", "p1/01.png", "p1/1.jpg"])
def test_a_missing_image_does_not_take_another_rows_file(missing):
    assert match_names([missing, "p1/01.jpg"], ["p1/01.jpg"]) == {missing: [], "p1/01.jpg": [0]}


@given(st.lists(st.from_regex(r"([aAb]/){1,3}0?[1xX]\.(jpg|JPG|png)", fullmatch=True), unique=True, min_size=1))
def test_a_whole_path_finds_only_itself(files):
    assert match_names(files, files) == {name: [position] for position, name in enumerate(files)}
