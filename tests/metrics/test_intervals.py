import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from promises import WORLDS, interval_coverage
from scipy.stats import binomtest
from sklearn import metrics

from lesionlab.metrics import estimates
from lesionlab.metrics.intervals import interval


def share_of(hits, groups):
    return interval(estimates.share(np.asarray(hits), np.ones(len(hits)), np.asarray(groups)))


@given(st.integers(1, 3000), st.floats(0, 1))
def test_a_share_of_single_images_gets_clopper_and_pearsons_interval(count, share):
    hits = round(count * share)
    found = share_of(np.arange(count) < hits, np.arange(count))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(hits, count).proportion_ci()), abs=1e-6)


def test_images_that_err_independently_narrow_the_interval_of_their_groups():
    groups = np.repeat(np.arange(100), 10)
    together, apart = share_of(groups < 80, groups), share_of(np.random.default_rng(0).random(1000) < 0.8, groups)
    assert apart.high - apart.low < (together.high - together.low) / 2


@pytest.mark.parametrize(
    ("estimate", "reference"),
    [(estimates.auc, metrics.roc_auc_score), (estimates.average_precision, metrics.average_precision_score)],
)
def test_a_groups_influence_is_the_slope_of_scikit_learns_weighted_score(estimate, reference):
    random = np.random.default_rng(0)
    positive, groups = random.random(40) < 0.4, np.arange(40) % 9
    scores = random.integers(8, size=40) + 2.0 * positive
    moved = [reference(positive, scores, sample_weight=1 + 1e-6 * (groups == group)) for group in range(9)]
    slopes = (np.array(moved) - reference(positive, scores)) / 1e-6
    np.testing.assert_allclose(
        estimate(estimates.Binary(scores, positive, positive, ~positive, groups)).influence[0], slopes, atol=1e-6
    )


@pytest.mark.parametrize("lesions", [3, 10, 100])
@pytest.mark.parametrize("world", WORLDS)
def test_intervals_hold_the_truth_without_being_needlessly_wide(lesions, world):
    found = interval_coverage(lesions, WORLDS[world], draws=60)
    assert found["held"].mean() >= 0.95
    assert found["held"].min() >= 0.86  # three standard errors under 0.95
    assert found["width"]["balanced_accuracy"] < 1.75 * found["needed"]["balanced_accuracy"]
