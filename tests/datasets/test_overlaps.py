import pandas as pd

from lesionlab.datasets.overlaps import overlapping_pairs, shared_with
from lesionlab.tables.ids import canonical

ROWS = pd.DataFrame(
    {
        "image": ["ham/ISIC_0028235.jpg", "ham/ISIC_0024306.jpg", "IL_0008891/ISIC_1234567.jpg", "other.jpg"],
        "lesion": ["HAM_1", "HAM_2", canonical("IL_0008891"), ""],
    }
)


def test_a_listed_lesion_joins_its_twin():
    assert overlapping_pairs(ROWS).tolist() == [[2, 0]]


def test_a_lesion_is_shared_only_with_the_set_that_has_its_twin():
    assert shared_with(ROWS, ["ham10000"]).tolist() == [False, False, True, False]
    assert shared_with(ROWS, ["milk10k"]).tolist() == [True, False, False, False]
    assert not shared_with(ROWS, ["isic2018-test", "ph2"]).any()
