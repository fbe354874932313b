"""Splitting a dataset by group, so that no lesion, patient or copy is on two sides."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.dataset import SIDES, Dataset
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.splits.dealing import deal

LEFT_OUT = "left out"

_HELD_OUT_SHARE = 0.15
_WAY_OUT = "Add images, or merge or drop the class: --relabel {0}=OTHER or --relabel {0}=drop."


@dataclass(frozen=True)
class Split:
    """Which of a dataset's images are on which side."""

    dataset: Dataset  # its rows in an order that depends on their content alone
    sides: Mapping[str, np.ndarray]  # positions in those rows; a side with no image is absent
    classes: list[str]  # those that a model of this split learns
    brought: Sequence[str] = ()  # the sides that came with the data, and were not drawn

    def rows(self, side: str) -> pd.DataFrame:
        """One side's rows, indexed by their positions in the dataset."""
        return self.dataset.rows.iloc[self.sides[side]]

    def truth(self, side: str) -> np.ndarray:
        """For each of one side's images, its label's position in `classes`, or -1."""
        return pd.Index(self.classes).get_indexer(self.rows(side)["label"])

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every side's rows, with `side` saying which."""
        return pd.concat([self.rows(side).assign(side=side) for side in self.sides], ignore_index=True)


def split_dataset(dataset: Dataset, seed: int, train_only: Collection[str] = ()) -> Split:
    """Keep the sides that came with the data, and draw the others, 15% each. `train_only` groups are not held out."""
    rows = _ordered(dataset)
    rows.loc[rows["group"].isin(train_only), "side"] = "train"
    brought = [side for side in SIDES[1:] if (rows["side"] == side).any()]
    rows.loc[rows["side"] == "", "side"] = "train"
    _leave_out_shared(rows)
    wanted = [side for side in ("test", "validation") if side not in brought]
    free = rows[(rows["side"] == "train") & ~rows["group"].isin(train_only)]
    if not (rows["side"] == "train").any():
        raise LesionlabError("No image is left to train on: each is held out, or shares a lesion with one that is.")
    if wanted and len(free):
        shares = [_HELD_OUT_SHARE] * len(wanted)
        parts = deal(free, [*shares, 1 - sum(shares)], seed)
        rows.loc[free.index, "side"] = np.array([*wanted, "train"])[parts]
    # A test side that the user brought may lack a class; its scores for that class are null.
    _require_every_class(rows, [side for side in SIDES if side != "test" or side in wanted])
    classes = sorted(set(rows["label"][rows["side"] == "train"]))
    return Split(replace(dataset, rows=rows.drop(columns="side")), rows.groupby("side").indices, classes, brought)


def split_folds(dataset: Dataset, folds: int, seed: int, train_only: Collection[str] = ()) -> list[Split]:
    """A split for each fold. Every group is on the test side of exactly one; each has its own validation side."""
    if folds < 2:
        raise UsageError(f"--folds takes 2 or more, not {folds}.")
    rows = _ordered(dataset)
    if rows["side"].isin(SIDES[1:]).any():
        raise UsageError(
            '--folds draws its own sides, but this data brings a split. To ignore it, pass --split-column "".'
        )
    free, parts = ~rows["group"].isin(train_only).to_numpy(), np.full(len(rows), -1)
    parts[free] = deal(rows[free], [1 / folds] * folds, seed, oversized_to_last=False)
    if len(set(parts[free])) < folds:
        raise LesionlabError(f"{rows['group'][free].nunique():,} groups are too few for {folds} folds. Lower --folds.")
    brought = (replace(dataset, rows=rows.assign(side=np.where(parts == fold, "test", ""))) for fold in range(folds))
    return [replace(split_dataset(each, seed + n, train_only), brought=()) for n, each in enumerate(brought, 1)]


def _ordered(dataset: Dataset) -> pd.DataFrame:
    if len(dataset.classes) < 2:
        raise LesionlabError(f"Training needs two classes or more, and this data has only {some(dataset.classes)}.")
    return dataset.rows.sort_values(["digest", "label", "image"], ignore_index=True)


def _leave_out_shared(rows: pd.DataFrame) -> None:
    """Where the user's split puts a group on two sides, the more held-out side keeps it."""
    for held_out, others in (("test", ["train", "validation"]), ("validation", ["train"])):
        shared = rows["side"].isin(others) & rows["group"].isin(rows["group"][rows["side"] == held_out])
        if shared.any():
            remark(
                f"Left out {shared.sum():,} images that share a lesion, patient or picture with the {held_out} side: "
                f"{some(sorted(rows['image'][shared]))}. split.csv lists them all."
            )
            rows.loc[shared, "side"] = LEFT_OUT


def _require_every_class(rows: pd.DataFrame, sides: Sequence[str]) -> None:
    for label, members in rows[rows["side"].isin([*sides, LEFT_OUT])].groupby("label"):
        if missing := [side for side in sides if side not in set(members["side"])]:
            raise LesionlabError(
                f'The class "{label}" has no image on the {" or the ".join(missing)} side: its {len(members):,} images '
                f"are of {members['group'].nunique():,} lesions or patients, and each side needs one of its own. "
                + _WAY_OUT.format(label)
            )
