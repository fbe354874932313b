import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import CLASSES, MALIGNANCY, outcomes_of, simulate

from lesionlab.commands.compare import compare
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.metrics.outcomes import write_outcomes
from lesionlab.metrics.scores import score


@pytest.fixture
def saved(tmp_path):
    def save(name, outcomes, **columns):
        write_outcomes(tmp_path / name / "predictions.csv", replace(outcomes, rows=outcomes.rows.assign(**columns)))
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def models():
    return simulate(np.random.default_rng(0), 15, (1.0, 2.5, 2.5))


def test_the_better_run_is_named_and_its_scores_are_evaluates(saved, models):
    result = compare(saved("weak", models[0]), str(saved("strong", models[1])))
    assert str(result).startswith("strong is better than weak in balanced accuracy: +")
    rows = {row["measure"]: row for row in json.loads(json.dumps(result.to_json()))["differences"]}
    for key in ("balanced_accuracy", "accuracy", "macro_f1", "auc"):
        assert rows[key]["first_value"] == pytest.approx(getattr(score(models[0]), key).value)
        assert rows[key]["difference"]["high"] < 0
    assert rows["referral_auc"]["second_value"] == pytest.approx(score(models[1]).referral.auc.value)


def test_names_and_the_order_of_rows_and_classes_do_not_matter(saved, models):
    backwards = models[0].take(np.arange(len(models[0]))[::-1])
    answers = backwards.answers
    flipped = {"probabilities": answers.probabilities[:, ::-1], "candidates": answers.candidates[:, ::-1]}
    backwards = replace(backwards, answers=replace(answers, classes=CLASSES[::-1], **flipped))
    result = compare(saved("a/run", models[0]), saved("b/run", backwards, image=backwards.rows["image"] + ".png"))
    assert result.runs == ["a/run", "b/run"]
    assert "no clear difference" in result.verdict
    assert all(row.p_value == 1 and row.difference.low < 0 < row.difference.high for row in result.differences)


def test_a_run_can_be_compared_with_itself(saved, models):
    run = saved("run", models[0])
    assert compare(run, run / "predictions.csv").runs == ["run (1)", "run (2)"]


def test_three_runs_get_holms_correction(saved, models):
    result = compare(*map(saved, "abc", models, strict=True))
    best = min(result.differences[:3], key=lambda row: row.p_uncorrected)
    assert best.p_value == pytest.approx(3 * best.p_uncorrected)
    assert (result.text().count("Balanced accuracy"), "Holm" in result.text()) == (3, True)


def test_images_that_either_run_grouped_count_as_one_group(saved, models):
    assert compare(saved("a", models[0], group=models[0].rows["image"]), saved("b", models[1])).groups == 7 * 15


def test_runs_on_different_images_are_refused(saved, models):
    with pytest.raises(LesionlabError, match=r"different images.*2 of \d+ only in a \(image0, image1\)"):
        compare(saved("a", models[0]), saved("b", models[1].take(np.arange(2, len(models[1])))))


def test_runs_with_different_truth_are_refused(saved, models):
    labels = ["other", *models[1].rows["label"][1:]]
    with pytest.raises(LesionlabError, match=r"different labels for image0 \(\w+ against other\)"):
        compare(saved("a", models[0]), saved("b", models[1], label=labels))
    with pytest.raises(LesionlabError, match="whether df is malignant"):
        compare(saved("a", models[0]), saved("b", replace(models[1], malignancy={**MALIGNANCY, "df": True})))


def test_class_scores_use_only_the_labels_that_every_model_knows(saved):
    labels = ["mel", "nv", "bcc"]
    narrow = outcomes_of(labels, np.eye(2)[[0, 1, 1]], classes=labels[:2])
    result = compare(saved("narrow", narrow), saved("wide", outcomes_of(labels, np.eye(3)[[0, 1, 0]], classes=labels)))
    values = {row.measure: (row.first_value, row.second_value) for row in result.differences}
    assert (values["accuracy"], values["referral_sensitivity"], result.lacking) == ((1, 1), (0.5, 1), ["bcc"])


