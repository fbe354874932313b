import json
import subprocess
import sys
import time

import onnx
import pytest

from lesionlab.recipes.loading import recipe_text

WITHOUT_TRAINING = """
import sys
from importlib.machinery import PathFinder
absent = {"torch", "timm", "optuna", "safetensors", "onnxscript", *sys.argv.pop(1).split()}
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in absent else find(name, *more)
from lesionlab.cli import main
main()
"""


def base_install(*arguments, also_without=""):
    line = [sys.executable, "-c", WITHOUT_TRAINING, also_without, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True)


def test_predict_prints_a_line_of_json_an_image_and_fails_only_for_an_unreadable_one(command, tiny_model, new_lesions):
    image = min((new_lesions / "images").iterdir())
    status, out, _ = command("predict", image, "gone.jpg", "--model", tiny_model, "--json")
    first, second = map(json.loads, out.splitlines())
    assert list(first) == [
        "image",
        "status",
        "message",
        "diagnosis",
        "probabilities",
        "candidates",
        "malignant",
        "refer",
    ]
    assert (status, first["image"], second["status"]) == (1, str(image), "unreadable")
    assert command("predict", image, "--model", tiny_model)[0] == 0


def test_evaluate_prints_only_json_on_standard_output(command, tiny_model, new_lesions):
    status, out, err = command("evaluate", new_lesions, "--model", tiny_model, "--json", "--relabel", "df=drop")
    scores = json.loads(out)
    keys = "images excluded balanced_accuracy accuracy auc calibration_error coverage unfamiliar referral confusion"
    assert status == 0
    assert set(keys.split()) <= set(scores)
    assert list(scores["accuracy"]) == ["value", "low", "high"]
    assert scores["per_class"]["df"]["sensitivity"] is None
    assert "Research software" in err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train", "{data}", "--set", "epoch=1"], 2, "Did you mean epochs"),
        (["train", "{data}", "--set", "epochs"], 2, "KEY=VALUE"),
        (["train", "{data}", "--folds", "1"], 2, "2 or more"),
        (["train", "{data}", "--relabel", "df"], 2, "OLD=NEW"),
        (["train", "{data}", "--nonsense"], 2, "--nonsense"),
        (["predict", "{data}", "--model", "{data}/labels.csv"], 1, "not a whole ONNX"),
    ],
)
def test_an_expected_failure_is_a_sentence_and_an_exit_status(command, new_lesions, arguments, status, message):
    result = command(*(argument.format(data=new_lesions) for argument in arguments))
    assert result[:2] == (status, "")
    assert message in result[2]


def test_the_base_install_evaluates_and_adapts_and_says_what_training_needs(tiny_model, new_lesions, tmp_path):
    adapted = base_install("adapt", new_lesions, "--model", tiny_model, "--out", tmp_path / "run")
    assert adapted.returncode == 0, adapted.stderr
    assert json.loads(base_install("evaluate", new_lesions, "--model", tmp_path / "run", "--json").stdout)["excluded"]
    refused = base_install("train", new_lesions)
    assert refused.returncode == 2
    assert "needs the [train] extra" in refused.stderr


def test_help_and_predict_load_no_heavy_library(tiny_model, new_lesions):
    heavy = "pandas scipy sklearn matplotlib cv2 onnx fastapi"
    assert "reproduce" in base_install("--help", also_without=f"{heavy} numpy pydantic").stdout
    assert base_install("predict", new_lesions / "images", "--model", tiny_model, also_without=heavy).returncode == 0


def test_after_a_kill_the_same_command_ends_with_the_unbroken_runs_model(
    command, tiny_run, tiny_recipe, lesions, tmp_path
):
    (tmp_path / "tiny.toml").write_text(recipe_text(tiny_recipe))
    arguments = ["train", lesions, "--recipe", tmp_path / "tiny.toml", "--out", tmp_path / "run"]
    with subprocess.Popen([sys.executable, "-m", "lesionlab", *map(str, arguments)]) as first:
        while first.poll() is None and not (tmp_path / "run" / "history.csv").exists():
            time.sleep(0.01)
        first.kill()
    status, _, err = command(*arguments)
    assert status == 0
    assert "Resuming after epoch" in err
    assert onnx.load(tmp_path / "run" / "model.onnx") == onnx.load(tiny_run.folder / "model.onnx")
