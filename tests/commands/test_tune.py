from itertools import product

import pandas as pd
import pytest

import lesionlab
from lesionlab import LesionlabError, load_recipe
from lesionlab.steps import fitting
from lesionlab.training.search import ended_trials, open_study, search


def test_a_grid_keeps_its_failed_trials_and_never_reads_the_test_side(lesions, tiny_recipe, tmp_path, monkeypatch):
    sides, examples = set(), fitting.examples

    def watched(split, recipe, side):
        sides.add(side)
        return examples(split, recipe, side)

    monkeypatch.setattr(fitting, "examples", watched)
    space = {"learning_rate": [1e30, 1e-30, 0.05]}
    settings = {"epochs": 3, "optimizer": "sgd", "clip": 0, "network": "test_convnext", "search": space}
    result = lesionlab.tune(lesions, tiny_recipe, settings, out=tmp_path)
    table = pd.read_csv(tmp_path / "trials.csv")
    assert sides == {"train", "validation"}
    assert table["state"][0] == "complete"
    assert table.set_index("learning_rate")["state"][1e30] == "diverged"
    assert len(table) == 3
    assert {"accuracy", "balanced_accuracy", "precision", "recall", "f1"} < set(table)
    assert load_recipe(tmp_path / "best.toml") == result.best
    assert result.best.learning_rate == table["learning_rate"][0]
    assert "diverged" in str(result)


def test_the_papers_grid_is_run_whole_though_it_is_interrupted(tmp_path):
    recipe, tried = load_recipe("dcnn"), []

    def attempt(settings, report):
        tried.append(tuple(settings.values()))
        if len(tried) == 5:
            raise KeyboardInterrupt
        return {"log_loss": settings["dropout"]}

    with pytest.raises(KeyboardInterrupt), open_study(f"sqlite:///{tmp_path}/s.db", "s", recipe) as study:
        search(study, recipe, attempt, None, True)
    with open_study(f"sqlite:///{tmp_path}/s.db", "s", recipe) as study:
        search(study, recipe, attempt, None, True)
        assert len(ended_trials(study, recipe)) == 18
    assert len(tried) == 19
    assert set(tried) == set(product([0.2, 0.3, 0.4], ["adam", "adagrad", "sgd"], [0.1, 0.01]))


def test_ranges_are_searched_and_poor_trials_are_pruned(tmp_path):
    recipe = load_recipe("quick", {"epochs": 6})

    def attempt(settings, report):
        for epoch in range(1, 7):
            report(epoch, abs(settings["oversample"] - 0.3))
        return {"log_loss": abs(settings["oversample"] - 0.3)}

    with open_study(f"sqlite:///{tmp_path}/s.db", "s", recipe) as study:
        search(study, recipe, attempt, 14, True)
        assert len({trial.params["oversample"] for trial in study.trials}) == 14
        assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
        assert study.best_params["oversample"] == pytest.approx(0.3, abs=0.1)


def test_a_recipe_with_nothing_to_search_is_refused(lesions, tmp_path):
    with pytest.raises(LesionlabError, match="nothing to search"):
        lesionlab.tune(lesions, "quick", {"search": {}}, out=tmp_path)
