"""Splitting a dataset by group, so that no lesion, patient or copy is on two sides."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.dataset import SIDES, Dataset
from lesionlab.errors import LesionlabError, UsageError

LEFT_OUT = "left out"
PAPER_TEST = "paper test"  # the leaky side that only `reproduce` makes

_HELD_OUT_SHARE = 0.15
_WAY_OUT = "Add images, or merge or drop the class: --relabel {0}=OTHER or --relabel {0}=drop."


def split_dataset(dataset: Dataset, seed: int, train_only: Collection[str] = ()) -> Dataset:
    """The dataset with every `side` filled in, its rows in an order that depends on their content alone.

    Sides that the user brought are kept, and named in `rows.attrs["brought"]`. The others are drawn, 15% each.
    The groups in `train_only` are never held out.
    """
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
        parts = _deal(free, [*shares, 1 - sum(shares)], seed)
        rows.loc[free.index, "side"] = np.array([*wanted, "train"])[parts]
    # A test side that the user brought may lack a class; its scores for that class are null.
    _require_every_class(rows, [side for side in SIDES if side != "test" or side in wanted])
    rows.attrs["brought"] = brought
    return replace(dataset, rows=rows)


def split_folds(dataset: Dataset, folds: int, seed: int, train_only: Collection[str] = ()) -> list[Dataset]:
    """A split for each fold. Every group is on the test side of exactly one; each has its own validation side."""
    if folds < 2:
        raise UsageError(f"--folds takes 2 or more, not {folds}.")
    rows = _ordered(dataset)
    if rows["side"].isin(SIDES[1:]).any():
        raise UsageError(
            '--folds draws its own sides, but this data brings a split. To ignore it, pass --split-column "".'
        )
    free, parts = ~rows["group"].isin(train_only).to_numpy(), np.full(len(rows), -1)
    parts[free] = _deal(rows[free], [1 / folds] * folds, seed, oversized_to_last=False)
    if len(set(parts[free])) < folds:
        raise LesionlabError(f"{rows['group'][free].nunique():,} groups are too few for {folds} folds. Lower --folds.")
    splits = []
    for fold in range(folds):
        sides = np.where(parts == fold, "test", "train")
        split = split_dataset(replace(dataset, rows=rows.assign(side=sides)), seed + fold + 1, train_only)
        split.rows.attrs["brought"] = []
        splits.append(split)
    return splits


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


def _deal(rows: pd.DataFrame, shares: Sequence[float], seed: int, oversized_to_last: bool = True) -> np.ndarray:
    """For each row, the part that its group is dealt to, so that each part gets its share of every class.

    Groups are dealt in a seeded order, those of the rarest class first, each to the part that most lacks its class.
    """
    groups, group_of = np.unique(rows["group"].to_numpy(str), return_inverse=True)
    classes, class_of = np.unique(rows["label"].to_numpy(str), return_inverse=True)
    counts = np.zeros((len(groups), len(classes)))
    np.add.at(counts, (group_of, class_of), 1)
    rarity = (counts > 0).sum(axis=0)
    rarest = np.where(counts > 0, rarity, np.inf).argmin(axis=1)
    lots = [hashlib.sha256(f"{seed} {group}".encode()).hexdigest() for group in groups]

    targets = np.array(shares)[:, None] * counts.sum(axis=0)
    held = np.zeros_like(targets)
    # A group that would swamp a held-out side, or take most of a class there, can only be trained on.
    oversized = (counts.sum(axis=1) > max(targets[0].sum(), 20)) | (counts > np.maximum(2 * targets[0], 20)).any(axis=1)
    oversized &= oversized_to_last
    parts = np.empty(len(groups), int)
    for group in np.lexsort((lots, rarest, rarity[rarest], ~oversized)):
        label = rarest[group]
        if oversized[group]:
            part = len(shares) - 1
            names = some(sorted(rows["image"][group_of == group]), 3)
            remark(f"A group of {counts[group].sum():,.0f} images is too large to hold out, so it trains: {names}.")
        else:
            # Counting half a typical group ahead makes the choice blind to this group's own size.
            filled = (held[:, label] + targets[:, label].sum() / rarity[label] / 2) / targets[:, label]
            part = np.lexsort((held.sum(axis=1) / targets.sum(axis=1), filled, held[:, label] > 0))[0]
        parts[group] = part
        held[part] += counts[group]
    return parts[group_of]


def _require_every_class(rows: pd.DataFrame, sides: Sequence[str]) -> None:
    for label, members in rows[rows["side"].isin([*sides, LEFT_OUT])].groupby("label"):
        if missing := [side for side in sides if side not in set(members["side"])]:
            raise LesionlabError(
                f'The class "{label}" has no image on the {" or the ".join(missing)} side: its {len(members):,} images '
                f"are of {members['group'].nunique():,} lesions or patients, and each side needs one of its own. "
                + _WAY_OUT.format(label)
            )
