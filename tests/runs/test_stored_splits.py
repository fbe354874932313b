import json
import shutil

import pandas as pd
import pytest

import lesionlab
from lesionlab import UsageError
from lesionlab.splits import groups
from lesionlab.steps import fitting


def as_released(folder):
    """Take out what format 1's first release did not write."""
    for record in folder.rglob("run.json"):
        identity = json.loads(record.read_text())
        del identity["ids"], identity["recipe"]["adjust_sources"]
        record.write_text(json.dumps(identity))
        record.with_name("seen.json").unlink(missing_ok=True)


def search_better(monkeypatch):
    """From now on, the search also finds that each of the first lesions is the next one."""
    find = groups.find_same_lesion
    more = {(row, row + 3): "photograph" for row in range(0, 150, 6)}
    monkeypatch.setattr(groups, "find_same_lesion", lambda *given: find(*given) | more)


@pytest.mark.parametrize("released", [True, False])
def test_a_stopped_run_keeps_its_split_and_ends_as_it_would_have(
    released, tiny_run, lesions, tiny_recipe, tmp_path, monkeypatch, capsys
):
    def stop_after_an_epoch(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "write_csv", stop_after_an_epoch)
        lesionlab.train(lesions, tiny_recipe, out=tmp_path)
    if released:
        as_released(tmp_path)
    search_better(monkeypatch)
    run = lesionlab.train(lesions, tiny_recipe, out=tmp_path)
    said = capsys.readouterr().err
    assert "Resuming after epoch 1" in said and "keeps the split that it began with" in said
    assert run.scores == tiny_run.scores


def test_an_older_run_is_still_refused_other_labels(tiny_run, lesions, tiny_recipe, tmp_path):
    as_released(shutil.copytree(tiny_run.folder, tmp_path / "run"))
    with pytest.raises(UsageError, match="the labels changed"):
        lesionlab.train(lesions, tiny_recipe, out=tmp_path / "run", relabel={"df": "benign"})


def test_folds_that_an_older_run_had_not_begun_test_the_rest(new_lesions, tiny_model, tmp_path, monkeypatch):
    lesionlab.adapt(new_lesions, tiny_model, folds=3, out=tmp_path)
    as_released(tmp_path)
    first = (tmp_path / "fold-1/split.csv").read_bytes()
    for name in ("fold-2", "fold-3"):
        shutil.rmtree(tmp_path / name)
    (tmp_path / "metrics.json").unlink()
    search_better(monkeypatch)
    lesionlab.adapt(new_lesions, tiny_model, folds=3, out=tmp_path)
    assert (tmp_path / "fold-1/split.csv").read_bytes() == first
    tested = pd.read_csv(tmp_path / "predictions.csv")["image"].str.removeprefix("images/")
    assert sorted(tested) == sorted(pd.read_csv(new_lesions / "labels.csv")["image"])
