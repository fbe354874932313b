"""Groups: the images that must stay on one side of a split."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.overlaps import overlapping_pairs
from lesionlab.diagnoses import spanned
from lesionlab.splits.same_lesion import components, find_same_lesion

_NAME_LENGTH = 16


def grouped(dataset: Dataset, second_photographs: bool) -> Dataset:
    """A surveyed dataset with its `group` column, its `same_lesion` finds, and the finds whose labels differ."""
    rows = dataset.rows
    finds = find_same_lesion(rows, second_photographs)
    names, labels, digests = (rows[column].tolist() for column in ("image", "label", "digest"))
    same_lesion, problems = [], []
    for (first, second), kind in sorted(finds.items()):
        same_lesion.append((names[first], names[second], kind))
        if not spanned(labels[first], [labels[second]]) and digests[first] != digests[second]:
            message = f"It is {labels[first]}, but {names[second]} shows the same lesion and is {labels[second]}."
            problems.append(Problem("different labels", names[first], message, bad=False))
    groups = name_groups(
        rows, np.array([*finds, *overlapping_pairs(rows), *_tested_ids(dataset)], dtype=np.int64).reshape(-1, 2)
    )
    if finds:
        differing = f" ({len(problems):,} with different labels)" if problems else ""
        remark(f"Pairs of images that show one lesion: {len(finds):,}{differing}. Groups: {len(set(groups)):,}.")
    return replace(
        dataset,
        rows=rows.assign(group=groups),
        same_lesion=tuple(same_lesion),
        problems=(*dataset.problems, *problems),
        searched=second_photographs,
    )


def name_groups(rows: pd.DataFrame, pairs: np.ndarray) -> list[str]:
    """Each row's group: the rows joined, however indirectly, by a patient, a lesion or (P, 2) `pairs`.

    A group is named after its smallest digest, so the name reveals no id and depends on no file name or row order.
    """
    numbers = components(len(rows), np.concatenate([pairs, _alike(rows, "patient"), _alike(rows, "lesion")]))
    smallest: dict[int, str] = {}
    for digest, number in sorted(zip(rows["digest"], numbers, strict=True)):
        smallest.setdefault(number, digest[:_NAME_LENGTH])
    return [smallest[number] for number in numbers]


def lesion_numbers(dataset: Dataset) -> np.ndarray:
    """Each row's lesion: by its id or, where it has none, by the searches. A patient's group holds several."""
    rows = dataset.rows
    pairs = (
        pd.Index(rows["image"]).get_indexer([name for *pair, _ in dataset.same_lesion for name in pair]).reshape(-1, 2)
    )
    pairs = pairs[(pairs >= 0).all(axis=1) & (rows["lesion"] == "").to_numpy()[pairs].any(axis=1)]
    return components(len(rows), np.concatenate([pairs, _alike(rows, "lesion")]))


def _tested_ids(dataset: Dataset) -> Iterator[np.ndarray]:
    """Pairs of positions that join other test data to whichever datasets have its ids."""
    rows = dataset.rows
    for column in ("patient", "lesion") if dataset.test_given else ():
        tested = rows[column].isin(rows[column][rows["side"] == "test"])
        yield from _alike(rows.assign(dataset=rows["dataset"].mask(tested, -1)), column)


def _alike(rows: pd.DataFrame, column: str) -> np.ndarray:
    """(P, 2) positions that join each row that has an id to the first row of its dataset with that id."""
    first: dict[tuple[int, str], int] = {}
    ids = enumerate(zip(rows["dataset"].tolist(), rows[column].tolist(), strict=True))
    return np.array([(first.setdefault(each, at), at) for at, each in ids if each[1]], dtype=np.int64).reshape(-1, 2)
