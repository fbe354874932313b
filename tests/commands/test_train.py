import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from filelock import FileLock

import lesionlab
from lesionlab import LesionlabError, UsageError
from lesionlab.files import read_csv
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import split_dataset
from lesionlab.steps import fitting
from lesionlab.tables.options import ReadOptions
from lesionlab.training import hardware
from lesionlab.training.learner import Learner


@pytest.fixture
def copied_run(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.folder, tmp_path / "runs" / "tiny")


@pytest.fixture
def plan(monkeypatch):
    """Calls `train` as far as its first step, and gives the run's folder."""

    def stop(recipe, train, validation, checkpoint, after_epoch):
        raise StopIteration(checkpoint.parent)

    def call(*arguments, **options):
        with pytest.raises(StopIteration) as stopped:
            lesionlab.train(*arguments, **options)
        return stopped.value.value

    monkeypatch.setattr(fitting, "train_network", stop)
    return call


def test_a_run_folder_holds_its_files_and_a_model_far_above_chance(tiny_run, tiny_recipe):
    names = "run.json recipe.toml split.csv history.csv checkpoint.safetensors model.onnx predictions.csv metrics.json"
    assert {path.name for path in tiny_run.folder.glob("[!.]*")} == {
        *names.split(),
        "report.html",
        "gallery.html",
        "facts.json",
        "images.csv",
        "seen.json",
    }
    assert tiny_run.scores.balanced_accuracy.value > 0.5
    assert json.loads((tiny_run.folder / "metrics.json").read_text()) == tiny_run.model.card.scores["test"]
    assert lesionlab.load_recipe(tiny_run.folder / "recipe.toml") == tiny_recipe
    assert len(read_csv(tiny_run.folder / "history.csv")) == tiny_recipe.epochs
    assert "report.html" in str(tiny_run)
    assert "<table" in tiny_run._repr_html_()


def test_whoever_may_read_one_file_of_a_run_may_read_them_all(tiny_run):
    assert len({path.stat().st_mode for path in tiny_run.folder.glob("[!.]*") if path.is_file()}) == 1


def test_what_was_scored_is_what_is_shipped(tiny_run, lesions):
    rows = read_csv(tiny_run.folder / "predictions.csv")
    for row, answer in zip(rows, tiny_run.model.predict([lesions / row["image"] for row in rows]), strict=True):
        assert answer.status == row["status"]
        for code, probability in answer.probabilities.items():
            assert probability == pytest.approx(float(row[f"p_{code}"]), abs=1e-5)


def test_the_split_is_the_same_after_the_table_is_shuffled(tiny_run, lesions, tiny_recipe, tmp_path, plan):
    data = shutil.copytree(lesions, tmp_path / "data")
    table = pd.read_csv(data / "labels.csv")
    table.sample(frac=1, random_state=0).to_csv(data / "labels.csv", index=False)
    folder = plan(data, tiny_recipe, {"seed": 5}, out=tmp_path / "run")
    assert (folder / "split.csv").read_bytes() == (tiny_run.folder / "split.csv").read_bytes()


def test_the_same_call_again_returns_the_finished_run(copied_run, tiny_run, lesions, tiny_recipe, monkeypatch):
    monkeypatch.chdir(copied_run.parents[1])
    monkeypatch.delattr(fitting, "train_network")
    again = lesionlab.train(lesions, tiny_recipe)
    assert (again.folder.resolve(), again.scores) == (copied_run.resolve(), tiny_run.scores)


def test_a_different_run_never_overwrites_a_folder(copied_run, lesions, new_lesions, tiny_recipe, monkeypatch, plan):
    with pytest.raises(UsageError, match="epochs was 10, now 3"):
        lesionlab.train(lesions, tiny_recipe, {"epochs": 3}, out=copied_run)
    with pytest.raises(UsageError, match="the images changed"):
        lesionlab.train(new_lesions, tiny_recipe, out=copied_run)
    with pytest.raises(UsageError, match="the labels changed"):
        lesionlab.train(lesions, tiny_recipe, out=copied_run, relabel={"df": "nv"})
    with pytest.raises(UsageError, match="already holds other files"):
        lesionlab.train(lesions, tiny_recipe, out=copied_run.parent)
    monkeypatch.chdir(copied_run.parents[1])
    assert plan(lesions, tiny_recipe, {"epochs": 3}).name == "tiny-2"


