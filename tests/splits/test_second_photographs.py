import numpy as np
import pytest
from patches import augmented, encoded, photograph

from lesionlab.datasets.generated import generate_lesions
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions


@pytest.mark.parametrize(("fill", "copies"), [("nearest", 1), ("reflect", 2), ("constant", 5)])
def test_augmented_copies_under_ids_of_their_own_join_their_original_and_no_other(tmp_path, fill, copies):
    random, rows = np.random.default_rng(0), ["image,label,lesion_id"]
    for lesion in range(5):
        images = [augmented(photograph(lesion), random, 180, 10, fill).resize((176, 176)) for _ in range(copies)]
        for number, image in enumerate([photograph(lesion), *images]):
            (tmp_path / f"{lesion}_{number}.jpg").write_bytes(encoded(image, quality=75))
            rows.append(f"{lesion}_{number}.jpg,{'mel' if lesion % 2 else 'nv'},L{lesion}x{number}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    found = load_dataset(tmp_path, ReadOptions()).rows
    assert found["group"].nunique() == 5
    assert (found["group"].groupby(found["image"].str[0]).nunique() == 1).all()


def test_generated_lesions_are_not_joined_to_each_other(tmp_path):
    rows = load_dataset(generate_lesions(tmp_path, lesions_per_class=3), ReadOptions()).rows
    assert rows["group"].nunique() == rows["lesion"].nunique() == 21
