import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError
from lesionlab.datasets.layouts import read_folders
from lesionlab.images import sources, zips
from lesionlab.images.sources import Source, find_files, find_images, unzipped
from lesionlab.images.zips import Held
from lesionlab.parallel import in_parallel


def packed(members, compression=zipfile.ZIP_DEFLATED):
    """A zip's bytes. A dict among the members is a zip of its own."""
    data = BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, packed(content, zipfile.ZIP_STORED) if isinstance(content, dict) else content)
    return data.getvalue()


def saved(folder, members, name="photos.zip"):
    (folder / name).write_bytes(packed(members))
    return folder / name


@pytest.mark.parametrize(
    "members",
    [
        {"nevus/0.jpg": "nv", "melanoma.zip": {"0.jpg": "mel"}},
        {"nevus.ZIP": {"0.jpg": "nv"}, "melanoma.zip": {"0.jpg": "mel"}},
        {"nevus/0.jpg": "nv", "melanoma.zip": {"melanoma/0.jpg": "mel", "__MACOSX/melanoma/._0.jpg": ""}},
        {"nevus/0.jpg": "nv", "later.zip": {"melanoma/0.jpg": "mel"}},
        {"all/nevus/p1/0.jpg": "nv", "all\\melanoma.zip": {"p2/0.jpg": "mel"}},
        {"nevus/first.zip": {"0.jpg": "nv"}, "melanoma.zip": {"first.zip": {"1.jpg": "mel"}}},
        {"routine/0.jpg": "routine", "urgent.zip": {"0.jpg": "urgent"}, "masks.zip": {"1.png": "mask"}},
    ],
)
def test_an_image_in_an_inner_zip_has_the_class_that_folders_would_give(tmp_path, members):
    images = find_images(saved(tmp_path, members))
    assert len({image.name for image in images}) == 2
    assert read_folders(images, as_classes=True)["label"].tolist() == [image.read().decode() for image in images]


def test_each_zip_on_the_way_says_its_part(tmp_path):
    saved(tmp_path, {"melanoma.zip": {"0.jpg": ""}, "nevus/1.jpg": ""}, "test.zip")
    assert read_folders(find_images(tmp_path), as_classes=True)[["label", "side"]].to_numpy().tolist() == [
        ["mel", "test"],
        ["nv", "test"],
    ]


def trees(depth):
    files = st.dictionaries(st.sampled_from(["0.jpg", "1.jpg", "a/0.jpg"]), st.uuids().map(lambda id: id.bytes))
    inner = st.dictionaries(st.sampled_from(["a.zip", "a/b.zip"]), trees(depth - 1)) if depth else st.just({})
    return st.builds(dict.__or__, files, inner)


def contents(tree):
    return [data for item in tree.values() for data in (contents(item) if isinstance(item, dict) else [item])]


@given(trees(3))
def test_every_file_at_any_depth_is_found_once_under_a_name_of_its_own(tmp_path_factory, tree):
    found = find_files(saved(tmp_path_factory.mktemp("zip"), tree))
    assert sorted(source.read() for source in found) == sorted(contents(tree))
    assert len({source.name for source in found}) == len(found)


def held(members):
    return unzipped([Source("photos.zip", Path("photos.zip"), held=Held(packed(members)))])


@given(trees(3))
def test_a_zip_in_memory_gives_what_it_gives_on_disk(tmp_path_factory, tree):
    on_disk = find_files(saved(tmp_path_factory.mktemp("zip"), tree))
    assert [(each.name, each.read()) for each in held(tree)] == [(each.name, each.read()) for each in on_disk]


@pytest.mark.parametrize(
    ("members", "limit"),
    [
        ({"0.jpg": bytes(600_000), "1.txt": bytes(600_000)}, "1 MB"),
        ({"a.zip": packed({"0.jpg": bytes(600_000)}), "b.zip": packed({"1.jpg": bytes(600_000)})}, "1 MB"),
        (dict.fromkeys("abcdef", ""), "5 files"),
        ({"a.zip": dict.fromkeys("abc", ""), "b.zip": dict.fromkeys("def", "")}, "5 files"),
    ],
)
def test_a_zip_in_memory_has_one_limit_for_all_its_levels(monkeypatch, members, limit):
    monkeypatch.setattr(zips, "MAX_BYTES", 10**6)
    monkeypatch.setattr(zips, "MAX_HELD_FILES", 5)
    with pytest.raises(LesionlabError, match=f"limit of {limit}"):
        held(members)


def test_threads_read_a_large_inner_zip_which_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path / "cache"))
    members = {f"{number:03}.jpg": bytes([number]) * 9000 for number in range(200)}
    found = find_files(saved(tmp_path, {"inner.zip": members}))
    assert list(in_parallel(lambda source: source.read(), found)) == list(members.values())
    assert list((tmp_path / "cache").iterdir()) == []


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.zip": {"b.zip": {"c.zip": {"d.zip": {"0.jpg": ""}}}}}, r"c\.zip/d\.zip is past the limit of 4 zips"),
        ({"a.zip": {"0.jpg": bytes(10**6)}}, "20 times its size"),
        ({"a.zip": packed({"0.jpg": "x"})[:40]}, r"photos\.zip/a\.zip is damaged"),
    ],
)
def test_a_zip_that_is_too_deep_too_large_or_damaged_is_named(tmp_path, monkeypatch, members, message):
    monkeypatch.setattr(sources, "_ALWAYS_ALLOWED", 10**5)
    with pytest.raises(LesionlabError, match=message):
        find_files(saved(tmp_path, members))
