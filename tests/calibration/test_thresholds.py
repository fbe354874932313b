import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from promises import SIZES, cut_off_results, source_results
from simulated import CLASSES, MALIGNANCY, draw, softmax

from lesionlab.calibration.thresholds import fit_thresholds


def fitted(melanomas, groups=None, malignancy=MALIGNANCY):
    """Thresholds from melanomas with these probabilities, and no nevus."""
    probabilities, count = np.column_stack([melanomas, 1 - np.asarray(melanomas)]), len(melanomas)
    groups = np.arange(count) if groups is None else groups
    return fit_thresholds(probabilities, np.zeros(count, int), groups, ["mel", "nv"], malignancy, 0.95, 0.9)


def test_single_images_get_the_split_conformal_cut_offs():
    # Of 39, floor(40 × 0.05) is the second lowest and floor(40 × 0.1) the fourth.
    found = fitted(np.arange(1, 40) / 100)
    assert (found.refer, found.candidates["mel"]) == pytest.approx((0.02, 0.04), rel=1e-3)
    assert (found.scarce, found.candidates["nv"], found.refer_scarce) == (["nv"], 0, False)


@pytest.mark.parametrize(
    ("groups", "scarce", "refer_scarce"), [(8, True, True), (9, False, True), (18, False, True), (19, False, False)]
)
def test_too_few_groups_include_and_refer_everything_however_many_images_they_have(groups, scarce, refer_scarce):
    found = fitted(np.full(200, 0.3), np.arange(200) % groups)
    assert ("mel" in found.scarce, found.candidates["mel"] == 0) == (scarce, scarce)
    assert (found.refer_scarce, found.refer == 0) == (refer_scarce, refer_scarce)


def test_float32_noise_cannot_flip_the_image_that_set_a_cut_off():
    assert fitted(np.full(30, 0.3)).refer < np.float32(0.3) * (1 - 1e-5)


def test_an_image_that_is_more_likely_malignant_than_not_is_always_referred():
    assert fitted(np.full(100, 0.999)).refer <= 0.5


def test_a_model_that_lacks_either_kind_of_class_refers_everything():
    no_malignant = fitted(np.full(30, 0.3), malignancy={"mel": False, "nv": False})
    assert (no_malignant.refer, no_malignant.refer_scarce) == (0, True)
    assert fitted(np.full(30, 0.3), malignancy={"mel": True, "nv": True}).refer < 0.99


def test_unknown_malignancy_gives_no_referral():
    assert fitted(np.full(30, 0.3), malignancy={"mel": True, "nv": None}).refer is None


@given(st.integers(0, 1000), st.integers(1, 40), st.floats(0.5, 0.99))
def test_the_validation_images_themselves_meet_the_promise(seed, lesions, promise):
    truth, groups, (logits,) = draw(np.random.default_rng(seed), lesions, (1.0,), patients=True)
    probabilities, malignant = softmax(logits), np.array(list(MALIGNANCY.values()))
    found = fit_thresholds(probabilities, truth, groups.astype(str), CLASSES, MALIGNANCY, promise, promise)
    assert (probabilities[malignant[truth]][:, malignant].sum(axis=1) >= found.refer).mean() >= promise
    for index, code in enumerate(CLASSES):
        own = probabilities[truth == index]
        assert ((own[:, index] >= found.candidates[code]) | (own.argmax(axis=1) == index)).mean() >= promise


@pytest.mark.parametrize(("size", "most_candidates"), [("3", 7), ("10", 3), ("100", 2), ("HAM10000", 2.3)])
def test_referral_and_candidates_keep_their_promises_on_new_lesions(size, most_candidates):
    found = cut_off_results(SIZES[size], draws=60)
    assert found["sensitivity"] >= 0.945
    assert found["coverage"] >= 0.885  # in the worst class, with the simulation's own noise
    assert found["candidates"] <= most_candidates


@given(st.integers(0, 1000), st.integers(1, 40))
def test_one_source_changes_nothing(seed, lesions):
    truth, groups, (logits,) = draw(np.random.default_rng(seed), lesions, patients=True)
    rows = (softmax(logits), truth, groups, CLASSES, MALIGNANCY, 0.95, 0.9)
    assert fit_thresholds(*rows, np.full(len(truth), "clinic")) == fit_thresholds(*rows)


def test_a_harder_source_gets_the_promises_that_the_average_would_deny_it():
    kept, ignored = (source_results(34, 1.5, draws=30, by_source=each) for each in (True, False))
    assert kept["second sensitivity"] >= 0.945 > 0.925 > ignored["second sensitivity"]
    assert kept["second coverage"] >= 0.895 > 0.85 > ignored["second coverage"]


@pytest.mark.parametrize(("small", "refer"), [([0.001, 0.002], 0.3), ([0.001, 0.002, 0.1, *[0.4] * 16], 0.1)])
def test_a_small_sources_two_worst_lesions_do_not_set_the_cut_off(small, refer):
    melanomas, sources = np.r_[np.full(200, 0.3), small], np.repeat(["large", "small"], [200, len(small)])
    rows = np.column_stack([melanomas, 1 - melanomas]), np.zeros(len(sources), int), np.arange(len(sources))
    assert fit_thresholds(*rows, ["mel", "nv"], MALIGNANCY, 0.95, 0.9, sources).refer == pytest.approx(refer, rel=1e-3)


def test_a_label_that_spans_classes_counts_toward_referral_only():
    shares = np.r_[np.arange(1, 40) / 100, np.zeros(9)]  # 39 labelled "malignant", then 9 "benign"
    rows = np.column_stack([1 - shares, shares]), np.full(48, -1), np.arange(48), ["nv", "mel"]
    found = fit_thresholds(*rows, MALIGNANCY, 0.95, 0.9, malignant=shares > 0)
    assert (found.refer, found.scarce) == (pytest.approx(0.02, rel=1e-3), ["nv", "mel"])
    assert fit_thresholds(*rows, MALIGNANCY, 0.95, 0.9).refer_scarce
