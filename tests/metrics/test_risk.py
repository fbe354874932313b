from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import t
from simulated import CLASSES, MALIGNANCY, draw, outcomes_of, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from lesionlab.metrics.curves import decision_curve
from lesionlab.metrics.risk import calibration_slope
from lesionlab.metrics.scores import score

TWO = {"classes": ["mel", "nv"]}
COARSE = MALIGNANCY | {"benign": False, "malignant": True}
MALIGNANT = np.array(list(MALIGNANCY.values()))
LESIONS = np.array([3, 5, 11, 1, 9, 80, 2])


def drawn(lesions, change=lambda logits: logits, seed=0):
    truth, groups, (logits,) = draw(np.random.default_rng(seed), lesions, (1.5,))
    return outcomes_of(np.array(CLASSES)[truth], softmax(change(logits)), groups, malignancy=COARSE)


@pytest.mark.parametrize("seed", range(5))
def test_the_scores_equal_scikit_learns_and_scipys_at_the_datas_mix(seed):
    outcomes = drawn(3 * LESIONS, seed=seed)
    weighted = outcomes.answers.probabilities * np.bincount(outcomes.truth)
    risk, truth = weighted[:, MALIGNANT].sum(axis=1) / weighted.sum(axis=1), MALIGNANT[outcomes.truth]
    found = score(outcomes).referral
    assert found.brier.value == pytest.approx(brier_score_loss(truth, risk))
    fit = LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-10).fit(logit(risk)[:, None], truth)
    assert found.calibration_slope.value == pytest.approx(fit.coef_.item(), abs=1e-5)
    shift = brentq(lambda shift: expit(logit(risk) + shift).sum() - truth.sum(), -9, 9)
    assert found.calibration_intercept.value == pytest.approx(shift, abs=1e-5)


@pytest.mark.parametrize(
    ("change", "slope", "intercept"),
    [(lambda logits: logits, 1, 0), (lambda logits: logits - MALIGNANT, 1, 1)],
    ids=["right for equal classes", "too low by 1"],
)
def test_calibration_is_judged_apart_from_the_class_mix(change, slope, intercept):
    found = score(drawn(200 * LESIONS, change)).referral
    assert (found.calibration_slope.value, found.calibration_intercept.value) == pytest.approx(
        (slope, intercept), abs=0.06
    )


def test_the_slopes_interval_is_near_that_of_refitting_without_each_group():
    of = drawn(20).referral
    log_odds, regression = logit(of.risk)[:, None], LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-8)
    kept = [of.groups >= 0, *(of.groups != group for group in set(of.groups))]
    whole, *others = (regression.fit(log_odds[each], of.positive[each]).coef_.item() for each in kept)
    moves = np.square(np.array(others) - whole)
    reach = t.ppf(0.975, moves.sum() ** 2 / (moves @ moves)) * moves.sum() ** 0.5
    found = calibration_slope(of)
    assert (found.high - found.low) / 2 == pytest.approx(reach, rel=0.1)


def test_overconfidence_gives_a_slope_under_1():
    assert score(drawn(200, lambda logits: 2 * logits)).referral.calibration_slope.high < 0.7


def test_a_mix_that_the_probabilities_carry_is_divided_out():
    plain, leaning = drawn(LESIONS), drawn(LESIONS, lambda logits: logits + np.log(LESIONS))
    leaning = replace(leaning, answers=replace(leaning.answers, mix=LESIONS / LESIONS.sum()))
    np.testing.assert_allclose(leaning.referral.risk, plain.referral.risk)


def test_benign_or_malignant_truth_moves_the_odds_to_its_prevalence():
    outcomes = drawn(LESIONS)
    truth = MALIGNANT[outcomes.truth]
    coarse = replace(outcomes, rows=outcomes.rows.assign(label=np.where(truth, "malignant", "benign")))
    expected = expit(logit(outcomes.answers.malignant) - logit(3 / 7) + logit(truth.mean()))
    np.testing.assert_allclose(coarse.referral.risk, expected)


@pytest.mark.parametrize("risks", [[0.9] * 6 + [0.1] * 6, [0.5] * 12, [1] * 6 + [0] * 6, [0.9] * 5 + [0.1] * 7])
def test_no_slope_is_given_where_none_fits_best(risks):
    found = score(outcomes_of(["mel"] * 6 + ["nv"] * 6, [[each, 1 - each] for each in risks], **TWO)).referral
    assert found.calibration_slope is None
    assert found.brier


def test_a_worked_decision_curve():
    # Four of eight are malignant, so the probabilities stay as they are. The model refers from 0.3.
    risks = [0.9, 0.6, 0.25, 0.05, 0.55, 0.35, 0.15, 0.05, 0.9]
    unfamiliar = np.arange(9) == 3
    outcomes = outcomes_of([*["mel"] * 4, *["nv"] * 4, "?"], [[p, 1 - p] for p in risks], unfamiliar=unfamiliar, **TWO)
    curve = decision_curve(outcomes).set_index("threshold") * 8
    assert curve.loc[0.2].to_dict() == pytest.approx(
        {"probability": 4 - 2 / 4, "referral": 3 - 2 / 4, "all": 4 - 4 / 4}
    )
    assert curve.loc[0.5].to_dict() == pytest.approx({"probability": 3 - 1, "referral": 3 - 2, "all": 0})
    assert decision_curve(outcomes.take([0, 1])) is None
