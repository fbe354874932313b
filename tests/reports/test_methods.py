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
        ("growing from about 50%", "start_scale", 0.5, 1),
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
    assert "The test images were given with the data. The validation images were drawn by group" in text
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


@pytest.mark.parametrize(("sources", "adjusted"), [(1, True), (2, True), (2, False)])
def test_sources_are_spoken_of_only_where_there_are_several(run, sources, adjusted):
    card = run.card.model_copy(update={"recipe": run.card.recipe | {"adjust_sources": adjusted}})
    text = methods(replace(run, card=card, split=split_of(sources=sources)))
    assert ("stratified by source and class" in text) == ("in each source" in text) == (sources > 1)
    assert ("Each source's class mix" in text) == (sources > 1 and adjusted)


def test_sources_held_out_are_not_called_cross_validation():
    text = methods(held_out_sources())
    assert "Each of 2 sources was held out in turn" in text and "cross-validation" not in text


def test_a_source_held_out_is_not_said_to_have_been_drawn(run):
    rows = run.split.dataset.rows.assign(source="home")
    rows.loc[run.split.sides["test"], "source"] = "away"
    text = methods(replace(run, split=replace(run.split, dataset=replace(run.split.dataset, rows=rows))))
    assert "The test images were of one source, which was not trained on. The validation images were drawn" in text
    assert "validation (14 images, 17%)" in text
