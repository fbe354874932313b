import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from lesionlab.datasets.generated import generate_lesions


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return generate_lesions(tmp_path_factory.mktemp("generated"), lesions_per_class=10)


def test_each_class_has_its_lesions_and_each_lesion_two_or_three_views(folder):
    table = pd.read_csv(folder / "labels.csv")
    lesions = table.groupby("diagnosis")["lesion_id"].nunique().to_dict()
    assert lesions == dict.fromkeys(["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"], 10)
    assert set(table["lesion_id"].value_counts()) == {2, 3}
    assert set(table["image"]) == {path.name for path in (folder / "images").iterdir()}
    assert set(table["image_type"]) == {"generated"}


def test_the_seed_alone_decides_the_files(tmp_path):
    first, again, other = (
        contents(generate_lesions(tmp_path / name, 1, seed)) for name, seed in [("a", 0), ("b", 0), ("c", 1)]
    )
    assert first == again
    assert not set(first.values()) & set(other.values())


def test_the_classes_can_be_learnt_but_not_perfectly(folder):
    table = pd.read_csv(folder / "labels.csv")
    middles = [np.asarray(Image.open(folder / "images" / name))[40:80, 60:100] for name in table["image"]]
    colours = [np.percentile(middle, [10, 50, 90], axis=(0, 1)).ravel() for middle in middles]
    forest = RandomForestClassifier(20, random_state=0)
    scores = cross_val_score(forest, colours, table["diagnosis"], groups=table["lesion_id"], cv=GroupKFold(3))
    assert 0.5 < scores.mean() < 1
