import shutil

import lesionlab
from lesionlab.images.cache import cached_pixels
from lesionlab.images.preparation import Preparation
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions

RELEASED = [
    f"pixels/{'0a' * 16}.u8",
    "pixels/.0123456789ab.partial.u8",
    "search/landmarks-1.sqlite",
    "search/pairs-2.sqlite",
]
KEPT = [
    *("pixels/holiday.u8", "pixels/a.lock", f"pixels/old/{'0a' * 16}.u8", "search/index-1.sqlite", "search/notes.txt"),
    *("downloads/ham10000/part.zip", "mine/survey-1.sqlite"),
]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_clearing_removes_what_any_release_made_from_images_and_no_other_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path))
    for name in RELEASED + KEPT:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(bytes(100))
    assert lesionlab.cache().sizes == {"pixels": 200, "search": 200, "downloads": 100}
    assert lesionlab.cache(clear=True).freed == 400
    assert files_in(tmp_path) == sorted(KEPT)


def test_clearing_knows_every_file_that_is_cached_today(new_lesions, tmp_path, monkeypatch):
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path / "cache"))
    for number, image in enumerate(sorted((new_lesions / "images").iterdir())[:12]):
        (folder := tmp_path / "data" / ("mel", "nv")[number % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, folder)
    rows = load_dataset(str(tmp_path / "data"), ReadOptions()).rows
    cached_pixels(rows["file"].tolist(), rows["digest"].tolist(), Preparation(16))
    assert len(files_in(tmp_path / "cache")) >= 4
    lesionlab.cache(clear=True)
    assert list((tmp_path / "cache").iterdir()) == []