def test_a_run_that_never_began_gives_up_its_folder(lesions, tiny_recipe, tmp_path, plan):
    for epochs in (2, 3):
        folder = plan(lesions, tiny_recipe, {"epochs": epochs}, out=tmp_path / "run")
    assert json.loads((folder / "run.json").read_text())["recipe"]["epochs"] == 3


def test_input_is_never_written_to(lesions, tiny_recipe):
    with pytest.raises(UsageError, match="never written to"):
        lesionlab.train(lesions, tiny_recipe, out=lesions / "run")


def test_two_runs_cannot_share_a_folder(copied_run, lesions, tiny_recipe):
    with FileLock(copied_run / ".lock"), pytest.raises(LesionlabError, match="Another process"):
        lesionlab.train(lesions, tiny_recipe, out=copied_run)


def test_the_default_recipe_follows_the_device_but_a_begun_run_keeps_its_own(
    lesions, tmp_path, monkeypatch, plan, capsys
):
    small = {"size": 32}
    plan(lesions, None, small, out=tmp_path / "begun")
    assert "Recipe quick, the default on a CPU" in capsys.readouterr().err
    on_gpu = replace(hardware.find_hardware(), device=hardware.torch.device("mps"))
    monkeypatch.setattr(hardware, "find_hardware", lambda precision="auto": on_gpu)
    folders = [plan(lesions, None, small, out=tmp_path / name) for name in ("begun", "new")]
    assert [lesionlab.load_recipe(folder / "recipe.toml").name for folder in folders] == ["quick", "best"]


def test_other_data_can_be_the_test_side(lesions, new_lesions, tiny_recipe, tmp_path, plan):
    sides = pd.read_csv(plan(lesions, tiny_recipe, test=new_lesions, out=tmp_path / "run") / "split.csv")["side"]
    assert (sides == "test").sum() == len(read_csv(new_lesions / "labels.csv"))
    assert (sides == "validation").sum() / sides.isin(["train", "validation"]).sum() == pytest.approx(0.15, abs=0.03)


def test_what_follows_training_makes_a_new_model_from_the_kept_weights(copied_run, lesions, tiny_recipe, monkeypatch):
    before = {path: path.read_bytes() for path in copied_run.glob("[!.]*")}
    monkeypatch.delattr(Learner, "step")
    beside = lesionlab.train(lesions, tiny_recipe, {"views": 1}, out=copied_run.with_name("one-view"))
    inside = lesionlab.train(lesions, tiny_recipe, {"coverage": 0.5}, out=copied_run)
    assert beside.model.card.recipe["views"] == 1
    assert beside.scores.auc.value > 0.8
    assert (inside.folder, inside.model.card.thresholds.coverage) == (copied_run / "coverage-0.5", 0.5)
    assert inside.scores.confusion == lesionlab.train(lesions, tiny_recipe, out=copied_run).scores.confusion
    assert before == {path: path.read_bytes() for path in before}


def test_new_ids_make_a_different_run(copied_run, lesions, tiny_recipe):
    with pytest.raises(UsageError, match="the split changed"):
        lesionlab.train(lesions, tiny_recipe, out=copied_run, lesion_column="", second_photographs=False)


def test_lesions_are_drawn_equally_often_where_only_patients_have_ids(lesions, tiny_recipe, tmp_path):
    data = shutil.copytree(lesions, tmp_path / "data")
    table = pd.read_csv(data / "labels.csv").groupby("lesion_id").head(1)
    patients = table["diagnosis"] + (table.groupby("diagnosis").cumcount() ** 0.8).astype(int).astype(str)
    table.assign(patient=patients).drop(columns="lesion_id").to_csv(data / "labels.csv", index=False)
    train = fitting.examples(split_dataset(load_dataset(data, ReadOptions()), 0), tiny_recipe, "train")
    assert len(set(train.lesions)) == len(train.lesions)
