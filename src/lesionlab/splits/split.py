"""Splitting a dataset by group, so that no lesion, patient or copy is on two sides."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.dataset import SIDES, Dataset
from lesionlab.datasets.model_terms import in_models_terms
from lesionlab.datasets.sources import adjusted_sources, large_sources
from lesionlab.diagnoses import classes_for
from lesionlab.errors import LesionlabError
from lesionlab.splits.dealing import deal_sides

LEFT_OUT = "left out"
HOME_TEST = "home test"  # beside a source that is held out, the test side of those that are trained on

SHARES = {"test": 0.15, "validation": 0.15}

_WAY_OUT = 'Add images, or merge or drop the class: --relabel "{0}=OTHER" or --relabel "{0}=drop".'


@dataclass(frozen=True)
class Split:
    """Which of a dataset's images are on which side."""

    dataset: Dataset  # in the terms of `classes`, and in an order that depends on the images' content alone
    sides: Mapping[str, np.ndarray]  # positions in its rows; a side with no image is absent
    classes: list[str]  # those that a model of this split learns
    brought: Sequence[str] = ()  # the sides that came with the data, wholly or in part
    by_source: bool = True  # False for a split that was stored before runs told sources apart

    def rows(self, side: str) -> pd.DataFrame:
        """One side's rows, indexed by their positions in the dataset."""
        return self.dataset.rows.iloc[self.sides[side]]

    @cached_property
    def sources(self) -> np.ndarray:
        """For each of the dataset's rows, the source that calibration takes it to be from."""
        return large_sources(self.dataset.rows) if self.by_source else np.full(len(self.dataset.rows), "")

    @cached_property
    def training_sources(self) -> np.ndarray:
        """For each of the dataset's rows, the source whose class mix training adjusts for."""
        return adjusted_sources(self.dataset.rows) if self.by_source else self.sources

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every side's rows, with `side` saying which."""
        return pd.concat([self.rows(side).assign(side=side) for side in self.sides], ignore_index=True)

    @property
    def seen(self) -> pd.DataFrame:
        """The rows that a model of this split is fitted on."""
        return self.table[~self.table["side"].isin(["test", HOME_TEST, LEFT_OUT])]


def split_dataset(
    dataset: Dataset, seed: int, shares: Mapping[str, float] = SHARES, train_only: Collection[str] = ()
) -> Split:
    """Keep the sides that came with each dataset, and draw its others. The `train_only` groups are not held out."""
    dataset = ordered(dataset)
    given = dataset.rows["side"].mask(dataset.rows["group"].isin(train_only), "train")
    drawn = {side: share for side, share in shares.items() if side != "test" or not dataset.test_given}
    split = draw(dataset, given, seed, drawn, train_only)
    brought = [side for side in SIDES[1:] if (given == side).any()]
    # A test side that the user brought may lack a class; its scores for that class are null.
    require_every_class(split, [side for side in SIDES if side != "test" or side not in brought])
    return replace(split, brought=brought)


def ordered(dataset: Dataset) -> Dataset:
    return replace(dataset, rows=dataset.rows.sort_values(["digest", "label", "image"], ignore_index=True))


def draw(
    dataset: Dataset, given: pd.Series, seed: int, shares: Mapping[str, float], train_only: Collection[str]
) -> Split:
    """Complete the `given` sides. Each side in `shares` is drawn from every dataset that has no image there."""
    sides = _without_shared(dataset.rows, given.replace("", "train"))
    if not (sides == "train").any():
        raise LesionlabError("No image is left to train on: each is held out, or shares a lesion with one that is.")
    if len(classes := classes_for(dataset.rows["label"][sides.isin(SIDES[:2])].unique())) < 2:
        raise LesionlabError(f"Training needs two classes or more, and this data has only {some(classes)}.")
    dataset = in_models_terms(dataset, classes)
    rows, sources = dataset.rows, large_sources(dataset.rows)
    lacking = {n: tuple(side for side in shares if side not in set(own)) for n, own in sides.groupby(rows["dataset"])}
    free = rows[(sides == "train") & ~rows["group"].isin(train_only)]
    for wanted, members in free.groupby(free.groupby("group")["dataset"].transform("min").map(lacking)):
        if wanted:
            held_out = [shares[side] for side in wanted]
            parts = deal_sides(members, sources[members.index], [*held_out, 1 - sum(held_out)], seed)
            sides[members.index] = np.array([*wanted, "train"])[parts]
    return Split(dataset, sides.groupby(sides).indices, classes)


def require_every_class(split: Split, sides: Sequence[str]) -> None:
    table = split.table[split.table["side"].isin([*sides, LEFT_OUT]) & split.table["label"].isin(split.classes)]
    for label, members in table.groupby("label"):
        if missing := [side for side in sides if side not in set(members["side"])]:
            raise LesionlabError(
                f'The class "{label}" has no image on the {" or the ".join(missing)} side: its {len(members):,} images '
                f"are of {members['group'].nunique():,} lesions or patients, and each side needs one of its own. "
                + _WAY_OUT.format(label)
            )


def _without_shared(rows: pd.DataFrame, sides: pd.Series) -> pd.Series:
    """Where a group is on two sides, the more held-out side keeps it."""
    for held_out in ("test", HOME_TEST, "validation"):
        shared = ~sides.isin([held_out, LEFT_OUT]) & rows["group"].isin(rows["group"][sides == held_out])
        if shared.any():
            remark(
                f"Left out {shared.sum():,} images that share a lesion, patient or picture with the {held_out} side: "
                f"{some(sorted(rows['image'][shared]))}. split.csv lists them all."
            )
            sides = sides.mask(shared, LEFT_OUT)
    return sides
