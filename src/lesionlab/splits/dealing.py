"""Dealing whole groups into parts that each get their share of every class. Both methods are ours.

The rows have `group`, `label` and `image`. Groups of the rarest class are dealt first, in an order that the seed sets.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lesionlab.console import remark, some


def deal_sides(rows: pd.DataFrame, sources: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """Each row's part. A group goes to the part that most lacks its class, overall and in its source.

    The last part is training, and takes any group that would swamp another.
    """
    group_of, lots = _groups(rows, seed)
    counts, rarity, rarest = _tally(group_of, rows["label"].to_numpy(str))
    by_source = _tally(group_of, np.char.add(rows["label"].to_numpy(str), np.char.add("\t", sources)))
    targets = np.array(shares)[:, None] * counts.sum(axis=0)
    source_targets = np.array(shares)[:, None] * by_source[0].sum(axis=0)
    held, source_held = np.zeros_like(targets), np.zeros_like(source_targets)
    oversized = (counts.sum(axis=1) > max(targets[0].sum(), 20)) | (counts > np.maximum(2 * targets[0], 20)).any(axis=1)
    parts = np.empty(len(lots), int)
    for group in np.lexsort((lots, rarest, rarity[rarest], ~oversized)):
        label, stratum = rarest[group], by_source[2][group]
        if oversized[group]:
            part = len(shares) - 1
            names = some(sorted(rows["image"][group_of == group]), 3)
            remark(f"A group of {counts[group].sum():,.0f} images is too large to hold out, so it trains: {names}.")
        else:
            filled = _filled(held[:, label], targets[:, label], rarity[label])
            filled += _filled(source_held[:, stratum], source_targets[:, stratum], by_source[1][stratum])
            part = np.lexsort((held.sum(axis=1) / targets.sum(axis=1), filled, held[:, label] > 0))[0]
        parts[group] = part
        held[part] += counts[group]
        source_held[part] += by_source[0][group]
    return parts[group_of]


def deal_folds(rows: pd.DataFrame, sources: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. The folds take a class's groups in rounds, the largest first, so they differ by one at most.

    Within a round, a group goes to the fold that has the least of what else it holds, source by source.
    """
    group_of, lots = _groups(rows, seed)
    counts, rarity, rarest = _tally(group_of, rows["label"].to_numpy(str))
    strata, stratum_rarity, _ = _tally(group_of, np.char.add(rows["label"].to_numpy(str), np.char.add("\t", sources)))
    weights = np.hstack([strata / strata.sum(axis=0), (strata > 0) / stratum_rarity])
    rounds, held = np.zeros((folds, counts.shape[1])), np.zeros((folds, weights.shape[1]))
    parts = np.empty(len(lots), int)
    for group in np.lexsort((lots, -counts[np.arange(len(lots)), rarest], rarest, rarity[rarest])):
        parts[group] = part = np.lexsort((rounds.sum(axis=1), held @ weights[group], rounds[:, rarest[group]]))[0]
        rounds[part] += counts[group] > 0
        held[part] += weights[group]
    return parts[group_of]


def _groups(rows: pd.DataFrame, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group as a number, and each group's lot."""
    groups, group_of = np.unique(rows["group"].to_numpy(str), return_inverse=True)
    return group_of, np.array([hashlib.sha256(f"{seed} {group}".encode()).hexdigest() for group in groups])


def _tally(group_of: np.ndarray, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The images in each group and stratum (G, S), the groups in each stratum (S,), and each group's rarest (G,)."""
    stratum_of = np.unique(strata, return_inverse=True)[1]
    counts = np.zeros((group_of.max() + 1, stratum_of.max() + 1))
    np.add.at(counts, (group_of, stratum_of), 1)
    rarity = (counts > 0).sum(axis=0)
    return counts, rarity, np.where(counts > 0, rarity, np.inf).argmin(axis=1)


def _filled(held: np.ndarray, targets: np.ndarray, groups: int) -> np.ndarray:
    """How near each part is to its target. Counting half a typical group ahead ignores the next one's size."""
    return (held + targets.sum() / groups / 2) / targets
