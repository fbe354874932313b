from dataclasses import replace

import numpy as np
import pytest
from simulated import outcomes_of, simulate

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


def test_folds_with_different_classes_are_not_pooled(outcomes):
    with pytest.raises(LesionlabError, match="different classes"):
        pool([outcomes, outcomes_of(["mel"], [[1, 0]], classes=["mel", "nv"])])
