from dataclasses import replace

import pytest
from results import CLASSES, HISTORY, LAYERS, Page, card_of, held_out_sources, result_of, split_of
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from lesionlab.metrics.scores import Scores
from lesionlab.reports.run_report import write_report
from lesionlab.runs.result import Paper


def page_of(result, folder):
    write_report(folder / "report.html", result)
    return Page(folder / "report.html")


@pytest.fixture(scope="module")
def run():
    return result_of(split=split_of(), history=HISTORY, layers=LAYERS, drawn=dict.fromkeys(CLASSES, 2800))


@pytest.fixture(scope="module")
def page(run, tmp_path_factory):
    return page_of(run, tmp_path_factory.mktemp("report"))


def test_a_report_holds_no_photograph_name_or_id_and_loads_nothing(run, page):
    everything = " ".join([page.html, *page.svgs])
    private = [*run.split.table[["image", "lesion", "group"]].to_numpy().ravel(), *run.outcomes.rows["image"]]
    assert [text for text in private if text in everything] == []
    assert all(address.startswith("data:image/svg+xml;") for address in page.addresses)
    assert not any("<image" in svg for svg in page.svgs)
    assert not page.tags & {"script", "link", "iframe"}
    assert "url(" not in page.html


def test_the_scores_and_the_confusion_matrix_are_scikit_learns(run, page):
    truth, answers = run.outcomes.truth, run.outcomes.diagnosis
    assert page.row("Balanced accuracy")[0] == f"{balanced_accuracy_score(truth, answers):.3f}"
    assert list(map(int, page.row("Melanoma (mel)"))) == confusion_matrix(truth, answers)[CLASSES.index("mel")].tolist()


def test_a_run_shows_both_accuracies_its_subgroups_its_split_and_every_figure(page):
    assert page.row("Accuracy") and page.row("Accuracy at the training mix")
    assert {("Sex", "female"), ("Age", "under 30")} <= {tuple(row[:2]) for row in page.rows}
    assert page.row("All") == ["56", "28", "14", "7", "14", "7"]
    assert page.row("All layers") == ["", "", "8,967"]
    for mark in ("mel: AUC", "Every possible", "Net benefit", "Share that", "2,800", "Loss", "256 × 73 × 73", "found"):
        assert sum(mark in figure for figure in page.figures) == 1


def test_the_same_result_gives_the_same_page(run, page, tmp_path):
    assert page_of(run, tmp_path).html == page.html


def test_labels_stay_text_in_tables_and_figures(tmp_path):
    labels = ["<script>alert(1)</script>", r"$\frac{$ 黑色素瘤", "_a\x01b"]
    result = result_of(
        card_of(labels, recipe={"name": "<i>run</i>"}),
        split=split_of(labels),
        remarks=["<u>"],
        drawn=dict.fromkeys(labels, 3),
    )
    page = page_of(result, tmp_path)
    assert not page.tags & {"script", "i", "u"}
    assert labels[0] in page.text
    assert r"$\frac{$ 黑色素瘤: AUC" in page.figures[0] and "_a b: AUC" in page.figures[0]
    assert "gives no referral" in page.text


@pytest.mark.parametrize("count", [2, 30])
def test_every_class_gets_a_roc_curve(count, tmp_path):
    classes = [f"class {number}" for number in range(count)]
    page = page_of(result_of(card_of(classes), each=4), tmp_path)
    assert all(f"{code}: AUC" in " ".join(page.figures) for code in classes)


def test_truth_that_is_only_benign_or_malignant_gives_the_referral_alone(tmp_path):
    page = page_of(result_of(labels=["benign", "malignant"]), tmp_path)
    assert page.row("Referral sensitivity")
    assert "20 malignant and 20 benign images" in page.text
    assert "Confusion matrix" not in page.text and "Balanced accuracy" not in page.text


