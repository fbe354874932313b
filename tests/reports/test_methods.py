from dataclasses import replace

import pytest
from results import card_of, held_out_sources, result_of, split_of

from lesionlab.reports.methods import methods


@pytest.fixture(scope="module")
def run():
    return result_of(split=split_of())


@pytest.mark.parametrize(
    ("phrase", "key", "used", "unused"),
    [
        ("bilateral filter", "bilateral", True, False),
        ("segmented", "segment", True, False),
        ("the middle 224 × 224", "crop", 0.9, 1),
        ("random weights", "weights", "none", "pretrained"),
        ("random weights", "network", "dcnn", "resnet18"),
        ("resampled to 500 images", "per_class", 500, 0),
        ("class-weighted", "loss", "weighted", "plain"),
        ("highest validation AUC", "keep", "best", "last"),
        ("moving average", "average", 0.1, 0),
        ("growing from 128 to 224 pixels", "start_scale", 0.5, 1),
        ("growing", "start_scale", 0.5, 0.95),
        ("vignetting", "vignette", 0.1, 0),
        ("noise", "noise", 0.02, 0),
        ("flipped or turned views", "views", 8, 1),
        ("temperature", "calibrate", True, False),
    ],
)
def test_a_step_is_described_only_if_it_was_taken(run, phrase, key, used, unused):
    assert phrase in methods(replace(run, card=card_of(recipe={key: used})))
    assert phrase not in methods(replace(run, card=card_of(recipe={key: unused})))


def test_an_adapted_model_is_not_said_to_have_been_trained(run):
    text = methods(replace(run, card=card_of(adapted=True)))
    assert "logistic regression" in text and "epoch" not in text and "augmented" not in text


def test_a_brought_side_is_not_said_to_have_been_drawn(run):
    text = methods(replace(run, split=split_of(brought=["test"], train=8, validation=2, test=2, left_out=2)))
    assert "The test images were given as such with the data. The validation images were drawn by group" in text
    assert "14 images had to be left out" in text


def test_that_no_group_is_on_two_sides_is_checked_before_it_is_said(run):
    assert "No group was on two sides" in methods(run)
    joined = replace(run.split.dataset, rows=run.split.dataset.rows.assign(group="one"))
    assert "1 group had images on two sides" in methods(replace(run, split=replace(run.split, dataset=joined)))


def test_a_setting_without_a_sentence_is_named_once_it_differs_from_its_default(run):
    assert "Other settings" not in methods(replace(run, card=card_of(recipe={"epochs": 3})))
    card = card_of(recipe={"epsilon": 0.01})
    card = card.model_copy(update={"recipe": card.recipe | {"mixup": 0.2}})
    assert "their defaults: epsilon = 0.01 and mixup = 0.2." in methods(replace(run, card=card))


@pytest.mark.parametrize("recipe", [{"size": 64}, {"epochs": 1}])
def test_images_that_had_no_smaller_size_are_not_said_to_grow(run, recipe):
    assert "growing" not in methods(replace(run, card=card_of(recipe={"start_scale": 0.5} | recipe)))


@pytest.mark.parametrize("in_folds", [False, True])
@pytest.mark.parametrize(
    ("sources", "by_source", "told_apart"),
    [(1, True, False), (2, True, True), (2, False, False), (5, True, False)],  # five would each be too small
)
def test_sources_are_spoken_of_only_where_they_were_told_apart(run, sources, by_source, told_apart, in_folds):
    split = replace(split_of(sources=sources, train=4, validation=4, test=4), by_source=by_source)
    changes = {"split": None, "folds": [run.scores] * 2, "fold_splits": [split] * 2} if in_folds else {"split": split}
    text = methods(replace(run, **changes))
    for phrase in ("stratified by source and class", "in each source", "Each source's class mix"):
        assert (phrase in text) == told_apart


@pytest.mark.parametrize("adapted", [False, True])
@pytest.mark.parametrize("loss", ["adjusted", "weighted", "plain"])
@pytest.mark.parametrize("asked", [False, True])
def test_each_sources_mix_is_allowed_for_as_the_run_did_it(run, adapted, loss, asked):
    card = card_of(recipe={"loss": loss, "adjust_sources": asked}, adapted=adapted)
    text = methods(replace(run, card=card, split=split_of(sources=2)))
    assert ("Each source's class mix" in text) == (asked and loss == "adjusted" and not adapted)
    assert ("weighted so that each source" in text) == (asked and adapted)


@pytest.mark.parametrize(("searched", "by_source"), [(True, True), (False, True), (True, False)])
def test_the_search_for_second_photographs_is_named_only_if_it_made_the_groups(run, searched, by_source):
    changes = {"dataset": replace(run.dataset, searched=searched), "split": replace(run.split, by_source=by_source)}
    assert ("second photographs" in methods(replace(run, **changes))) == (searched and by_source)


def test_a_side_that_was_only_partly_brought_is_said_to_be(run):
    split = split_of(brought=["test"])
    split.dataset.rows.loc[split.sides["test"][4:], "side"] = ""
    text = methods(replace(run, split=split))
    assert (
        "4 of the test images were given" in text and "validation images and the other test images were drawn" in text
    )


def test_images_without_a_patient_are_counted(run):
    def with_patients(count):
        rows = run.dataset.rows.assign(patient=["P"] * count + [""] * (140 - count))
        return methods(replace(run, dataset=replace(run.dataset, rows=rows)))

    assert "The data has no patient ids" in with_patients(0) and "40 images had no patient id" in with_patients(100)
    assert "no patient id" not in with_patients(140)


@pytest.mark.parametrize(("by_ids", "public"), [(False, []), (True, []), (False, ["ham10000"])])
def test_an_evaluation_says_how_it_looked_for_seen_lesions(by_ids, public):
    text = methods(result_of(card_of(datasets=public), by_ids=by_ids))
    assert ("their lesion or patient ids" in text, "known overlaps" in text) == (by_ids, bool(public))


def test_only_the_libraries_that_were_used_are_named(run):
    assert "made with lesionlab 0.1.0, PyTorch 2.11.0 and timm 1.0.30, and" in methods(run)
    assert "timm" not in methods(replace(run, card=card_of(recipe={"network": "dcnn"})))
    assert "adapted with lesionlab 0.1.0, and" in methods(replace(run, card=card_of(adapted=True)))


def test_the_prevalence_and_the_mix_go_with_the_scores_that_need_them(run):
    text = methods(run)
    assert f"malignancy, 42.9%, the positive predictive value was {run.scores.referral.ppv}" in text
    assert "own class mix, the diagnosis's calibration error" in text


def test_truth_that_is_only_benign_or_malignant_gets_no_sentence_on_diagnoses():
    text = methods(result_of(labels=["benign", "malignant"]))
    assert "AUC of malignant against benign" in text and "Brier" in text
    assert "balanced accuracy" not in text and "calibration error" not in text


def test_sources_held_out_are_not_called_cross_validation():
    text = methods(held_out_sources())
    assert "Each of 2 sources was held out in turn" in text and "cross-validation" not in text


def test_a_source_held_out_is_not_said_to_have_been_drawn(run):
    text = methods(replace(run, split=split_of(train=6, validation=2, home_test=2, test=2)))
    assert "The test images were of one source, which was held out" in text
    assert "The validation images and the home test images were drawn" in text
    assert "validation (14 images, 17%), home test (14 images, 17%) and test" in text
