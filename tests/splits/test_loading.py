import hashlib
import os
import shutil

import pandas as pd
import pytest
from patches import encoded, photograph
from PIL import Image, ImageOps

from lesionlab.datasets import survey
from lesionlab.errors import LesionlabError
from lesionlab.splits import second_photographs
from lesionlab.splits.loading import inspect_dataset, load_dataset
from lesionlab.tables.options import ReadOptions


def write(folder, files, table=None):
    """Each file is bytes, an image, or the seed of a lesion."""
    for name, content in files.items():
        content = photograph(content) if isinstance(content, int) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else encoded(content))
    if table:
        (folder / "labels.csv").write_text(table.replace(" ", "\n"))
    return folder


def together(dataset):
    return sorted(sorted(names) for _, names in dataset.rows.groupby("group")["image"] if len(names) > 1)


@pytest.fixture
def spoilt(tmp_path):
    files = {"a.jpg": 0, "b.jpg": 1, "cut.jpg": encoded(photograph(2))[:2000], "text.jpg": b"hello"}
    table = "image,label a,mel b,nv cut,nv text,nv gone,nv twin1,mel twin2,nv"
    return write(tmp_path, files | {"twin1.jpg": 3, "twin2.jpg": 3}, table)


def test_every_bad_file_and_row_is_listed_in_one_error(spoilt):
    with pytest.raises(LesionlabError, match="4 problems") as error:
        load_dataset(spoilt, ReadOptions())
    for words in ("cut.jpg: ", "truncated", "text.jpg: ", '"gone"', "twin1.jpg (mel), twin2.jpg (nv)", "--skip-bad"):
        assert words in str(error.value)


def test_skip_bad_drops_the_rows_and_keeps_the_record(spoilt):
    dataset = load_dataset(spoilt, ReadOptions(skip_bad=True))
    assert dataset.rows["image"].tolist() == ["a.jpg", "b.jpg"]
    assert dataset.same_lesion == ()
    kinds = sorted(problem.kind for problem in dataset.problems)
    assert kinds == ["contradictory", "missing", "unreadable", "unreadable"]


def test_an_audit_never_stops_and_keeps_contradictory_files_to_show(spoilt):
    dataset = inspect_dataset(spoilt, ReadOptions())
    assert dataset.same_lesion == (("twin1.jpg", "twin2.jpg", "copy"),)
    assert sum(problem.bad for problem in dataset.problems) == 4


def test_data_without_a_readable_image_can_be_audited_but_not_loaded(tmp_path):
    write(tmp_path, {"mel/a.jpg": b"", "nv/b.jpg": b"?"})
    assert [problem.where for problem in inspect_dataset(tmp_path, ReadOptions()).problems] == ["mel/a.jpg", "nv/b.jpg"]
    with pytest.raises(LesionlabError, match="no usable image"):
        load_dataset(tmp_path, ReadOptions(skip_bad=True))


def test_rows_carry_the_digest_and_the_full_size(tmp_path):
    large = encoded(photograph(0).resize((1600, 1200)))
    row = load_dataset(write(tmp_path, {"mel/a.jpg": large, "nv/b.jpg": 1}), ReadOptions()).rows.iloc[0]
    assert (row["digest"], row["width"], row["height"]) == (hashlib.sha256(large).hexdigest(), 1600, 1200)


