import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError, UsageError
from lesionlab.datasets.dataset import Dataset
from lesionlab.splits.folds import split_folds, split_sources
from lesionlab.splits.split import split_dataset


def dataset(groups_per_class, seed=0, most=4):
    generator = np.random.default_rng(seed)
    rows = [
        {"image": f"{label}-{group}-{view}", "label": label, "group": f"{label}-{group}", "side": ""}
        for label, groups in groups_per_class.items()
        for group in range(groups)
        for view in range(generator.integers(1, most + 1))
    ]
    table = pd.DataFrame(rows).assign(dataset=0, source="", written=lambda rows: rows["label"])
    return Dataset(table.assign(digest=[hashlib.md5(name.encode()).hexdigest() for name in table["image"]]), {})


def sides(split):
    return dict(zip(split.table["image"], split.table["side"], strict=True))


@given(st.lists(st.integers(3, 40), min_size=2, max_size=5), st.integers(0, 99))
def test_no_lesion_is_on_two_sides_and_every_class_is_on_each(sizes, seed):
    rows = split_dataset(dataset(dict(zip("abcde", sizes, strict=False)), seed), seed).table
    assert rows.groupby("group")["side"].nunique().max() == 1
    assert rows.groupby("label")["side"].nunique().min() == 3


@given(st.integers(0, 99))
def test_the_split_does_not_depend_on_row_order(seed):
    data = dataset({"a": 30, "b": 9})
    shuffled = data.take(np.random.default_rng(seed).permutation(len(data.rows)))
    pd.testing.assert_frame_equal(split_dataset(shuffled, 0).table, split_dataset(data, 0).table)


def test_another_seed_gives_another_split():
    data = dataset({"a": 30, "b": 9})
    assert sides(split_dataset(data, 0)) != sides(split_dataset(data, 1))


def test_each_class_is_split_70_15_15():
    rows = split_dataset(dataset({"a": 2000, "b": 300, "c": 80}), 0).table
    shares = pd.crosstab(rows["label"], rows["side"], normalize="index")[["train", "validation", "test"]]
    np.testing.assert_allclose(shares, [[0.7, 0.15, 0.15]] * 3, atol=0.02)


def test_patients_with_several_diagnoses_stay_whole():
    data = dataset({"a": 200, "b": 60, "c": 20})
    data.rows["group"] = np.random.default_rng(0).integers(0, 70, len(data.rows)).astype(str)
    rows = split_dataset(data, 0).table
    assert rows.groupby("group")["side"].nunique().max() == 1
    assert (rows["side"] == "train").mean() == pytest.approx(0.7, abs=0.07)


def test_a_class_with_too_few_lesions_is_named():
    with pytest.raises(LesionlabError, match=r'"rare".*2 lesions.*--relabel "rare=drop"'):
        split_dataset(dataset({"a": 30, "rare": 2}), 0)


def test_one_class_is_not_enough():
    with pytest.raises(LesionlabError, match="two classes"):
        split_dataset(dataset({"a": 30}), 0)


def test_a_huge_group_trains_and_is_named(capsys):
    data = dataset({"a": 100, "b": 100})
    data.rows.loc[:120, "group"] = "huge"
    for seed in range(5):
        assert set(split_dataset(data, seed).table.query("group == 'huge'")["side"]) == {"train"}
    assert "A group of 121 images is too large to hold out, so it trains: a-0-0" in capsys.readouterr().err


def test_a_brought_test_side_is_kept_and_the_rest_is_split_85_15(capsys):
    data = dataset({"a": 300, "b": 100})
    data.rows.loc[data.rows["image"].str.endswith("0-0"), "side"] = "test"
    rows = split_dataset(data, 0).table
    assert set(rows.query("side == 'test'")["image"]) == set(data.rows.query("side == 'test'")["image"])
    leaking = rows["group"].str.endswith("0") & (rows["side"] != "test")
    assert leaking.any()
    assert (rows["side"] == "left out").equals(leaking)
    assert f"Left out {leaking.sum()} images" in capsys.readouterr().err
    counts = rows["side"].value_counts()
    assert counts["validation"] / (counts["train"] + counts["validation"]) == pytest.approx(0.15, abs=0.01)


