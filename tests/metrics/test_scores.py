import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from results import card_of
from simulated import CLASSES, MALIGNANCY, draw, outcomes_of, simulate, softmax
from sklearn import metrics

from lesionlab.errors import LesionlabError
from lesionlab.metrics.curves import reliability, roc
from lesionlab.metrics.measures import MEASURES
from lesionlab.metrics.scores import Scores, score
from lesionlab.model.answers import decide
from lesionlab.recipes.schema import Recipe
from lesionlab.training.loss import Examples, loss_terms
from lesionlab.training.sampling import expected_draws

TWO = {"classes": ["mel", "nv"]}


@st.composite
def any_outcomes(draw):
    """Few images, many ties, absent classes, and groups that mix classes."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.integers(2, 60))
    labels = ["mel", "nv", *random.choice(CLASSES[draw(st.integers(0, 5)) :], count - 2)]
    weights = random.integers(1, draw(st.sampled_from([2, 4, 1000])), (count, 7))
    groups = random.integers(draw(st.integers(1, count)), size=count)
    return outcomes_of(labels, weights / weights.sum(axis=1, keepdims=True), groups)


def intervals_in(node):
    if isinstance(node, dict):
        yield from [node] if "low" in node else (found for child in node.values() for found in intervals_in(child))


@given(any_outcomes())
@pytest.mark.filterwarnings("ignore:y_pred contains classes", "ignore:The number of unique classes")
def test_scores_equal_scikit_learns(outcomes):
    scores, probabilities = score(outcomes), outcomes.answers.probabilities
    truth, called = outcomes.rows["label"].to_numpy(str), np.array(CLASSES)[probabilities.argmax(axis=1)]
    present = sorted(set(truth))
    assert scores.accuracy.value == pytest.approx(metrics.accuracy_score(truth, called))
    assert scores.balanced_accuracy.value == pytest.approx(metrics.balanced_accuracy_score(truth, called))
    assert scores.macro_f1.value == pytest.approx(metrics.f1_score(truth, called, labels=present, average="macro"))
    assert scores.confusion == metrics.confusion_matrix(truth, called, labels=CLASSES).tolist()
    by_class = metrics.precision_recall_fscore_support(
        truth, called, labels=present, average=None, zero_division=np.nan
    )
    for code, precision, recall, f1, images in zip(present, *by_class, strict=True):
        found, probability = scores.per_class[code], probabilities[:, CLASSES.index(code)]
        assert found.images == images
        assert (found.precision.value if found.precision else np.nan) == pytest.approx(precision, nan_ok=True)
        assert (found.sensitivity.value, found.f1.value) == pytest.approx((recall, f1))
        assert found.specificity.value == pytest.approx((called[truth != code] != code).mean())
        assert found.auc.value == pytest.approx(metrics.roc_auc_score(truth == code, probability))
        expected = metrics.average_precision_score(truth == code, probability)
        assert found.average_precision.value == pytest.approx(expected)
    assert scores.auc.value == pytest.approx(np.mean([scores.per_class[code].auc.value for code in present]))
    malignant = [MALIGNANCY[code] for code in truth]
    assert scores.referral.auc.value == pytest.approx(metrics.roc_auc_score(malignant, outcomes.answers.malignant))


@given(any_outcomes())
def test_every_interval_holds_its_value_and_has_width(outcomes):
    scores = score(outcomes)
    stored = json.loads(json.dumps(scores.model_dump(mode="json"), allow_nan=False))
    assert Scores.model_validate(stored) == scores == score(outcomes)
    for found in intervals_in(stored):
        assert found["low"] <= found["value"] <= found["high"]
        assert found["low"] >= 0 or found in [
            stored["referral"][f"calibration_{key}"] for key in ("slope", "intercept")
        ]
        assert found["high"] - found["low"] > 1e-3


@given(any_outcomes())
def test_copies_and_order_of_images_change_no_interval(outcomes):
    copied = outcomes.take(np.tile(np.arange(len(outcomes))[::-1], 3))
    once, thrice = (list(intervals_in(score(each).model_dump())) for each in (outcomes, copied))
    assert thrice == [pytest.approx(found, abs=1e-7, rel=1e-4) for found in once]


@given(any_outcomes())
def test_roc_curves_are_scikit_learns(outcomes):
    curves = {code: curve for code, one in outcomes.by_class.items() if (curve := roc(one))}
    assert set(curves) == set(outcomes.rows["label"])
    expected = metrics.roc_curve(outcomes.truth == 4, outcomes.answers.probabilities[:, 4], drop_intermediate=False)
    np.testing.assert_allclose(curves["mel"], expected[:2])
    assert metrics.auc(*roc(outcomes.referral)) == pytest.approx(score(outcomes).referral.auc.value)


def test_an_absent_class_has_no_scores():
    scores = score(outcomes_of(["mel", "nv"], np.eye(7)[[4, 3]]))
    assert set(scores.per_class["df"].model_dump().values()) == {0, None}
    assert scores.balanced_accuracy.value == 0.5
    assert "No image is of akiec, bcc, bkl, df, vasc" in str(scores)


def test_one_class_gives_no_auc_and_no_calibration_error():
    outcomes = outcomes_of(["nv", "nv"], [[0.2, 0.8], [0.6, 0.4]], **TWO)
    scores = score(outcomes)
    assert (scores.auc, scores.calibration_error, scores.referral.sensitivity) == (None, None, None)
    assert (reliability(outcomes), roc(outcomes.by_class["nv"]), roc(outcomes.referral)) == ([], None, None)


def test_benign_or_malignant_truth_gives_the_referral_scores():
    labels = ["malignant", "malignant", "benign", "benign", "benign"]
    malignancy = {**MALIGNANCY, "malignant": True, "benign": False}
    probabilities = [[p, 1 - p] for p in (0.9, 0.2, 0.4, 0.1, 0.1)]
    scores = score(outcomes_of(labels, probabilities, malignancy=malignancy, **TWO))
    referral = scores.referral
    assert [referral.sensitivity.value, referral.specificity.value, referral.auc.value] == pytest.approx(
        [1 / 2, 2 / 3, 5 / 6]
    )
    assert (scores.accuracy, scores.balanced_accuracy, scores.coverage, scores.calibration_error) == (None,) * 4
    assert "Referral sensitivity" in str(scores)


def test_a_class_that_the_model_lacks_is_named_and_counts_toward_referral_if_it_can():
    probabilities = [[0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.9, 0.1]]
    malignancy = {**MALIGNANCY, "scc": True, "<b>": None}
    scores = score(outcomes_of(["mel", "nv", "scc", "<b>"], probabilities, malignancy=malignancy, **TWO))
    assert (scores.images, scores.lacking) == (4, {"<b>": 1, "scc": 1})
    assert scores.accuracy.value == scores.per_class["mel"].precision.value == scores.referral.specificity.value == 1
    assert scores.referral.sensitivity.value == 0.5
    assert "scc (1)" in str(scores)
    assert "&lt;b&gt;" in scores._repr_html_()
    assert "<b>" not in scores._repr_html_()


def test_a_label_that_spans_classes_is_not_said_to_be_lacking():
    scores = score(
        outcomes_of(["mel", "nv", "benign"], np.eye(7)[[4, 5, 4]], malignancy=MALIGNANCY | {"benign": False})
    )
    assert scores.spanning == {"benign": ["bkl", "df", "nv", "vasc"]}
    assert (scores.accuracy.value, scores.referral.specificity.value) == (1, 0.5)
    assert "span several of the model's classes: benign (1)" in str(scores) and "no class for" not in str(scores)


def test_each_referral_score_says_how_many_images_it_leaves_out():
    scores = score(outcomes_of(["mel", "nv", "x", "x"], np.eye(2)[[0, 1, 1, 1]], sex=["male"] * 3 + ["female"], **TWO))
    assert [each.referral.left_out for each in (scores, *scores.subgroups["sex"].values())] == [2, 1, 1]
    told = [line.split("  ")[0] for line in str(scores).splitlines() if "leaves out 2 images" in line]
    assert told == [each.title for key, each in scores.shown.items() if key.startswith("referral_") and each.printed]


def test_each_class_has_its_unfamiliar_share():
    scores = score(outcomes_of(["mel"] * 3 + ["nv"], [[1, 0]] * 4, unfamiliar=[True, False, False, False], **TWO))
    assert [each.unfamiliar.value for each in scores.per_class.values()] == pytest.approx([1 / 3, 0])
    assert str(scores.per_class["mel"].unfamiliar) in str(scores)


def test_unknown_malignancy_gives_no_referral_scores():
    referral = score(outcomes_of(["mel", "nv"], np.eye(2), malignancy={"mel": True, "nv": None}, **TWO)).referral
    assert (referral.sensitivity, referral.specificity, referral.auc) == (None, None, None)


def test_unfamiliar_images_are_scored_and_count_as_referred():
    scores = score(outcomes_of(["mel", "nv", "nv"], [[0.1, 0.9]] * 3, unfamiliar=[True, True, False], **TWO))
    assert (scores.accuracy.value, scores.unfamiliar.value) == pytest.approx((2 / 3, 2 / 3))
    assert (scores.referral.sensitivity.value, scores.referral.specificity.value) == (1, 0.5)


def test_accuracy_is_given_for_equal_classes_and_for_the_training_mix():
    outcomes = outcomes_of(["mel", "nv", "nv", "nv"], [[0.95, 0.05], [0.7, 0.3], [0.6, 0.4], [0.2, 0.8]], **TWO)
    scores = score(replace(outcomes, class_mix={"nv": 0.9, "mel": 0.1}))
    assert (scores.accuracy.value, scores.accuracy_at_mix.value) == (0.5, 1)
    assert (scores.candidates.value, scores.coverage.value) == (1.75, 1)
    assert "equally likely" in str(scores)


@pytest.mark.parametrize(
    "settings",
    [{}, {"loss": "weighted"}, *({"loss": "plain"} | more for more in ({}, {"oversample": 0.6}, {"per_class": 50}))],
)
def test_an_uncalibrated_model_gets_the_class_mix_once(settings):
    truth, _, (ideal,) = draw(np.random.default_rng(0), [10, 20, 40, 5, 30, 300, 5], (1.5,))
    mix, recipe = np.bincount(truth) / len(truth), Recipe(**settings)
    expected = expected_draws(truth, np.arange(len(truth)), recipe)
    train = Examples(None, truth, np.eye(len(mix), dtype=bool), None, np.zeros_like(truth), None)
    (offsets, *_), _, weights = loss_terms(train, expected, recipe)
    learnt = softmax(ideal + np.log(np.bincount(truth, expected) * weights) - offsets)  # the loss's optimum
    class_mix = dict(zip(CLASSES, mix, strict=True))
    card = card_of(recipe=settings | {"calibrate": False}, class_mix=class_mix)
    calibrated = replace(outcomes_of(np.array(CLASSES)[truth], softmax(ideal)), class_mix=class_mix)
    scores = score(replace(calibrated, answers=decide(card, learnt, np.zeros(len(truth)))))
    best = softmax(ideal + np.log(mix))
    assert scores.accuracy_at_mix.value == pytest.approx((best.argmax(axis=1) == truth).mean())
    assert scores.calibration_error.value == pytest.approx(score(calibrated).calibration_error.value)
    assert ("equally likely" in str(scores)) == np.allclose(learnt, softmax(ideal))
    np.testing.assert_allclose(decide(card, learnt, np.zeros(len(truth)), mix).probabilities, best)


def test_the_referral_scores_come_first_where_the_class_scores_are_of_one_class():
    scores = score(outcomes_of(["mel", "benign"], [[1, 0]] * 2, malignancy={**MALIGNANCY, "benign": False}, **TWO))
    assert scores.headline == "referral_auc"
    assert str(scores).splitlines()[1].startswith("Referral")


def test_calibration_error_is_taken_at_the_datas_own_mix():
    # At one to three, 0.5 becomes 0.75 for nv, which is right for two of three; 0.1 becomes 27/28, and is right.
    outcomes = outcomes_of(["mel", "nv", "nv", "nv"], [[0.5, 0.5]] * 3 + [[0.1, 0.9]], **TWO)
    assert score(outcomes).calibration_error.value == pytest.approx(3 / 4 * (0.75 - 2 / 3) + 1 / 4 * (1 / 28))
    points = [(each.images, each.confidence, each.accuracy.value) for each in reliability(outcomes)]
    np.testing.assert_allclose(points, [(3, 0.75, 2 / 3), (1, 27 / 28, 1)])


def test_subgroups_cover_each_recorded_trait():
    traits = {"age": [29, 30, 80, np.nan], "sex": ["male", "female", "female", ""], "site": [""] * 4}
    outcomes = outcomes_of(["mel", "nv", "mel", "nv"], np.eye(2)[[1, 1, 0, 1]], **TWO, **traits)
    subgroups = score(outcomes).subgroups
    assert {trait: list(values) for trait, values in subgroups.items()} == {
        "age": ["under 30", "30–44", "75 and over", "unknown"],
        "sex": ["female", "male", "unknown"],
    }
    assert [(each.images, each.accuracy.value) for each in subgroups["sex"].values()] == [(2, 1), (1, 0), (1, 1)]
    assert score(outcomes, subgroups=False).subgroups == {}


def test_free_text_gives_a_bounded_number_of_subgroups():
    (outcomes,) = simulate(np.random.default_rng(0), 5)
    sites = score(replace(outcomes, rows=outcomes.rows.assign(site=outcomes.rows["image"]))).subgroups["site"]
    assert (len(sites), sites["all others"].images) == (21, len(outcomes) - 20)


def test_every_score_of_the_table_is_in_the_json_the_text_and_the_manual():
    scores = score(*simulate(np.random.default_rng(0), 20))
    manual = (Path(__file__).parents[2] / "docs" / "scores.md").read_text(encoding="utf-8")
    assert list(scores.shown) == list(MEASURES)
    assert [
        measure.title for key, measure in MEASURES.items() if measure.text(scores.get(key)) not in str(scores)
    ] == []
    keys = [key for each in (scores, scores.referral, scores.per_class["mel"]) for key, _ in each]
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_scoring_no_image_is_refused():
    with pytest.raises(LesionlabError, match="no image"):
        score(outcomes_of(["mel"], [[1, 0]], **TWO).take([False]))
