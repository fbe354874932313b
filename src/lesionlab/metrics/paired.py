"""Paired differences between two models on the same groups of images, by a permutation test."""

from collections.abc import Sequence

import numpy as np

from lesionlab.metrics.estimates import Estimate
from lesionlab.metrics.intervals import TAIL, Score

_DRAWS = 9_999
_CELLS_AT_ONCE = 4_000_000
_TIE = 1e-12


def differences(pairs: Sequence[tuple[Estimate, Estimate]]) -> list[tuple[Score, float]]:
    """For each pair, the first minus the second with its 95% interval, and a two-sided p-value.

    If the models are alike, swapping their answers in a random half of the groups changes nothing. The difference
    then grows just when that half favours the second model. So the difference within random halves gives both the
    test and the interval of the values that it accepts.

    The p-value counts the data as one of the draws (Phipson and Smyth, "Permutation p-values should never be zero",
    2010). Swapping each group's linear part of a score, and the widening of the interval, are ours.
    """
    parts, shares = zip(*(_by_group(first, second) for first, second in pairs), strict=True)
    half_parts, half_shares = np.split(_sums_of_halves(np.array([*parts, *shares])), 2)
    return [
        _tested(first.value - second.value, *rest)
        for (first, second), *rest in zip(pairs, shares, half_parts, half_shares, strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction for testing them all (Scandinavian Journal of Statistics 6, 1979)."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[order.argsort()].tolist()


def _by_group(first: Estimate, second: Estimate) -> tuple[np.ndarray, np.ndarray]:
    """Each group's part of the difference, and its share of the score."""
    shares = (first.shares + second.shares) / 2
    parts = first.influence - second.influence + shares * (first.terms - second.terms)[:, None]
    return parts.mean(axis=0), shares.mean(axis=0)


def _sums_of_halves(rows: np.ndarray) -> np.ndarray:
    """(R, G) summed over the same seeded random halves of the groups: (R, draws)."""
    random, groups = np.random.default_rng(0), rows.shape[1]
    step = max(_CELLS_AT_ONCE // groups, 1)
    sizes = [min(step, _DRAWS - start) for start in range(0, _DRAWS, step)]
    return np.hstack([rows @ random.integers(2, size=(groups, size), dtype=bool).astype(float) for size in sizes])


def _tested(value: float, shares: np.ndarray, half_parts: np.ndarray, half_shares: np.ndarray) -> tuple[Score, float]:
    half_parts = np.where(np.abs(half_parts) < _TIE, 0, half_parts)
    p_value = min(1.0, 2 * (1 + min((half_parts <= 0).sum(), (half_parts >= 0).sum())) / (_DRAWS + 1))
    # Where the models seldom disagree the halves look alike, though unseen groups could still move the score this far.
    least = 1 - TAIL ** np.square(shares).sum()
    ends = []
    for sign in (1, -1):
        within = np.divide(sign * half_parts, half_shares, out=np.full(_DRAWS, -1.0), where=half_shares > 0)
        end = np.sort(within)[round(TAIL * (_DRAWS + 1)) - 1]
        widened = min(end, sign * value - least)
        # Widening never takes in a zero that the test has ruled out.
        ends.append(sign * max(-1.0, min(end, sign * value) if end > 0 >= widened else widened))
    return Score(value=value, low=ends[0], high=ends[1]), float(p_value)