def test_groups_for_training_only_are_never_held_out():
    data, seen = dataset({"a": 30, "b": 30}), {f"a-{group}" for group in range(15)}
    for split in (split_dataset(data, 0, train_only=seen), *split_folds(data, 3, 0, train_only=seen)):
        assert set(split.table["side"][split.table["group"].isin(seen)]) == {"train"}


@given(st.integers(2, 6), st.integers(0, 99))
def test_each_image_is_tested_in_exactly_one_fold(folds, seed):
    data = dataset({"a": 40, "b": 8}, seed)
    splits = split_folds(data, folds, seed)
    tested = [image for split in splits for image, side in sides(split).items() if side == "test"]
    assert sorted(tested) == sorted(data.rows["image"])
    assert all(split.table.groupby("group")["side"].nunique().max() == 1 for split in splits)


def test_folds_do_not_go_with_a_brought_split():
    data = dataset({"a": 30, "b": 30})
    data.rows.loc[0, "side"] = "test"
    with pytest.raises(UsageError, match="brings a split"):
        split_folds(data, 3, 0)


def test_test_data_that_covers_every_lesion_leaves_nothing_to_train_on():
    data = dataset({"a": 9, "b": 9})
    data.rows.loc[data.rows["image"].str.endswith("-0"), "side"] = "test"
    with pytest.raises(LesionlabError, match="No image is left to train on"):
        split_dataset(data, 0)


@given(st.integers(2, 10), st.integers(0, 99))
def test_folds_get_a_rare_classs_lesions_evenly(folds, seed):
    splits = split_folds(dataset({"a": 60, "b": 25, "rare": 12}, seed, most=7), folds, seed)
    lesions = pd.DataFrame(split.rows("test").groupby("label")["group"].nunique() for split in splits)
    assert (lesions.max() - lesions.min()).max() <= 1
    assert lesions.notna().all(axis=None)


def two_sources():
    data = dataset({"a": 400, "b": 200})
    numbers = data.rows["group"].str[2:].astype(int)
    data.rows["source"] = np.where(numbers < np.where(data.rows["label"] == "a", 60, 140), "small", "large")
    return data


@given(st.integers(0, 99))
def test_each_source_gives_its_share_of_each_class(seed):
    rows = split_dataset(two_sources(), seed, {"test": 0.2, "validation": 0.1}).table
    shares = pd.crosstab([rows["source"], rows["label"]], rows["side"], normalize="index")
    np.testing.assert_allclose(shares[["train", "validation", "test"]], [[0.7, 0.1, 0.2]] * 4, atol=0.04)


def test_a_dataset_that_brings_no_split_is_split_beside_one_that_does():
    data = two_sources()
    small = data.rows["source"] == "small"
    data.rows["dataset"] = small.astype(int)
    data.rows.loc[small & data.rows["group"].str.endswith("1"), "side"] = "test"
    tested = split_dataset(data, 0).rows("test")
    assert set(tested.query("source == 'small'")["image"]) == set(data.rows.query("side == 'test'")["image"])
    assert (tested["source"] == "large").sum() / (~small).sum() == pytest.approx(0.15, abs=0.01)


def test_a_source_that_is_held_out_takes_its_lesions_other_images_out_of_training():
    data = two_sources()
    data.rows.loc[data.rows["image"] == "a-399-0", "group"] = "a-0"
    for split, away in zip(split_sources(data, 0), ["large", "small"], strict=True):
        assert set(split.rows("test")["image"]) == set(data.rows["image"][data.rows["source"] == away])
        assert set(split.rows("left out")["group"]) == {"a-0"}
        assert away not in {*split.seen["source"], *split.rows("home test")["source"]}


def test_one_source_cannot_be_held_out():
    with pytest.raises(UsageError, match="this data has 1"):
        split_sources(dataset({"a": 30, "b": 30}), 0)


@pytest.mark.parametrize("prefix", ["", "HAM10000, "])
def test_the_parts_of_ham10000_are_one_source_for_training_alone(prefix):
    data = two_sources()
    assert len(set(split_dataset(data, 0).training_sources)) == 2
    data.rows["source"] = prefix + data.rows["source"].map({"small": "rosendahl", "large": "vidir_molemax"})
    split = split_dataset(data, 0)
    assert (len(set(split.training_sources)), len(set(split.sources))) == (1, 2)