@pytest.mark.parametrize(
    ("classes", "renamed", "headline", "lacking"),
    [
        (["akiec", "bkl", "mel", "nv", "scc"], {"ak": "akiec"}, "balanced_accuracy", ["ak"]),
        (["benign", "mel"], {"nv": "benign", "bkl": "benign"}, "referral_auc", ["ak", "bkl", "nv", "scc"]),
    ],
)
def test_models_with_different_classes_are_paired_by_the_datas_own_labels(saved, classes, renamed, headline, lacking):
    own = pd.Series(np.repeat(["ak", "bkl", "mel", "nv", "scc"], 12))
    malignancy = {**MALIGNANCY, "ak": True, "scc": True, "benign": False}
    right = outcomes_of(own, np.eye(5).repeat(12, axis=0), classes=list(own.unique()), malignancy=malignancy)
    guess = outcomes_of(own.replace(renamed), np.full((60, len(classes)), 0.1), classes=classes, malignancy=malignancy)
    result = compare(saved("guess", guess, data_label=own), saved("right", right, data_label=own))
    assert (result.headline, result.lacking) == (headline, lacking)
    assert result.verdict.startswith("right is better than guess")


def test_referral_scores_say_how_many_images_they_leave_out(saved):
    result = always_melanoma_and_a_fair_model(saved, {"mel": 20, "benign": 20, "other": 7})
    assert result.left_out == 7 and result.verdict.endswith("leaves out 7 images of unknown malignancy.")
    assert result.text().count("(leaves out 7 images") == 3


def test_benign_or_malignant_truth_is_decided_by_referral_auc(saved, models):
    labels = np.where(models[0].is_malignant, "malignant", "benign")
    coarse = [replace(each, malignancy={"malignant": True, "benign": False}) for each in models]
    result = compare(saved("a", coarse[0], label=labels), saved("b", coarse[1], label=labels))
    assert result.verdict.startswith("b is better than a in referral AUC")


def always_melanoma_and_a_fair_model(saved, counts):
    labels = np.repeat(list(counts), list(counts.values()))
    malignancy = {**MALIGNANCY, "benign": False, "malignant": True}
    looks = pd.Series(labels).replace({"benign": "nv", "malignant": "mel", "other": "nv"})
    fair = np.eye(7)[pd.Index(CLASSES).get_indexer(looks.where(looks.index % 4 > 0, "df"))]
    models = {"always": np.eye(7)[[CLASSES.index("mel")] * len(labels)], "fair": fair}
    return compare(*(saved(name, outcomes_of(labels, each, malignancy=malignancy)) for name, each in models.items()))


@pytest.mark.parametrize(
    "counts",
    [
        {"mel": 60, "benign": 60},
        {"mel": 60, "bcc": 60, "benign": 60},
        {"mel": 60, "bcc": 60, "nv": 2, "benign": 60},
        {"nv": 60, "bkl": 60, "malignant": 60},
        {"mel": 4, "nv": 4, "malignant": 60, "benign": 60},
    ],
)
def test_class_scores_of_a_part_of_the_labels_do_not_decide(saved, counts):
    result = always_melanoma_and_a_fair_model(saved, counts)
    assert result.verdict.startswith("fair is better than always in referral AUC")
    assert result.differences[0].measure == result.headline == "referral_auc"


@pytest.mark.parametrize("counts", [{"mel": 60}, {"mel": 60, "malignant": 9}, {"mel": 9, "bcc": 9, "other": 60}])
def test_there_is_no_verdict_where_one_answer_for_all_could_win(saved, counts):
    assert always_melanoma_and_a_fair_model(saved, counts).verdict.startswith("These images cannot show")


def test_a_few_coarse_labels_leave_the_verdict_to_balanced_accuracy(saved):
    assert always_melanoma_and_a_fair_model(saved, {"mel": 60, "nv": 60, "benign": 9}).headline == "balanced_accuracy"


def test_runs_with_no_score_in_common_are_refused(saved, models):
    with pytest.raises(LesionlabError, match="no score in common"):
        compare(saved("a", models[0], label="other"), saved("b", models[1], label="other"))


def test_names_stay_text_in_every_form(saved, models):
    result = compare(saved("<i>a|b", models[0]), saved("lr_5%&", models[1]))
    assert r"| Score | \<i\>a\|b | lr\_5%\& | Difference |" in result.markdown()
    assert r"Score & \textless{}i\textgreater{}a\textbar{}b & lr\_5\%\& & Difference & 95\% interval" in result.latex()
    assert result.latex().isascii()
    assert "<i>" not in result._repr_html_()


def test_a_wrong_call_says_what_a_run_is(saved, models, tmp_path):
    run = saved("a", models[0])
    with pytest.raises(UsageError, match="two runs or more"):
        compare(run)
    with pytest.raises(UsageError, match="no run at"):
        compare(run, tmp_path / "absent")
    with pytest.raises(LesionlabError, match=r"not a folder with a predictions\.csv"):
        compare(run, tmp_path)
