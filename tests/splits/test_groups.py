import hashlib
from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.splits.groups import name_groups

IDS = st.sampled_from(["", "", "", "1", "2", "3", "4"])
TABLES = st.lists(st.tuples(IDS, IDS), min_size=1, max_size=12)
NO_PAIRS = np.empty((0, 2), dtype=int)


def table(ids):
    digests = [hashlib.sha256(bytes([number])).hexdigest() for number in range(len(ids))]
    return pd.DataFrame(ids, columns=["patient", "lesion"]).assign(digest=digests, dataset=0)


@given(TABLES, st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=3))
def test_rows_share_a_group_exactly_when_a_chain_of_ids_and_finds_joins_them(ids, finds):
    finds = [pair for pair in finds if max(pair) < len(ids)]
    joined = np.eye(len(ids), dtype=bool)
    for first, second in combinations(range(len(ids)), 2):
        joined[first, second] = any(one and one == other for one, other in zip(ids[first], ids[second], strict=True))
    for pair in finds:
        joined[pair] = True
    groups = np.array(name_groups(table(ids), np.array(finds, dtype=int).reshape(-1, 2)))
    assert (np.linalg.matrix_power(joined | joined.T, len(ids)) == (groups[:, None] == groups)).all()


@given(TABLES, st.integers(0, 99))
def test_group_names_depend_on_neither_row_order_nor_the_spelling_of_ids(ids, seed):
    rows = table(ids)
    shuffled = rows.replace({"1": "Smith", "2": "1"}).sample(frac=1, random_state=seed)
    assert pd.Series(name_groups(shuffled, NO_PAIRS), shuffled.index).sort_index().tolist() == name_groups(
        rows, NO_PAIRS
    )
