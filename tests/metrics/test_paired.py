import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from promises import paired_results
from scipy.stats import binomtest

from lesionlab.metrics.estimates import share
from lesionlab.metrics.paired import differences, holm


def accuracies(wins, losses, ties, views=1):
    counts = np.array([wins, losses, ties]) * views
    groups = np.arange(counts.sum()) // views
    return [share(np.repeat(hits, counts), np.ones(len(groups)), groups) for hits in ([1, 0, 1], [0, 1, 1])]


@given(st.integers(0, 20), st.integers(0, 20), st.integers(1, 60), st.integers(1, 3))
def test_accuracy_gets_mcnemars_exact_test_on_the_groups(wins, losses, ties, views):
    first, second = accuracies(wins, losses, ties, views)
    (gap, p_value), (mirrored, same_p) = differences([(first, second), (second, first)])
    assert p_value == pytest.approx(binomtest(wins, wins + losses).pvalue if wins + losses else 1, abs=0.03)
    assert gap.value == pytest.approx((wins - losses) / (wins + losses + ties))
    assert (p_value <= 0.05) == (gap.low > 0 or gap.high < 0)
    assert -1 <= gap.low <= gap.value <= gap.high <= 1
    assert gap.low < gap.high
    assert (mirrored.low, mirrored.high, same_p) == pytest.approx((-gap.high, -gap.low, p_value))


def test_models_that_always_agree_may_still_differ_on_unseen_groups():
    ((gap, p_value),) = differences([accuracies(0, 0, 100)])
    reach = binomtest(0, 100).proportion_ci().high
    assert (gap.low, gap.high, p_value) == pytest.approx((-reach, reach, 1))


def test_holms_correction_steps_down():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


@pytest.mark.parametrize("lesions", [3, 10, 100])
def test_equal_models_are_seldom_told_apart(lesions):
    assert paired_results(lesions, (2.0, 2.0), draws=80)["significant"].mean() <= 0.09


def test_a_better_model_is_found_and_the_interval_holds_its_lead():
    found = paired_results(100, (2.3, 2.0), draws=40)
    assert found["significant"]["balanced_accuracy"] >= 0.9
    assert found["held"].mean() >= 0.9
