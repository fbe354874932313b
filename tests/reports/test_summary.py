from results import card_of, result_of, split_of

from lesionlab.reports.summary import cautions, opening


def test_the_opening_counts_the_malignant_images_that_were_missed():
    result = result_of(each=100)
    missed = (result.outcomes.rows["label"].isin(["akiec", "bcc", "mel"]) & ~result.outcomes.answers.refer).sum()
    text = " ".join(opening(result))
    assert missed and f"missed {missed} of 300" in text
    assert "700 images of 350 lesions or patients" in text and "would give 14%" in text


def test_the_chance_level_is_that_of_the_classes_present():
    assert "guessing among them would give 50%" in opening(result_of(labels=["mel", "nv"]))[0]


def test_scarce_data_is_named_and_folds_are_suggested():
    card = card_of(thresholds={"scarce": ["df"], "refer_scarce": True})
    [caution] = cautions(result_of(card, split=split_of()))
    assert "every image is referred" in caution and "dermatofibroma" in caution and "--folds" in caution


def test_ample_data_needs_no_caution():
    assert list(cautions(result_of(each=100))) == []


def test_generated_lesions_and_a_class_that_the_model_lacks_are_pointed_out():
    generated, lacking = cautions(result_of(card_of(image_kind="generated"), labels=["mel", "nv", "odd"], each=200))
    assert "say nothing about real skin" in generated
    assert "no class for odd (200)" in lacking


def test_the_opening_says_how_many_images_each_score_leaves_out():
    text = " ".join(opening(result_of(labels=["mel", "nv", "odd"], each=200)))
    assert "scored on the 400 whose label" in text
    assert "leaves out 200 images" in text
