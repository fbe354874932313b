"""What a referral is worth: predictive values at any prevalence, and the specificity at a fixed sensitivity."""

from bisect import bisect_left
from math import hypot, sqrt

import numpy as np
from pydantic import BaseModel, ConfigDict

from lesionlab.errors import LesionlabError
from lesionlab.metrics.estimates import Binary, share
from lesionlab.metrics.intervals import Score, interval

PREVALENCES = (0.01, 0.05, 0.2)


class PredictiveValues(BaseModel):
    """The referral where this share of the images are malignant. A score is None if no image gets that answer."""

    model_config = ConfigDict(frozen=True)

    prevalence: float
    ppv: Score | None
    npv: Score | None
    referred_per_cancer: Score | None


def predictive_values(sensitivity: Score, specificity: Score, prevalence: float) -> PredictiveValues:
    """By Bayes' rule, so for a clinic in which the sensitivity and the specificity stay as they are."""
    if not 0 < prevalence < 1:
        raise LesionlabError(f"A prevalence is a share between 0 and 1, such as 0.05 for 5%. It was {prevalence}.")
    odds = prevalence / (1 - prevalence)
    ppv = _share_right(sensitivity, _complement(specificity), odds)
    npv = _share_right(specificity, _complement(sensitivity), 1 / odds)
    return PredictiveValues(prevalence=prevalence, ppv=ppv, npv=npv, referred_per_cancer=reciprocal(ppv))


def reciprocal(score: Score | None) -> Score | None:
    return Score(value=1 / score.value, low=1 / score.high, high=1 / score.low) if score and score.low else None


def specificity_at(of: Binary, sensitivity: float) -> Score | None:
    """The specificity at the highest cut-off that reaches this sensitivity on these same images.

    The interval is ours. It joins the doubt about where that cut-off lies to the doubt about the specificity there.
    """
    if not of.two_sided:
        return None
    scores, groups = of.scores[of.positive], np.unique(of.groups[of.positive], return_inverse=True)[1]
    cut_offs = np.unique(scores)[::-1].tolist()

    def specificity_once(limit: str) -> Score:
        """At the first cut-off where this limit of the sensitivity reaches the aim, or else with all referred."""

        def reaches(cut_off: float) -> bool:
            found = interval(share(scores >= cut_off, np.ones(len(scores)), groups))
            return bool(getattr(found, limit) >= sensitivity - 1e-12)

        cut_off = [*cut_offs, -np.inf][bisect_left(cut_offs, True, key=reaches)]
        found = interval(share(of.scores < cut_off, of.negative, of.groups))
        assert found
        return found

    found, least, most = map(specificity_once, ("value", "low", "high"))
    return Score(
        value=found.value,
        low=max(found.value - hypot(found.value - least.value, found.value - found.low), 0),
        high=min(found.value + hypot(most.value - found.value, most.high - most.value), 1),
    )


def _complement(score: Score) -> Score:
    return Score(value=1 - score.value, low=1 - score.high, high=1 - score.low)


def _share_right(right: Score, wrong: Score, odds: float) -> Score | None:
    """odds × right / (odds × right + wrong)."""
    if not right.value and not wrong.value:
        return None
    value = odds * right.value / (odds * right.value + wrong.value)
    low, high = 1 - 1 / (1 + odds * _least_ratio(right, wrong)), 1 / (1 + _least_ratio(wrong, right) / odds)
    return Score(value=value, low=min(low, value), high=max(high, value))


def _least_ratio(above: Score, below: Score) -> float:
    """The r at which the lower limit of above − r × below is 0, where distances to limits add as squares.

    This is the method of variance estimates recovery for a ratio (Donner and Zou, Statistical Methods in Medical
    Research 21, 2012).
    """
    product = above.value * below.value
    first, second = above.low * (2 * above.value - above.low), below.high * (2 * below.value - below.high)
    return first / (product + sqrt(max(product**2 - first * second, 0))) if first else 0.0
