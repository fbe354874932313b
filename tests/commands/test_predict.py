import shutil

import pandas as pd
import pytest
from PIL import Image

import lesionlab
from lesionlab import UsageError
from lesionlab.files import read_csv


@pytest.fixture
def folder(new_lesions, tmp_path):
    """Two lesions, a blank frame and a broken file."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, source in zip(("=1+1.jpg", "b.JPG"), sorted((new_lesions / "images").iterdir()), strict=False):
        shutil.copy(source, folder / name)
    Image.new("RGB", (50, 50)).save(folder / "blank.png")
    (folder / "broken.jpg").write_text("no image")
    return folder


def test_the_table_has_a_row_for_each_image(folder, tiny_model, tmp_path):
    answers = lesionlab.predict(folder, tiny_model, out=tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["status"].tolist() == [answer.status for answer in answers] == ["ok", "ok", "unfamiliar", "unreadable"]
    assert table["p_mel"][:2].tolist() == [answer.probabilities["mel"] for answer in answers[:2]]
    assert table["refer"][2:].isna().all()
    assert "equally likely" in str(answers)


def test_the_isic_file_has_bare_ids_and_floats_for_every_image(folder, tiny_model, tmp_path):
    (folder / "=1+1.jpg").rename(folder / "ISIC_1.jpg")
    answers = lesionlab.predict(folder, tiny_model, out=tmp_path / "out.csv", format="isic")
    table = pd.read_csv(tmp_path / "out.csv", index_col="image")
    assert (tmp_path / "out.csv").read_text().splitlines()[0] == "image,MEL,NV,BCC,AKIEC,BKL,DF,VASC"
    assert table.index.tolist() == ["ISIC_1", "b", "blank", "broken"]
    assert table.sum(axis=1, skipna=False).tolist() == pytest.approx([1] * 4, abs=1e-4)
    assert table["BCC"]["ISIC_1"] == answers[0].probabilities["bcc"]
    assert (answers[2].diagnosis, answers[2].refer) == (None, None)
    assert lesionlab.predict(folder, tiny_model, format="isic") == answers


@pytest.mark.parametrize(("name", "start"), [("naevus.jpg", b"image,"), ("nævus 痣.jpg", b"\xef\xbb\xbfimage,")])
def test_a_table_tells_excel_that_it_is_utf_8_only_where_it_must(stored_run, tmp_path, name, start):
    Image.new("RGB", (50, 50)).save(tmp_path / name)
    for _ in ("written", "replaced"):
        lesionlab.predict(tmp_path / name, stored_run, out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(start)
    assert [row["image"] for row in read_csv(tmp_path / "out.csv")] == [str(tmp_path / name)]
    assert pd.read_csv(tmp_path / "out.csv")["image"].tolist() == [str(tmp_path / name)]


def test_only_an_earlier_table_of_predictions_is_replaced(folder, tiny_run, new_lesions, tmp_path):
    for count, images in ((4, folder), (1, folder / "b.JPG")):
        lesionlab.predict(images, tiny_run.folder, out=tmp_path / "out.csv")
        assert len(pd.read_csv(tmp_path / "out.csv")) == count
    for precious in (new_lesions / "labels.csv", tiny_run.folder / "predictions.csv", folder / "b.JPG"):
        with pytest.raises(UsageError, match="--out"):
            lesionlab.predict(folder, tiny_run.folder, out=precious)


def test_heat_maps_are_written_for_answered_images_and_never_over_each_other(folder, tiny_model, tmp_path):
    (folder / "other").mkdir()
    shutil.copy(folder / "b.JPG", folder / "other")
    shutil.copy(folder / "b.JPG", folder / f"{'x' * 245}.jpg")
    lesionlab.predict(folder, tiny_model, heatmaps=tmp_path / "maps")
    maps = tmp_path / "maps"
    assert len(list(maps.iterdir())) == 4
    assert [len(list(maps.glob(name))) for name in ("*photos_b.JPG-*", "*photos_other_b.JPG-*")] == [1, 1]
    assert Image.open(maps / "=1+1.heatmap.png").size == Image.open(folder / "b.JPG").size
    with pytest.raises(UsageError, match="never written to"):
        lesionlab.predict(folder, tiny_model, heatmaps=folder)


def test_an_image_without_an_extension_is_found_and_what_is_passed_over_is_named(folder, tiny_model, capsys):
    for name in ("IM0001", "1.2.840.7", "face_mask.jpg"):
        shutil.copy(folder / "b.JPG", folder / name)
    (folder / "README").write_text("notes")
    assert len(lesionlab.predict(folder, tiny_model)) == 6
    remarks = capsys.readouterr().err
    assert "(2): README, face_mask.jpg" in remarks
    assert "This model refers every image: it had too few" in remarks
