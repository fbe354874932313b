"""Dealing whole groups into parts that each get their share of every class."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.console import remark, some


def deal(rows: pd.DataFrame, shares: Sequence[float], seed: int, oversized_to_last: bool = True) -> np.ndarray:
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
