"""Splits that between them test every image once: in folds, or a source at a time."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import SIDES, Dataset
from lesionlab.datasets.sources import large_sources
from lesionlab.diagnoses import classes_for, match_class
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.splits.dealing import deal_folds
from lesionlab.splits.split import HOME_TEST, SHARES, Split, draw, ordered, require_every_class

_MOST_SOURCES = 20


def split_folds(
    dataset: Dataset,
    folds: int,
    seed: int,
    shares: Mapping[str, float] = SHARES,
    train_only: Collection[str] = (),
    begun: Sequence[Split] = (),
) -> list[Split]:
    """A split for each fold, each with its own validation side. The first ones may have been `begun` already."""
    if folds < 2:
        raise UsageError(f"--folds takes 2 or more, not {folds}.")
    dataset = ordered(dataset)
    rows, classes = dataset.rows, classes_for(dataset.classes)
    if rows["side"].isin(SIDES[1:]).any():
        raise UsageError(
            '--folds draws its own sides, but this data brings a split. To ignore it, pass --split-column "".'
        )
    taken = [*train_only, *(group for split in begun for group in split.rows("test")["group"])]
    free, parts = rows[~rows["group"].isin(taken)], pd.Series(-1, rows.index)
    if free["group"].nunique() < folds - len(begun):
        raise LesionlabError(f"{free['group'].nunique():,} groups are too few for {folds} folds. Lower --folds.")
    free = free.assign(
        label=free["label"].map({label: match_class(label, classes) or label for label in dataset.classes})
    )
    parts[free.index] = len(begun) + deal_folds(free, large_sources(rows)[free.index], folds - len(begun), seed)
    splits = list(begun)
    for fold in range(len(begun), folds):
        given = pd.Series(np.where(parts == fold, "test", ""))
        splits.append(draw(dataset, given, seed + fold + 1, {"validation": shares["validation"]}, train_only))
        require_every_class(splits[-1], SIDES[:2])
    return splits


def split_sources(
    dataset: Dataset, seed: int, shares: Mapping[str, float] = SHARES, train_only: Collection[str] = ()
) -> list[Split]:
    """A split for each source, which is its whole test side. The other sources give a `HOME_TEST` side too."""
    dataset = ordered(dataset)
    rows = dataset.rows
    free = ~rows["group"].isin(train_only)
    sources = sorted(set(rows["source"][free]) - {""})
    if not 2 <= len(sources) <= _MOST_SOURCES:
        raise UsageError(
            f"--folds source takes 2 to {_MOST_SOURCES} sources, and this data has {len(sources) or 1}. Each DATA is a "
            "source, or several if it has a source column, which --source-column names."
        )
    at_home = rows["side"].replace("test", HOME_TEST).where(free, "train")
    drawn = {HOME_TEST: shares["test"], "validation": shares["validation"]}
    splits = [
        draw(dataset, at_home.mask(free & (rows["source"] == away), "test"), seed, drawn, train_only)
        for away in sources
    ]
    for split in splits:
        require_every_class(split, ["train"])  # what is left of a rare class may be too little to validate on
    return splits