def test_a_changed_file_is_seen_even_with_its_old_size_and_date(tmp_path):
    write(tmp_path, {"mel/a.bmp": encoded(photograph(0), "BMP"), "mel/b.bmp": encoded(photograph(1), "BMP")})
    write(tmp_path, {"mel/c.jpg": 0, "nv/d.jpg": 2})
    assert together(load_dataset(tmp_path, ReadOptions())) == [["mel/a.bmp", "mel/c.jpg"]]
    before = (tmp_path / "mel/a.bmp").stat()
    write(tmp_path, {"mel/a.bmp": encoded(photograph(3), "BMP")})
    os.utime(tmp_path / "mel/a.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert together(load_dataset(tmp_path, ReadOptions())) == []


def test_renamed_images_get_the_same_groups_without_being_decoded_again(tmp_path, monkeypatch):
    images = [photograph(0), photograph(0, angle=50), photograph(1)]
    first = write(tmp_path / "first", dict(zip(["mel/a.jpg", "mel/b.jpg", "nv/c.jpg"], images, strict=True)))
    second = write(tmp_path / "second", dict(zip(["nv/z.jpg", "nv/y.jpg", "mel/x.jpg"], images, strict=True)))
    groups = load_dataset(first, ReadOptions()).rows["group"].tolist()
    monkeypatch.delattr(survey, "decode")
    monkeypatch.delattr(second_photographs, "find_second_photographs")
    assert load_dataset(second, ReadOptions()).rows["group"].tolist() == groups[::-1]
    assert groups[0] == groups[1] != groups[2]


def test_without_ids_copies_and_second_photographs_share_a_group(tmp_path):
    files = {f"nv/{seed}.jpg": seed for seed in range(12)} | {
        "nv/0 copy.jpg": photograph(0).resize((128, 128)).transpose(Image.Transpose.ROTATE_90),
        "nv/0 again.jpg": photograph(0, angle=130, zoom=1.2, light=0.8),
        "mel/1 mirrored.jpg": ImageOps.mirror(photograph(1, angle=25)),
        "mel/blank.jpg": Image.new("RGB", (200, 150), "pink"),
    }
    dataset = load_dataset(write(tmp_path, files), ReadOptions())
    assert dataset.same_lesion == (
        ("mel/1 mirrored.jpg", "nv/1.jpg", "photograph"),
        ("nv/0 again.jpg", "nv/0 copy.jpg", "photograph"),
        ("nv/0 again.jpg", "nv/0.jpg", "photograph"),
        ("nv/0 copy.jpg", "nv/0.jpg", "copy"),
    )
    assert together(dataset) == [["mel/1 mirrored.jpg", "nv/1.jpg"], ["nv/0 again.jpg", "nv/0 copy.jpg", "nv/0.jpg"]]
    assert [(problem.kind, problem.bad) for problem in dataset.problems] == [("different labels", False)]


def test_blank_images_alone_can_be_searched(tmp_path):
    files = {"mel/a.jpg": Image.new("RGB", (8, 8), "red"), "nv/b.jpg": Image.new("RGB", (8, 8), "blue")}
    assert together(load_dataset(write(tmp_path, files), ReadOptions())) == []


@pytest.mark.parametrize(
    "options", [{}, {"second_photographs": None}, {"second_photographs": True}, {"second_photographs": False}]
)
def test_second_photographs_are_searched_whatever_the_ids_say_unless_that_is_turned_off(tmp_path, options):
    expected = [] if False in options.values() else [["a.jpg", "b.jpg"], ["c.jpg", "d.jpg"]]
    files = {"a.jpg": 0, "b.jpg": photograph(0, angle=60), "c.jpg": 1, "d.jpg": photograph(1, angle=60)}
    write(tmp_path, files, "image,label,lesion_id a,mel,L1 b,mel,L2 c,nv,L3 d,nv,")
    assert together(load_dataset(tmp_path, ReadOptions(**options))) == expected


def test_groups_reach_across_to_the_test_data_and_names_stay_unique(tmp_path):
    files = {"a.jpg": 0, "b.jpg": 1, "c.jpg": 2}
    data = write(tmp_path / "data", files, "image,label,patient_id a,mel,P1 b,nv,P2 c,nv,P3")
    files = {"a.jpg": 3, "b.jpg": ImageOps.flip(photograph(2)), "c.jpg": 4}
    test = write(tmp_path / "other", files, "image,label,patient_id a,mel,p1 b,nv,P8 c,nv,P9")
    dataset = load_dataset(data, ReadOptions(), test)
    assert dataset.rows["side"].tolist() == ["", "", "", "test", "test", "test"]
    assert together(dataset) == [["a.jpg", "test:a.jpg"], ["c.jpg", "test:b.jpg"]]
    assert [problem.kind for problem in dataset.problems] == ["shared ids"]


def test_the_test_data_replaces_a_test_side_which_is_not_trained_on(tmp_path):
    data = write(tmp_path / "data", {"train/mel/a.jpg": 0, "train/nv/b.jpg": 1, "test/nv/c.jpg": 2})
    rows = load_dataset(data, ReadOptions(), write(tmp_path / "other", {"mel/d.jpg": 3, "nv/e.jpg": 4})).rows
    assert rows["image"].tolist() == ["train/mel/a.jpg", "train/nv/b.jpg", "mel/d.jpg", "nv/e.jpg"]


def test_the_test_data_need_not_have_the_columns_and_classes_that_the_options_name(tmp_path):
    table = "image,verdict a,mel b,nv c,df d,odd"
    data = write(tmp_path / "data", {"a.jpg": 0, "b.jpg": 1, "c.jpg": 2, "d.jpg": 3}, table)
    test = write(tmp_path / "other", {"mel/e.jpg": 4, "nv/f.jpg": 5})
    reading = ReadOptions(label_column="verdict", relabel={"df": None, "nv": "plain"}, malignant=["odd"])
    dataset = load_dataset(data, reading, test)
    assert dataset.rows["label"].tolist()[3:] == ["mel", "plain"]
    assert dataset.malignancy == {"mel": True, "odd": True, "plain": False}


def test_a_bad_test_image_stops_the_run_too(tmp_path):
    data = write(tmp_path / "data", {"mel/a.jpg": 0, "nv/b.jpg": 1})
    with pytest.raises(LesionlabError, match=r"nv/d\.jpg: The file is empty"):
        load_dataset(data, ReadOptions(), write(tmp_path / "other", {"mel/c.jpg": 2, "nv/d.jpg": b""}))


def test_a_clinic_column_that_holds_file_names_is_no_second_photograph(tmp_path):
    write(tmp_path, {"a.jpg": 0, "b.jpg": 1}, "Photo,Diagnosis,Clinic a.jpg,mel,scans/1.jpg b.jpg,nv,scans/2.jpg")
    assert load_dataset(tmp_path, ReadOptions()).rows["image"].tolist() == ["a.jpg", "b.jpg"]


def test_every_image_file_is_a_row_or_is_counted_under_a_reason(lesions, tmp_path):
    table = pd.read_csv(lesions / "labels.csv").drop_duplicates("lesion_id").groupby("diagnosis").head(2)
    for name in table["image"]:
        shutil.copy(lesions / "images" / name, tmp_path)
    names = table["image"][table["diagnosis"] != "df"].tolist()
    (tmp_path / names[0]).write_bytes(b"no image")
    (tmp_path / "again").mkdir()
    shutil.copy(tmp_path / names[3], tmp_path / "again")
    table["diagnosis"] = table["diagnosis"].mask(table["image"] == names[1], "")
    table = table[table["image"] != names[2]]
    table.assign(image=table["image"].str.removesuffix(".jpg")).to_csv(tmp_path / "labels.csv", index=False)
    dataset = load_dataset(tmp_path, ReadOptions(relabel={"df": None}, skip_bad=True, second_photographs=False))
    once = ("Unreadable", "Without one clear label", "In no row of a table", "The same file twice")
    assert dataset.left_out == {"Dropped by --relabel": 2, **dict.fromkeys(once, 1)}
    assert len(dataset.rows) + dataset.left_out.total() == len(list(tmp_path.rglob("*.jpg")))
