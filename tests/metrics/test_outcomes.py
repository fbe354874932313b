from dataclasses import replace

import numpy as np
import pytest
from simulated import outcomes_of, simulate

from lesionlab.diagnoses import malignancy_of
from lesionlab.errors import LesionlabError
from lesionlab.metrics.outcomes import pool, read_outcomes, write_outcomes
from lesionlab.metrics.scores import score


@pytest.fixture
def outcomes():
    return simulate(np.random.default_rng(0), 6, (5.0,))[0]


def test_written_outcomes_give_the_same_scores(outcomes, tmp_path):
    outcomes = replace(outcomes, answers=replace(outcomes.answers, unfamiliar=np.arange(len(outcomes)) < 3))
    write_outcomes(tmp_path / "predictions.csv", outcomes)
    read = replace(read_outcomes(tmp_path / "predictions.csv"), class_mix=outcomes.class_mix)
    assert score(read) == score(outcomes)


def test_labels_stay_text(tmp_path):
    labels = ["=1+1", "NA", "007"]
    write_outcomes(tmp_path / "p.csv", outcomes_of(labels, np.eye(3), classes=labels, malignancy={}))
    read = read_outcomes(tmp_path / "p.csv")
    assert ",=1+1" not in (tmp_path / "p.csv").read_text()
    assert (read.answers.classes, read.truth.tolist(), read.answers.refer) == (labels, [0, 1, 2], None)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-12],
        lambda data: data.replace(b"digest", b"other"),
        lambda data: data.replace(b"true", b"perhaps"),
        lambda data: data.replace(b",ok,", b",ok,extra,"),
        lambda data: b"\xff\xfe" + data,
    ],
)
def test_a_damaged_file_is_named(outcomes, tmp_path, damage):
    path = tmp_path / "predictions.csv"
    write_outcomes(path, outcomes)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(LesionlabError, match=r"predictions\.csv: .* Write it again"):
        read_outcomes(path)


def test_pooled_folds_score_as_the_whole(outcomes):
    first = np.arange(len(outcomes)) < 20
    assert score(pool([outcomes.take(first), outcomes.take(~first)])) == score(outcomes)


def test_folds_with_different_classes_are_pooled_over_all_their_classes():
    first = outcomes_of(["nv", "df"], [[0.9, 0.1], [0.7, 0.3]], classes=["nv", "mel"])
    pooled = pool([first, outcomes_of(["df"], [[0.8, 0.2]], ["other"], classes=["df", "mel"])])
    assert pooled.answers.classes == ["df", "mel", "nv"]
    assert pooled.answers.probabilities.tolist() == [[0, 0.1, 0.9], [0, 0.3, 0.7], [0.8, 0.2, 0]]
    assert pooled.class_mix == {"df": 0.25, "mel": 0.5, "nv": 0.25}
    found = score(pooled).per_class["df"]
    assert (found.sensitivity.value, found.coverage.value) == (0.5, 0.5)


def test_the_datas_own_label_is_kept_beside_the_models_class(tmp_path):
    write_outcomes(tmp_path / "p.csv", outcomes_of(["akiec"], np.eye(7)[:1], data_label=["ak"]))
    assert read_outcomes(tmp_path / "p.csv").rows[["label", "data_label"]].to_numpy().tolist() == [["akiec", "ak"]]


@pytest.mark.parametrize(("wide", "narrow"), [("benign", "nv"), ("akiec", "ak"), ("akiec", "scc")])
def test_classes_that_overlap_across_folds_are_no_rivals(wide, narrow, tmp_path):
    def fold(classes, labels, diagnoses):
        malignancy = {code: malignancy_of(code) for code in (*classes, *labels)}
        groups = [f"{classes[0]}{number}" for number in range(len(labels))]
        return outcomes_of(labels, np.eye(3)[diagnoses] * 0.85 + 0.05, groups, classes, malignancy)

    first = fold([wide, "mel", "bcc"], [wide, "mel", "bcc"], [0, 1, 2])
    second = fold([narrow, "mel", "bcc"], [narrow, wide, "mel"], [0, 0, 0])
    write_outcomes(tmp_path / "p.csv", pool([first, second]))
    for scores in map(score, (pool([first, second]), read_outcomes(tmp_path / "p.csv"))):
        assert (scores.overlapping, scores.lacking) == (sorted([wide, narrow]), {wide: 2, narrow: 1})
        found = {code: each.sensitivity.value for code, each in scores.per_class.items() if each.sensitivity}
        assert found == {"mel": 0.5, "bcc": 1}
        assert (scores.accuracy_at_mix, scores.referral.brier, scores.referral.left_out) == (None, None, 0)
        notes = " ".join(scores.notes)
        assert "overlap another fold's" in notes and "no class for" not in notes and "No image is of" not in notes


def test_an_older_models_own_overlapping_classes_are_scored_as_it_learnt_them():
    scores = score(outcomes_of(["ak", "akiec"], [[0.9, 0.1], [0.8, 0.2]], classes=["ak", "akiec"]))
    assert (scores.overlapping, scores.balanced_accuracy.value) == ([], 0.5)
