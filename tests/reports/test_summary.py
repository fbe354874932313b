from dataclasses import replace

import pytest
from results import card_of, result_of, split_of

from lesionlab.metrics.intervals import Score
from lesionlab.reports.summary import cautions, opening
from lesionlab.runs.result import Paper

MODEST = {"sensitivity": 0.5, "coverage": 0.5}  # aims that the simulated model reaches


def test_the_opening_counts_the_malignant_images_that_were_missed():
    result = result_of(each=100)
    missed = (result.outcomes.rows["label"].isin(["akiec", "bcc", "mel"]) & ~result.outcomes.answers.refer).sum()
    text = " ".join(opening(result))
    assert missed and f"missed {missed} of 300" in text
    assert "700 images of 350 lesions or patients" in text and "would give 14%" in text


def test_the_chance_level_is_that_of_the_classes_present():
    assert "guessing among them would give 50%" in opening(result_of(labels=["mel", "nv"]))[0]


def test_scarce_data_is_named_and_folds_are_suggested():
    card = card_of(thresholds=MODEST | {"scarce": ["df"], "refer_scarce": True})
    [caution] = cautions(result_of(card, split=split_of()))
    assert "every image was referred" in caution and "dermatofibroma" in caution and "--folds" in caution
    assert "--folds" not in next(cautions(result_of(card, split=split_of(brought=["test"]))))


def test_what_was_scarce_in_some_folds_is_not_said_of_all():
    cards = [card_of(thresholds=MODEST | {"scarce": ["df"]})] * 2
    cards.append(card_of(thresholds=MODEST | {"scarce": ["df", "vasc"], "refer_scarce": True}))
    [caution] = cautions(result_of(cards[0], each=100, fold_cards=cards))
    assert "every image was referred in 1 of the 3 folds" in caution
    assert "included dermatofibroma." in caution and "vascular lesion in 1 of the 3 folds" in caution


@pytest.mark.parametrize(
    ("value", "high", "said"),
    [
        (0.95, 0.99, None),
        (0.9, 0.96, "was 90.0% (95% interval 80.0% to 96.0%), under its aim of 95%. The interval still reaches"),
        (0.9498, 0.99, "was 94.98% "),
        (0.9, 0.9497, "to 94.97%), under its aim of 95%. The whole interval is under"),
    ],
)
def test_a_sensitivity_under_its_aim_is_pointed_out(value, high, said):
    result = result_of(card_of(thresholds={"coverage": 0.5}), each=100)
    referral = result.scores.referral.model_copy(update={"sensitivity": Score(value=value, low=0.8, high=high)})
    found = list(cautions(replace(result, scores=result.scores.model_copy(update={"referral": referral}))))
    assert [said in caution for caution in found] == [True] * bool(said)


def test_a_coverage_under_its_aim_is_pointed_out_but_not_for_a_model_without_cut_offs():
    card = card_of(thresholds=MODEST | {"coverage": 0.999})
    overall, classes = cautions(result_of(card, each=200))
    assert "short lists that held the truth was" in overall and "aim of 99.9%. The whole interval" in overall
    assert "melanoma" in classes
    assert list(cautions(result_of(card.model_copy(update={"images": {"train": 9}}), each=200))) == []


def test_groups_are_called_lesions_only_where_there_are_ids():
    result = result_of()
    nameless = replace(result.dataset, rows=result.dataset.rows.assign(lesion=""))
    assert "140 images in 70 groups" in opening(replace(result, dataset=nameless))[0]


@pytest.mark.parametrize("copied", [0, 0.4])
def test_a_papers_test_is_said_to_hold_copies_only_if_it_does(copied):
    result = result_of(split=split_of())
    text = " ".join(opening(replace(result, paper=Paper("LCNet", None, result.scores, copied))))
    assert ("have a copy" in text) == bool(copied)


def test_ample_data_needs_no_caution():
    assert list(cautions(result_of(card_of(thresholds=MODEST), each=100))) == []


def test_generated_lesions_and_a_class_that_the_model_lacks_are_pointed_out():
    generated, lacking = cautions(
        result_of(card_of(thresholds=MODEST, image_kind="generated"), labels=["mel", "nv", "odd"], each=200)
    )
    assert "say nothing about real skin" in generated
    assert "no class for odd (200)" in lacking


def test_the_opening_says_how_many_images_each_score_leaves_out():
    text = " ".join(opening(result_of(labels=["mel", "nv", "odd"], each=200)))
    assert "scored on the 400 whose label" in text
    assert "leaves out 200 images" in text
