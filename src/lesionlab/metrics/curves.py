"""The points of the ROC curves, the decision curve and the reliability plot, and the calibration error."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lesionlab.metrics.estimates import Binary, Estimate, share
from lesionlab.metrics.intervals import Score, interval
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.model.answers import reweight

BINS = 15
THRESHOLDS = np.arange(1, 51) / 100

Curve = tuple[np.ndarray, np.ndarray]  # 1 − specificity and sensitivity, from (0, 0) to (1, 1)


@dataclass(frozen=True)
class Bin:
    """A point of the reliability plot: the images whose top probability is in one fifteenth of the range."""

    images: int
    confidence: float  # their mean top probability
    accuracy: Score


def roc(of: Binary) -> Curve | None:
    if not of.two_sided:
        return None
    _, positives, negatives = of.tally()
    return np.r_[0, negatives.cumsum()] / negatives.sum(), np.r_[0, positives.cumsum()] / positives.sum()


def decision_curve(outcomes: Outcomes, thresholds: np.ndarray = THRESHOLDS) -> pd.DataFrame | None:
    """The net benefit of three ways to refer, at the data's own prevalence. It needs malignant and benign images.

    A row is a `threshold` t: the least probability of malignancy that is worth a referral. Net benefit is the malignant
    images referred, less t / (1 − t) for each benign one, as a share of all. Referring nobody has 0.
    The method is from Vickers and Elkin, Medical Decision Making 26, 2006.

    `probability` refers where the probability at the data's class mix reaches t, `referral` is the model's own fixed
    referral, and `all` refers every image. An unfamiliar image is always referred.
    """
    of = outcomes.referral
    if of.risk is None:
        return None

    def net_benefit(referred: np.ndarray | np.bool, threshold: float) -> float:
        gain = (referred & of.positive).sum() - (referred & of.negative).sum() * threshold / (1 - threshold)
        return float(gain / (of.positive | of.negative).sum())

    rows = [
        [each, *(net_benefit(referred, each) for referred in (of.unfamiliar | (of.risk >= each), of.called, np.True_))]
        for each in thresholds
    ]
    return pd.DataFrame(rows, columns=["threshold", "probability", "referral", "all"])


def reliability(outcomes: Outcomes) -> list[Bin]:
    """The bins that hold images, at the data's own class mix. There are none with fewer than two classes."""
    bins, confidence, right, groups = _top_label(outcomes)
    return [
        Bin(int(inside.sum()), float(confidence[inside].mean()), accuracy)
        for inside in (bins == number for number in range(BINS))
        if (accuracy := interval(share(right, inside, groups)))
    ]


def calibration_error(outcomes: Outcomes) -> Score | None:
    """The gap between confidence and accuracy in each bin of `reliability`, averaged over the images.

    This is the expected calibration error as in Guo et al., "On calibration of modern neural networks", 2017. The
    re-weighting to the data's mix and the interval are ours.
    """
    bins, confidence, right, groups = _top_label(outcomes)
    if not len(bins):
        return None
    gaps, expected = np.zeros((2, BINS, groups.max() + 1))
    np.add.at(expected, (bins, groups), np.sqrt(confidence * (1 - confidence)) / len(bins))
    np.add.at(gaps, (bins, groups), (right - confidence) / len(bins))
    gap, shares = gaps.sum(axis=1).round(12), np.bincount(groups) / len(groups)
    value = np.abs(gap).sum()
    measured = Estimate(np.array([value]), (np.sign(gap) @ gaps - value * shares)[None], shares[None])
    # Chance alone opens a gap in every bin, so the lower limit starts from what chance would not explain.
    noise = np.maximum(np.linalg.norm(gaps, axis=1), np.linalg.norm(expected, axis=1))
    chance = np.sqrt(2 / np.pi) * noise[np.abs(gap) < 4 * noise].sum()
    score, beyond_chance = interval(measured), interval(replace(measured, terms=np.array([value - chance])))
    assert score and beyond_chance
    return Score(value=score.value, low=beyond_chance.low, high=score.high)


def _top_label(outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each image's bin, top probability, whether that class is right, and group."""
    known = outcomes.truth >= 0
    counts = np.bincount(outcomes.truth[known], minlength=len(outcomes.answers.classes))
    known &= np.count_nonzero(counts) > 1  # re-weighting for a single class would make every answer right
    probabilities = reweight(outcomes.answers.probabilities[known], counts / (counts.sum() or 1), outcomes.answers.mix)
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == outcomes.truth[known]
    return np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence), confidence, right, outcomes.groups[known]
