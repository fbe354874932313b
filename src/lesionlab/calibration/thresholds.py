"""Conformal cut-offs for referral and candidates, fitted on the validation side."""

from collections.abc import Mapping, Sequence

import numpy as np

from lesionlab.model.answers import malignant_share
from lesionlab.model.card import Thresholds

_SLACK = 1e-4  # relative; float32 arithmetic on another machine must not flip the image that set a cut-off
_HIGHEST = 0.5  # whatever is more likely than not is always included, and always referred
_SPARED = 2  # groups that any source may miss, so that a small one's worst lesions do not set the cut-off for all
_ROUNDING = 1e-9


def fit_thresholds(
    probabilities: np.ndarray,
    truth: np.ndarray,
    groups: Sequence[object] | np.ndarray,
    classes: Sequence[str],
    malignancy: Mapping[str, bool | None],
    sensitivity: float,
    coverage: float,
    sources: np.ndarray | None = None,
    malignant: np.ndarray | None = None,
) -> Thresholds:
    """Cut-offs that reach `sensitivity`, and `coverage` in each class, on average over validation sides.

    `probabilities` (N, K) are calibrated, and `truth` (N,) holds positions in `classes`, or -1 for a label that is no
    single class. Such a row counts toward referral if `malignant` (N,), true where a row is known to be so, is given.
    The promises hold overall, and in each of the `sources` (N,) that is large enough: 59 groups for 95%, 29 for 90%.
    Where groups are too few overall, the cut-off is 0 and is marked as scarce. So a model with no malignant
    class refers everything.

    These are class-conditional conformal cut-offs (Sadinle, Lei and Wasserman, "Least ambiguous set-valued classifiers
    with bounded error levels", 2019). The allowances for groups and for sources are ours.
    """
    probabilities, truth, groups = np.asarray(probabilities, float), np.asarray(truth), np.asarray(groups)
    origins = np.zeros(len(truth)) if sources is None else np.asarray(sources)

    def fitted(scores: np.ndarray, chosen: np.ndarray, promise: float) -> float | None:
        return _cut_off(scores[chosen], groups[chosen], origins[chosen], promise)

    # The diagnosis is a candidate at any cut-off, so a right one has no need to lower it.
    needed = np.where(probabilities.argmax(axis=1) == truth, _HIGHEST, probabilities[np.arange(len(truth)), truth])
    cut_offs = {code: fitted(needed, truth == index, coverage) for index, code in enumerate(classes)}
    refer, refer_scarce = None, False
    if (share := malignant_share(probabilities, classes, malignancy)) is not None:
        if malignant is None:
            malignant = np.isin(truth, [index for index, code in enumerate(classes) if malignancy[code]])
        found = fitted(share, np.asarray(malignant, bool), sensitivity)
        refer, refer_scarce = found or 0.0, found is None
    return Thresholds(
        refer=refer,
        candidates={code: cut_off or 0.0 for code, cut_off in cut_offs.items()},
        sensitivity=sensitivity,
        coverage=coverage,
        scarce=[code for code, cut_off in cut_offs.items() if cut_off is None],
        refer_scarce=refer_scarce,
    )


def _cut_off(scores: np.ndarray, groups: np.ndarray, sources: np.ndarray, promise: float) -> float | None:
    """The highest cut-off that suits the whole and each source, or None if the whole has too few groups."""
    may_miss = _may_miss(len(set(groups)), promise)
    if may_miss < 0 or not len(scores):
        return None
    lowest = min(_HIGHEST, _lowest_kept(scores, groups, may_miss))
    for own in (sources == source for source in set(sources)):
        if (count := len(set(groups[own]))) > _SPARED:
            may_miss = max(_may_miss(count, promise), _SPARED + _ROUNDING)
            lowest = min(lowest, _lowest_kept(scores[own], groups[own], may_miss))
    return float(lowest * (1 - _SLACK))


def _may_miss(groups: int, promise: float) -> float:
    """How many groups may be missed, if a share `promise` is to be reached even when one more group wholly is."""
    return (1 - promise) * (groups + 1) - 1 + _ROUNDING


def _lowest_kept(scores: np.ndarray, groups: np.ndarray, may_miss: float) -> float:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.argsort(scores)
    # Hard lesions get photographed more, so the promise is kept both for a new group and for the share of images.
    missed = np.maximum(np.cumsum(1 / sizes[group[order]]), np.arange(1, len(scores) + 1) / sizes.mean())
    return scores[order[np.searchsorted(missed[:-1], may_miss, side="right")]]
