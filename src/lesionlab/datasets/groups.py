"""Groups: the images that must stay on one side of a split."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.images.fingerprints import find_copies

_NAME_LENGTH = 16


def grouped(dataset: Dataset, second_photographs: bool | None) -> Dataset:
    """A surveyed dataset with its `group` column, its `same_lesion` finds, and the finds whose labels differ."""
    rows = dataset.rows
    finds = {(first, second): "copy" for first, second in find_copies(rows["fingerprint"].tolist()).tolist()}

    names, labels, digests = (rows[column].tolist() for column in ("image", "label", "digest"))
    same_lesion, problems = [], []
    for (first, second), kind in sorted(finds.items()):
        same_lesion.append((names[first], names[second], kind))
        if labels[first] != labels[second] and digests[first] != digests[second]:
            message = f"It is {labels[first]}, but {names[second]} shows the same lesion and is {labels[second]}."
            problems.append(Problem("different labels", names[first], message, bad=False))
    groups = name_groups(rows, np.array(list(finds), dtype=np.int64).reshape(-1, 2))
    return replace(
        dataset, rows=rows.assign(group=groups), same_lesion=tuple(same_lesion), problems=(*dataset.problems, *problems)
    )


def name_groups(rows: pd.DataFrame, pairs: np.ndarray) -> list[str]:
    """Each row's group: rows joined, however indirectly, by a patient, a lesion, their bytes or one of (P, 2) `pairs`.

    A group is named after its smallest digest, so the name reveals no id and depends on no file name or row order.
    """
    first, second = np.concatenate([pairs, *(_alike(rows[key]) for key in ("patient", "lesion", "digest"))]).T
    graph = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(len(rows), len(rows)))
    _, component = connected_components(graph, directed=False)
    smallest: dict[int, str] = {}
    for digest, index in sorted(zip(rows["digest"], component, strict=True)):
        smallest.setdefault(index, digest[:_NAME_LENGTH])
    return [smallest[index] for index in component]


def _alike(ids: pd.Series) -> np.ndarray:
    """(P, 2) positions that join each row that has an id to the first row with that id."""
    codes, _ = pd.factorize(np.array([each.casefold() for each in ids], dtype=object))
    _, first = np.unique(codes, return_index=True)
    given = np.flatnonzero(ids != "")
    return np.column_stack([given, first[codes[given]]])
