import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from simulated import MALIGNANCY, outcomes_of
from sklearn import metrics

from lesionlab.errors import LesionlabError
from lesionlab.metrics.scores import score

TWO = {"classes": ["mel", "nv"]}


def referral_of(caught, missed, cleared, alarms):
    labels = ["mel"] * (caught + missed) + ["nv"] * (cleared + alarms)
    return score(outcomes_of(labels, np.eye(2)[[0] * caught + [1] * (missed + cleared) + [0] * alarms], **TWO))


@given(st.integers(0, 2**32), st.integers(1, 80), st.sampled_from([3, 10, 1000]))
def test_predictive_values_and_specificity_at_95_equal_scikit_learns(seed, malignant, levels):
    random = np.random.default_rng(seed)
    labels = np.array(["mel"] * malignant + ["nv"] * 30 + ["of unknown malignancy"] * 3)
    risk = random.integers(levels + 1, size=len(labels)) / levels
    referral = score(outcomes_of(labels, np.column_stack([risk, 1 - risk]), **TWO)).referral
    truth, risk = labels[:-3] == "mel", risk[:-3]
    alarms, caught, _ = metrics.roc_curve(truth, risk, drop_intermediate=False)
    assert referral.specificity_at_95.value == pytest.approx(1 - alarms[caught >= 0.95].min())
    assert referral.prevalence == truth.mean()
    for values in (referral, *referral.at_prevalence):
        weights = np.where(truth, values.prevalence / malignant, (1 - values.prevalence) / 30)
        expected = metrics.precision_score(
            truth, risk >= 0.3, average=None, sample_weight=weights, zero_division=np.nan
        )
        found = [each.value if each else np.nan for each in (values.npv, values.ppv)]
        assert found == pytest.approx(expected, nan_ok=True)


def test_a_worked_example_at_one_in_a_hundred():
    # Of 10,000 images, 90 of the 100 malignant ones are referred, and 1,980 of the 9,900 benign ones.
    scores = referral_of(90, 10, 160, 40)
    found = scores.referral.at(0.01)
    assert (found.ppv.value, found.npv.value) == pytest.approx((90 / 2070, 7920 / 7930))
    assert (found.referred_per_cancer.value, scores.referral.referred_per_cancer.value) == pytest.approx((23, 130 / 90))
    assert [row[0] for row in scores.predictive_table()[1:]] == ["33.3% (this data)", "1%", "5%", "20%"]
    assert "33.3% (this data)" in str(scores)


@pytest.mark.parametrize("counts", [(90, 10, 160, 40), (9, 0, 20, 0), (1, 5, 2, 7)])
def test_a_lower_limit_is_where_the_two_sides_doubts_just_cover_the_gap(counts):
    referral = referral_of(*counts).referral
    caught, cleared = referral.sensitivity, referral.specificity

    def gap(ppv):
        right, wrong = (1 - ppv) * 0.05, ppv * 0.95
        doubt = np.hypot(right * (caught.value - caught.low), wrong * (cleared.value - cleared.low))
        return right * caught.value - wrong * (1 - cleared.value) - doubt

    assert referral.at(0.05).ppv.low == pytest.approx(brentq(gap, 0, 1))


@pytest.mark.parametrize(("malignant", "bounded"), [(71, False), (72, True)])
def test_specificity_at_95_has_a_floor_once_a_cut_off_is_sure_to_reach_95(malignant, bounded):
    found = referral_of(malignant, 0, 100, 0).referral.specificity_at_95  # 0.95 ** 72 is just under 0.025
    assert (found.value, found.low > 0) == (1, bounded)


def test_an_answer_that_no_image_gets_has_no_predictive_value():
    everything, nothing = referral_of(5, 0, 0, 5).referral, referral_of(0, 5, 5, 0).referral
    assert (everything.npv, everything.at(0.2).npv, everything.at(0.2).ppv.value) == (None, None, pytest.approx(0.2))
    assert (nothing.ppv, nothing.referred_per_cancer, nothing.at(0.2).referred_per_cancer) == (None, None, None)


def test_one_side_alone_gives_no_predictive_values():
    scores = score(outcomes_of(["mel"] * 3, [[0.9, 0.1]] * 3, malignancy=MALIGNANCY, **TWO))
    assert (scores.referral.ppv, scores.referral.at_prevalence, scores.predictive_table()) == (None, [], [])
    with pytest.raises(LesionlabError, match="both malignant and benign"):
        scores.referral.at(0.1)


@pytest.mark.parametrize("prevalence", [0, 1, 5, -0.1, np.nan])
def test_a_prevalence_must_be_a_share(prevalence):
    with pytest.raises(LesionlabError, match=r"0\.05 for 5%"):
        referral_of(9, 1, 8, 2).referral.at(prevalence)
