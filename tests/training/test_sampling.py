import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import Recipe, UsageError, load_recipe
from lesionlab.training.optimizers import learning_rate
from lesionlab.training.sampling import draw_epoch, expected_draws, share_out

LABELS = np.repeat([0, 1], [90, 10])
ALONE = np.arange(100)


def test_a_plain_epoch_draws_each_image_once():
    expected = expected_draws(LABELS, ALONE, Recipe())
    assert sorted(draw_epoch(expected, np.random.default_rng(0))) == list(range(100))


def test_a_lesion_with_three_photographs_is_drawn_as_often_as_one_with_one():
    expected = expected_draws(np.zeros(4, int), np.array([7, 7, 7, 8]), Recipe())
    np.testing.assert_allclose(expected, [2 / 3, 2 / 3, 2 / 3, 2])


@pytest.mark.parametrize(
    ("settings", "counts"),
    [({"per_class": 40}, [40, 40]), ({"oversample": 1}, [50, 50]), ({"oversample": 0.5}, [75, 25])],
)
def test_balancing_draws_the_stated_counts(settings, counts):
    np.testing.assert_allclose(np.bincount(LABELS, expected_draws(LABELS, ALONE, Recipe(**settings))), counts)


@given(st.integers(1, 300), st.integers(0, 99))
def test_each_image_is_drawn_its_expected_count_rounded_up_or_down(per_class, seed):
    expected = expected_draws(LABELS, ALONE // 2, Recipe(per_class=per_class))
    drawn = np.bincount(draw_epoch(expected, np.random.default_rng(seed)), minlength=100)
    assert drawn.sum() == 2 * per_class
    assert np.abs(drawn - expected).max() < 1


@given(st.integers(16, 200), st.sampled_from([2, 4]))
def test_processes_share_out_the_batches_that_one_would_make(count, processes):
    shares = np.hstack([share_out(count, 16, rank, processes) for rank in range(processes)])
    np.testing.assert_array_equal(np.sort(shares), share_out(count, 16))


def test_a_batch_that_cannot_be_shared_is_refused():
    with pytest.raises(UsageError, match="batch_size=48"):
        share_out(100, 16, 0, 3)


def test_inverse_time_decay_follows_the_papers_formula():
    rates = [learning_rate(load_recipe("lcnet"), step, 10) for step in (0, 9, 10, 240)]
    assert rates == pytest.approx([0.001, 0.001, 0.001 / 1.04, 0.001 / 1.96])


def test_the_cosine_schedule_warms_up_peaks_and_falls_to_nothing():
    rates = [learning_rate(Recipe(epochs=10, warmup=0.1, learning_rate=1), step, 10) for step in range(100)]
    assert np.argmax(rates) == 10
    assert (rates[10], rates[55], rates[99]) == pytest.approx((1, 0.5, 0), abs=0.001)
