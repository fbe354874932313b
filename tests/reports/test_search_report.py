import numpy as np
import pandas as pd
import pytest
from results import Page

from lesionlab.reports.search_report import write_search_report


def page_of(folder, states, losses, **settings):
    scores = dict.fromkeys(["accuracy", "balanced_accuracy", "precision", "recall", "f1"], 1 / (1 + np.array(losses)))
    trials = pd.DataFrame({"trial": range(len(states)), "state": states, **settings, **scores, "log_loss": losses})
    write_search_report(folder / "search.html", trials, list(settings), "dcnn")
    return Page(folder / "search.html")


def test_the_best_complete_trial_is_first_and_failed_trials_keep_their_rows(tmp_path):
    states = ["complete", "pruned", "diverged", "complete", "collapsed"]
    page = page_of(tmp_path, states, [1.0, 0.1, np.nan, 0.25, 2.0], optimizer=["sgd", "sgd", "adam", "<b>$x^$", "adam"])
    assert [row[0] for row in page.rows[1:]] == ["3", "0", "1", "4", "2"]
    assert page.row("3") == ["complete", "<b>$x^$", *["0.800"] * 5, "0.250"]
    assert page.row("2") == ["diverged", "adam", *["–"] * 6]
    assert "The best is trial 3" in page.text
    assert "<b>$x^$ adam sgd" in page.figures[0]


@pytest.mark.filterwarnings("error::UserWarning")
def test_each_kind_of_setting_gets_a_fitting_axis(tmp_path):
    rates, zooms = np.geomspace(1e-4, 0.1, 8), [[0.5, 1], [0.8, 1]] * 4
    page = page_of(tmp_path, ["complete"] * 8, range(8), learning_rate=rates, zoom=zooms, flips=[True, False] * 4)
    for axis in ("0.0001 0.001 0.01 0.1 learning_rate", "[0.5, 1] [0.8, 1] zoom", "false true flips"):
        assert axis in page.figures[0]


def test_a_search_in_which_every_trial_failed_names_no_best(tmp_path):
    page = page_of(tmp_path, ["diverged"] * 2, [np.nan] * 2, learning_rate=[0.1, 1])
    assert "No trial was completed" in page.text and "The best is" not in page.text
