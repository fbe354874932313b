"""What users stored with each released format must open whole. Never change the files under stored/."""

import json
import shutil
from pathlib import Path

import pytest

import lesionlab
from lesionlab.runs.folders import stored_identity
from lesionlab.runs.identity import differences, identify
from lesionlab.runs.storage import finished
from lesionlab.training.checkpoint import load_checkpoint

STORED = Path(__file__).with_name("stored") / "format-1"


def test_a_format_1_model_gives_the_answers_that_it_gave():
    expected = json.loads((STORED / "answer.json").read_text())
    [answer] = lesionlab.load_model(STORED / "run").predict(STORED / "lesion.png", heatmaps=True)
    assert answer.probabilities == pytest.approx(expected["probabilities"], abs=1e-4)
    assert [getattr(answer, key) for key in ("status", "candidates", "refer")] == [
        expected[key] for key in ("status", "candidates", "refer")
    ]


def test_a_format_1_model_recognises_an_image_that_it_saw(tmp_path):
    (tmp_path / "labels.csv").write_text("image,diagnosis\nlesion.png,nv\n")
    shutil.copy(STORED / "lesion.png", tmp_path)
    with pytest.raises(lesionlab.LesionlabError, match="No image is left"):
        lesionlab.evaluate(tmp_path, STORED / "run")


def test_a_format_1_model_can_be_adapted(new_lesions, tmp_path):
    assert lesionlab.adapt(new_lesions, STORED / "run", out=tmp_path).scores.auc.value > 0.7


def test_a_format_1_run_opens_whole(tmp_path):
    run, recipe = finished(STORED / "run"), lesionlab.load_recipe(STORED / "run" / "recipe.toml")
    parts, facts = load_checkpoint(run.folder / "checkpoint.safetensors")
    assert run.scores.model_dump(mode="json") == json.loads((run.folder / "metrics.json").read_text())
    assert (len(facts["history"]), len(parts["kept"]["head.bias"])) == (recipe.epochs, 7)
    assert lesionlab.compare(run.folder, shutil.copytree(run.folder, tmp_path / "copy")).verdict


def test_a_newer_setting_changes_a_runs_identity_only_when_it_is_used():
    recipe = lesionlab.load_recipe(STORED / "run" / "recipe.toml")
    stored = stored_identity(STORED / "run")
    assert "start_scale" not in stored["recipe"]
    assert differences(stored, stored | identify("train", recipe)) == []
    grown = lesionlab.load_recipe(recipe, {"start_scale": 0.5})
    assert differences(stored, stored | identify("train", grown)) == ["start_scale was 1.0, now 0.5"]
