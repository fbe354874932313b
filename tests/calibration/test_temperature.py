import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import draw, softmax

from lesionlab.calibration.temperature import calibrated, fit_calibration

LESIONS = np.array([330, 490, 1100, 110, 920, 4000, 150])
MIX = LESIONS / LESIONS.sum()


def test_the_fit_undoes_overconfidence_and_the_training_mix():
    truth, _, (ideal,) = draw(np.random.default_rng(0), LESIONS)
    logits = 2.5 * (ideal + np.log(MIX))
    t, a = fit_calibration(logits, truth, MIX)
    assert (t, a) == pytest.approx((0.4, 1), rel=0.08)
    assert np.abs(calibrated(logits, t, a, MIX) - softmax(ideal)).mean() < 0.005


def test_an_equal_mix_gets_no_prior():
    truth, _, (logits,) = draw(np.random.default_rng(0), 20)
    assert fit_calibration(logits, truth, np.full(7, 1 / 7))[1] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("margin", [1, 5, 50])
def test_a_few_right_answers_do_not_make_a_model_certain(margin):
    logits, mix = margin * np.eye(2)[[0, 0, 1, 1]], np.array([0.3, 0.7])
    top = calibrated(logits, *fit_calibration(logits, np.array([0, 0, 1, 1]), mix), mix)[[0, 2], [0, 1]]
    assert ((top > 0.6) & (top < 0.99)).all()


@given(st.integers(0, 1000), st.integers(1, 12), st.sampled_from([0, 1e-3, 1, 1e3]))
def test_any_validation_side_gives_a_positive_temperature_and_probabilities(seed, count, scale):
    random = np.random.default_rng(seed)
    logits, mix = (scale * random.normal(size=(count, 3))).astype(np.float32), np.array([0, 0.2, 0.8])
    t, a = fit_calibration(logits, random.integers(3, size=count), mix)
    assert t > 0
    np.testing.assert_allclose(calibrated(logits, t, a, mix).sum(axis=1), 1)


def test_one_source_and_labels_that_span_classes_change_nothing():
    truth, _, (logits,) = draw(np.random.default_rng(0), [3, 9, 20, 0, 10, 80, 2])
    alone = fit_calibration(logits, truth, MIX)
    assert fit_calibration(logits, truth, MIX, np.full(len(truth), "clinic")) == alone
    assert fit_calibration(np.r_[logits, logits], np.r_[truth, np.full(len(truth), -1)], MIX) == alone


def two_sources(first, second, sharper=1):
    """The fit on two sources with these lesions in each class. The second's logits are too sharp by `sharper`."""
    random = np.random.default_rng(0)
    (truth, _, (logits,)), (other_truth, _, (other,)) = draw(random, first), draw(random, second)
    sources = np.repeat(["first", "second"], [len(truth), len(other_truth)])
    return fit_calibration(np.r_[logits, sharper * other], np.r_[truth, other_truth], MIX, sources)


def test_a_large_source_does_not_drown_a_smaller_one_and_a_tiny_one_has_little_say():
    assert two_sources(2000, 100, 3)[0] == pytest.approx(two_sources(1000, 1000, 3)[0], rel=0.1)
    assert two_sources(1000, [1, 0, 0, 0, 0, 1, 0], 3)[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("second", [[0, 0, 0, 0, 500, 500, 0], [0, 0, 0, 0, 0, 500, 0]])
def test_classes_that_a_source_lacks_are_not_taken_to_be_rare(second):
    assert two_sources(500, second) == pytest.approx((1, 0), abs=0.08)
