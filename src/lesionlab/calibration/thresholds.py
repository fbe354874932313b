"""Conformal cut-offs for referral and candidates, fitted on the validation side."""

from collections.abc import Mapping, Sequence

import numpy as np

from lesionlab.model.answers import malignant_share
from lesionlab.model.card import Thresholds

_SLACK = 1e-4  # relative; float32 arithmetic on another machine must not flip the image that set a cut-off
_HIGHEST = 0.5  # whatever is more likely than not is always included, and always referred


def fit_thresholds(
    probabilities: np.ndarray,
    truth: np.ndarray,
    groups: Sequence[object] | np.ndarray,
    classes: Sequence[str],
    malignancy: Mapping[str, bool | None],
    sensitivity: float,
    coverage: float,
) -> Thresholds:
    """Cut-offs that reach `sensitivity`, and `coverage` in each class, on average over validation sides.

    `probabilities` (N, K) are calibrated, and `truth` (N,) holds positions in `classes`. Where groups are too few to
    back the promise, the cut-off is 0 and is marked as scarce. So a model with no malignant class refers everything.
    """
    probabilities, truth, groups = np.asarray(probabilities, float), np.asarray(truth), np.asarray(groups)
    # The diagnosis is a candidate at any cut-off, so a right one has no need to lower it.
    needed = np.where(probabilities.argmax(axis=1) == truth, _HIGHEST, probabilities[np.arange(len(truth)), truth])
    cut_offs = {
        code: _cut_off(needed[truth == index], groups[truth == index], coverage) for index, code in enumerate(classes)
    }
    refer, refer_scarce = None, False
    if (malignant := malignant_share(probabilities, classes, malignancy)) is not None:
        chosen = np.array([malignancy[code] for code in classes])[truth]
        found = _cut_off(malignant[chosen], groups[chosen], sensitivity)
        refer, refer_scarce = found or 0.0, found is None
    return Thresholds(
        refer=refer,
        candidates={code: cut_off or 0.0 for code, cut_off in cut_offs.items()},
        sensitivity=sensitivity,
        coverage=coverage,
        scarce=[code for code, cut_off in cut_offs.items() if cut_off is None],
        refer_scarce=refer_scarce,
    )


def _cut_off(scores: np.ndarray, groups: np.ndarray, promise: float) -> float | None:
    """The highest cut-off that a share `promise` reaches even if one more group wholly misses it, or None."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    may_miss = (1 - promise) * (len(sizes) + 1) - 1 + 1e-9  # in groups
    if may_miss < 0 or not len(scores):
        return None
    order = np.argsort(scores)
    # Hard lesions get photographed more, so the promise is kept both for a new group and for the share of images.
    missed = np.maximum(np.cumsum(1 / sizes[group[order]]), np.arange(1, len(scores) + 1) / sizes.mean())
    lowest_kept = scores[order[np.searchsorted(missed[:-1], may_miss, side="right")]]
    return float(min(lowest_kept, _HIGHEST) * (1 - _SLACK))
