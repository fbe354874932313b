from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.datasets.dataset import Dataset
from lesionlab.reports.inventory import Audit


@given(st.lists(st.sampled_from("abcde"), min_size=3, max_size=14))
def test_the_leak_is_the_mean_over_every_possible_random_split(groups):
    everything = set(range(len(groups)))
    leaked = [
        groups[image] in {groups[other] for other in everything - set(test)}
        for test in combinations(everything, round(len(groups) / 5))
        for image in test
    ]
    rows = pd.DataFrame({"image": list(everything), "group": groups})
    assert Audit(Dataset(rows, {})).leak.mean() == pytest.approx(np.mean(leaked))
