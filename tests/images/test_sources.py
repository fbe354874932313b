import os
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.sources import Source, find_files, find_images, is_image
from lesionlab.parallel import in_parallel


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, encoding="utf-8")


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def names(sources):
    return [source.name for source in sources]


def test_a_folder_is_listed_in_order_without_clutter(tmp_path):
    write(tmp_path, "b/2.jpg", "a [1] é 痣*.PNG", "labels.csv", "Thumbs.db", ".git/x.jpg", "b/._2.jpg", "~$sheet.xlsx")
    assert names(find_files(tmp_path)) == ["a [1] é 痣*.PNG", "b/2.jpg", "labels.csv"]
    assert [source.read().decode() for source in find_images(tmp_path)] == ["a [1] é 痣*.PNG", "b/2.jpg"]


def test_a_file_named_directly_is_taken_whatever_it_is_called(tmp_path):
    write(tmp_path, "IM0001")
    assert find_images(tmp_path / "IM0001") == [Source("IM0001", tmp_path / "IM0001")]


def test_a_zip_is_listed_like_the_folder_it_unpacks_to(tmp_path):
    members = {"./mel/1.jpg": "1", "nv\\2.jpg": "2", "nv/": "", "__MACOSX/mel/1.jpg": "", "../../3.jpg": "3"}
    found = find_files(write_zip(tmp_path / "all.ZIP", members))
    assert [(source.name, source.read()) for source in found] == [
        ("3.jpg", b"3"),
        ("mel/1.jpg", b"1"),
        ("nv/2.jpg", b"2"),
    ]


def test_a_zip_is_part_of_a_name_only_where_names_would_collide(tmp_path):
    write_zip(tmp_path / "set/one.zip", {"1.jpg": "a", "2.jpg": "b"})
    write_zip(tmp_path / "set/two.zip", {"1.jpg": "c"})
    write_zip(tmp_path / "set/three.zip", {"3.jpg": "d"})
    assert names(find_files(tmp_path)) == ["set/3.jpg", "set/one.zip/1.jpg", "set/one.zip/2.jpg", "set/two.zip/1.jpg"]


def test_names_in_a_zip_from_macos_keep_their_accents(tmp_path):
    path = write_zip(tmp_path / "mac.zip", {"nXXvus.jpg": "x"})
    path.write_bytes(path.read_bytes().replace(b"nXXvus", "nævus".encode()))
    assert [(source.name, source.read()) for source in find_files(path)] == [("nævus.jpg", b"x")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_can_still_be_printed(tmp_path):
    (tmp_path / os.fsdecode(b"n\xe6vus.jpg")).write_bytes(b"x")
    assert [(source.name, source.read()) for source in find_files(tmp_path)] == [("n\\xe6vus.jpg", b"x")]


def test_links_are_followed_without_looping(tmp_path):
    write(tmp_path, "data/a/1.jpg", "elsewhere/2.jpg")
    (tmp_path / "data/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data/a/up").symlink_to(tmp_path)
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "data")
    (tmp_path / "data/self.jpg").symlink_to(tmp_path / "data/self.jpg")
    assert names(find_files(tmp_path / "data")) == ["a/1.jpg", "linked/2.jpg", "self.jpg"]


@pytest.mark.parametrize(
    "name",
    ["ISIC_1_segmentation.png", "1_MASK.PNG", "1_superpixels.png", "masks/1.png", "a/Train_Masks/1.jpg", "1.txt"],
)
def test_masks_and_other_files_are_not_images(name):
    assert not is_image(Source(name, Path(name)))


@pytest.mark.parametrize("name", ["damask.png", "Maskell/1.JPG", "mask_line_3.heic", "segmentation study/1.dcm"])
def test_innocent_names_are_images(name):
    assert is_image(Source(name, Path("/masks") / name))


def test_a_zip_of_masks_holds_no_images(tmp_path):
    write_zip(tmp_path / "masks.zip", {"1.png": ""})
    assert find_images(tmp_path) == []


def test_threads_each_read_their_own_member(tmp_path):
    members = {f"{number:03}.jpg": os.urandom(9000) for number in range(300)}
    assert list(in_parallel(Source.read, find_files(write_zip(tmp_path / "a.zip", members)))) == list(members.values())


def test_a_replaced_zip_is_read_afresh(tmp_path):
    (source,) = find_files(write_zip(tmp_path / "a.zip", {"1.jpg": "old"}))
    assert source.read() == b"old"
    write_zip(tmp_path / "b.zip", {"1.jpg": "new"}).replace(tmp_path / "a.zip")
    assert source.read() == b"new"


def test_a_missing_path_or_a_damaged_zip_is_named(tmp_path):
    with pytest.raises(LesionlabError, match="nowhere does not exist"):
        find_files(tmp_path / "nowhere")
    path = write_zip(tmp_path / "half.zip", {"1.jpg": "x"})
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(LesionlabError, match=r"half\.zip is damaged"):
        find_files(tmp_path)


def test_missing_files_are_unreadable(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"1.jpg": "x"})
    for source in (Source("2.jpg", tmp_path / "2.jpg"), Source("2.jpg", archive, "2.jpg")):
        with pytest.raises(UnreadableImageError, match="missing"):
            source.read()


@pytest.mark.parametrize(
    ("offset", "patch", "cause"),
    [(8, b"\x01", "encrypted"), (16, b"oops", "CRC"), (24, (200_000_001).to_bytes(4, "little"), "200 MB")],
)
def test_a_member_that_cannot_be_unpacked_gives_its_cause(tmp_path, offset, patch, cause):
    path = write_zip(tmp_path / "a.zip", {"1.jpg": "x" * 100})
    data = path.read_bytes()
    at = data.index(b"PK\x01\x02") + offset  # a field of the member's entry in the zip's index
    path.write_bytes(data[:at] + patch + data[at + len(patch) :])
    with pytest.raises(UnreadableImageError, match=cause):
        find_files(path)[0].read()


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.tif").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(UnreadableImageError, match="200 MB"):
        find_files(tmp_path)[0].read()


@given(st.sets(st.text(st.characters(codec="utf-8", exclude_characters="/\\\0.~"), min_size=1, max_size=8), max_size=5))
def test_any_names_survive_a_zip(tmp_path_factory, stems):
    members = {f"{stem}.png": stem.encode() for stem in stems}
    found = find_files(write_zip(tmp_path_factory.mktemp("zip") / "a.zip", members))
    assert {source.name: source.read() for source in found} == members


def test_ham10000_has_its_images_and_none_of_its_masks(real_data):
    assert len(find_images(real_data / "ham10000")) == 10015
