import pandas as pd
import pytest

import lesionlab
from lesionlab import UsageError
from lesionlab.commands.reproduce import paper_split
from lesionlab.runs.papers import _claim
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import split_dataset
from lesionlab.tables.options import ReadOptions


def test_the_test_side_of_train_is_set_aside_and_the_runs_can_be_compared(paper_run, tiny_run):
    paper, honest = (pd.read_csv(run.folder / "split.csv") for run in (paper_run, tiny_run))
    assert paper.query("side == 'test'")["image"].tolist() == honest.query("side == 'test'")["image"].tolist()
    assert not set(paper.query("side == 'test'")["group"]) & set(paper.query("side != 'test'")["group"])
    assert "balanced accuracy" in str(lesionlab.compare(tiny_run.folder, paper_run.folder)).lower()


def test_the_dcnn_balances_first_then_splits_80_20_and_the_leak_is_labelled(paper_run):
    split = pd.read_csv(paper_run.folder / "split.csv")
    counts = pd.crosstab(split["label"], split["side"])
    assert (set(counts["train"]), set(counts["paper test"])) == ({120}, {30})
    trained = set(split.query("side == 'train'")["group"])
    assert paper_run.copied_share == split.query("side == 'paper test'")["group"].isin(trained).mean() > 0.9
    assert "leaky" in str(paper_run)
    assert "leak" in (paper_run.folder / "report.html").read_text(encoding="utf-8")
    assert list(paper_run.to_json()) == ["claimed", "copied_share", "paper_protocol", "unseen_lesions"]


@pytest.mark.parametrize("prevalence", [None, "training"])
def test_its_answers_say_that_they_are_not_calibrated(prevalence, paper_run, lesions):
    answers = lesionlab.load_model(paper_run.folder).stream(lesions / "images", prevalence=prevalence, withhold=False)
    assert "not calibrated" in next(answers).message


def test_none_of_our_additions_is_used(paper_run):
    card = lesionlab.load_model(paper_run.folder).card
    assert (card.calibrated, card.temperature, card.prior) == (False, 1, 0)
    assert [card.recipe[key] for key in ("views", "keep", "average", "sample_lesions")] == [1, "last", 0, False]


def test_the_filter_and_segmentation_are_applied_at_prediction(paper_run, lesions):
    model, scored = lesionlab.load_model(paper_run.folder), pd.read_csv(paper_run.folder / "predictions.csv")
    answers = model.stream([lesions / image for image in scored["image"]], withhold=False)
    assert (model.card.preparation.bilateral, model.card.preparation.segment) == (True, True)
    assert [answer.probabilities["mel"] for answer in answers] == pytest.approx(scored["p_mel"].tolist(), abs=1e-5)


def test_lcnet_splits_70_30_by_image(lesions):
    honest = split_dataset(load_dataset(lesions, ReadOptions()), 0)
    rows = paper_split(honest, lesionlab.load_recipe("lcnet"), 0.3).table
    assert sorted(rows["image"]) == sorted(honest.table["image"])
    assert (rows["side"][rows["side"] != "test"] == "paper test").mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("paper", "settings", "claim"),
    [
        ("dcnn", {}, 0.96),
        ("dcnn", {"per_class": 500}, 0.7143),
        ("dcnn", {"size": 32}, 0.7931),
        ("dcnn", {"per_class": 123}, None),
        ("lcnet", {}, 0.76),
        ("lcnet", {"loss": "plain", "oversample": 1}, 0.91),
        ("lcnet", {"segment": False}, None),
        ("lcnet", {"size": 40}, None),
    ],
)
def test_the_claim_is_the_one_made_for_these_settings(paper, settings, claim):
    assert _claim(paper, lesionlab.load_recipe(paper, settings)) == claim


def test_an_unknown_paper_is_refused(lesions):
    with pytest.raises(UsageError, match="dcnn and lcnet"):
        lesionlab.reproduce("resnet", lesions)


def test_a_papers_model_says_that_it_refers_every_image(paper_run):
    assert "every image: it has no fitted" in lesionlab.load_model(paper_run.folder).card.cautions[0]