@pytest.mark.parametrize("labels", [["nv"], ["mel", "oddity"], ["oddity"]])
def test_scores_that_the_data_cannot_give_never_show_as_numbers(labels, tmp_path):
    words = set(page_of(result_of(labels=labels, each=1), tmp_path).text.replace("%", " ").split())
    assert "Methods" in words and not words & {"nan", "None"}


@pytest.mark.parametrize(("name", "claimant"), [("DCNN", "the DCNN paper"), ("LCNet", "LCNet's notebook")])
def test_a_papers_test_is_labelled_as_leaky_beside_the_claim(name, claimant, run, tmp_path):
    paper = Paper(name, 0.96, result_of(each=6).scores, 0.86)
    split = split_of(train=8, paper_test=2, test=2)
    page = page_of(replace(run, paper=paper, split=split, history=HISTORY.iloc[:, :5], drawn=None), tmp_path)
    assert page.row("Score")[:4:3] == ["Unseen lesions", "Paper's test (leaky)"]
    assert "Paper's test (leaky) images" in page.text
    assert page.row("Accuracy")[3].startswith(f"{paper.protocol.accuracy.value:.3f}")
    assert f"Claimed accuracy96.0% on HAM10000, by {claimant}" in page.text
    assert "86% of its images have a copy" in page.text
    said = page.text[: page.text.index("TRIPOD+AI")]
    assert not any(word in said for word in ("referred", "Candidates", "Calibration error", "No group was"))


@pytest.mark.parametrize("labels", [["mel", "benign"], ["mel", "bcc", "benign"], ["nv", "bkl", "malignant"]])
def test_class_scores_of_a_part_of_the_labels_do_not_head_the_page(labels, tmp_path):
    page = page_of(result_of(labels=labels), tmp_path)
    top = page.text[: page.text.index("This run Fact")]
    assert "Referral AUC" in top and "too few of the labels" in top
    assert "Balanced accuracy" not in top and "guessing" not in top and "balanced accuracy was" not in page.text


def test_every_referral_score_says_how_many_images_it_leaves_out(tmp_path):
    page = page_of(result_of(labels=["mel", "nv", "blob"]), tmp_path)
    told = [row[0] for row in page.rows if "leaves out 20 images" in " ".join(row)]
    assert told[:3] == ["Referral sensitivity", "Referral specificity", "Referral AUC"]
    assert page.text.count("; leaves out 20 images") == 2  # the tiles
    column = next(row for row in page.rows if "Not known" in row).index("Not known")
    *_, female, male = (row for row in page.rows if row[0] == "Sex")
    assert int(female[column]) + int(male[column]) == 20


def test_sources_held_out_open_the_page_and_the_text_and_broken_promises_are_named(tmp_path):
    run = held_out_sources()
    page, text = page_of(run, tmp_path), " ".join(str(run.scores).split())
    assert page.rows[0] == ["Source held out", "Score", "Home", "Low", "High", "Away", "Low", "High"]
    far = next(row for row in page.rows if row[:2] == ["<Far>", "Referral sensitivity"])
    assert far[5] == f"{run.scores.sources['<Far>'].referral.sensitivity.value:.3f}"
    assert text.startswith("Near held out Home Away Images")
    for said in (page.text, text):
        assert said.count("A promise broke at <Far>") == 2 and "broke at Near" not in said
        assert "against an aim of 95%" in said
    assert Scores.model_validate_json(run.scores.model_dump_json()) == run.scores
    assert "sources" not in run.folds[0].model_dump()


def test_folds_are_shown_with_their_spread(tmp_path):
    folds = [result_of(each=each).scores for each in (4, 6)]
    first, second = (fold.balanced_accuracy.value for fold in folds)
    page = page_of(result_of(folds=folds), tmp_path)
    expected = [first, second, (first + second) / 2, abs(first - second) / 2**0.5]
    assert ["Balanced accuracy", *(f"{value:.3f}" for value in expected)] in page.rows
    assert "2-fold cross-validation" in page.text
