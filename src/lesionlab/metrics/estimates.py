"""Scores between 0 and 1, each with how much every group of images moves it. Intervals and tests need no more.

`groups` numbers each image's group from 0. A score that the data cannot give is None.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """The mean of T terms, such as the classes' sensitivities, over G groups."""

    terms: np.ndarray  # (T,)
    influence: np.ndarray  # (T, G): a term's derivative by a group's weight; each row sums to 0
    shares: np.ndarray  # (T, G): how much of a term rests on a group; each row sums to 1

    @property
    def value(self) -> float:
        return float(self.terms.mean().clip(0, 1))


@dataclass(frozen=True)
class Binary:
    """A yes-or-no question about N images. One that is neither `positive` nor `negative` is left out."""

    scores: np.ndarray  # higher for yes
    called: np.ndarray  # where the answer is yes
    positive: np.ndarray
    negative: np.ndarray
    groups: np.ndarray

    @property
    def two_sided(self) -> bool:
        return bool(self.positive.any() and self.negative.any())

    def tally(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each image's level among the distinct scores, the highest first, and the positives and negatives at each."""
        level = np.unique(-self.scores, return_inverse=True)[1]
        return level, np.bincount(level, self.positive), np.bincount(level, self.negative)


def mean(estimates: Iterable[Estimate | None]) -> Estimate | None:
    """The plain mean of the estimates that exist."""
    parts = [(each.terms, each.influence, each.shares) for each in estimates if each is not None]
    return Estimate(*map(np.concatenate, zip(*parts, strict=True))) if parts else None


def ratio(above: np.ndarray, below: np.ndarray, groups: np.ndarray) -> Estimate | None:
    """sum(above) / sum(below), where no image has more above than below."""
    total = below.sum()
    if not total:
        return None
    value = above.sum() / total
    return _by_group(value, (above - value * below) / total, below / total, groups)


def share(hits: np.ndarray, among: np.ndarray, groups: np.ndarray) -> Estimate | None:
    """The share of the images `among` that are `hits`."""
    return ratio(hits * among, among, groups)


def sensitivity(of: Binary) -> Estimate | None:
    return share(of.called, of.positive, of.groups)


def specificity(of: Binary) -> Estimate | None:
    return share(~of.called, of.negative, of.groups)


def precision(of: Binary) -> Estimate | None:
    return share(of.positive, of.called & (of.positive | of.negative), of.groups)


def negative_predictive_value(of: Binary) -> Estimate | None:
    return share(of.negative, ~of.called & (of.positive | of.negative), of.groups)


def f1(of: Binary) -> Estimate | None:
    called = of.called & (of.positive | of.negative)
    return ratio(2 * (called & of.positive), called.astype(int) + of.positive, of.groups)


def auc(of: Binary) -> Estimate | None:
    """The chance that a positive outscores a negative, with a tie as a half.

    Each image's influence is its placement among the other side (DeLong, DeLong and Clarke-Pearson, Biometrics 44,
    1988), summed within groups (Obuchowski, Biometrics 53, 1997).
    """
    if not of.two_sided:
        return None
    level, positives, negatives = of.tally()
    outscores = 1 - (negatives.cumsum() - negatives / 2) / negatives.sum()
    outscored = (positives.cumsum() - positives / 2) / positives.sum()
    value = outscores @ positives / positives.sum()
    of_positives, of_negatives = of.positive / positives.sum(), of.negative / negatives.sum()
    influence = of_positives * (outscores[level] - value) + of_negatives * (outscored[level] - value)
    return _by_group(value, influence, (of_positives + of_negatives) / 2, of.groups)


def average_precision(of: Binary) -> Estimate | None:
    """The mean, over the positives, of the precision at a cut-off that just includes each."""
    if not of.two_sided:
        return None
    level, positives, negatives = of.tally()
    called = np.maximum((positives + negatives).cumsum(), 1)
    precision = positives.cumsum() / called
    value = precision @ positives / positives.sum()
    # An image also moves the precision of every positive that it outscores or ties with.
    raises = (positives * (1 - precision) / called)[::-1].cumsum()[::-1]
    lowers = (positives * precision / called)[::-1].cumsum()[::-1]
    influence = of.positive * (precision - value + raises)[level] - of.negative * lowers[level]
    return _by_group(value, influence / positives.sum(), of.positive / positives.sum(), of.groups)


def _by_group(value: float, influence: np.ndarray, shares: np.ndarray, groups: np.ndarray) -> Estimate:
    return Estimate(np.array([value]), np.bincount(groups, influence)[None], np.bincount(groups, shares)[None])
