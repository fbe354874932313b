"""Several datasets in one call."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lesionlab
from lesionlab import UsageError
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions


def with_table(source, folder, change):
    shutil.copytree(source, folder)
    change(pd.read_csv(folder / "labels.csv")).to_csv(folder / "labels.csv", index=False)
    return folder


def camera(folder, seed, tint, melanomas, nevi):
    """Spots whose darkness tells the class only roughly, all under one camera's tint."""
    random, spot = np.random.default_rng(seed), np.hypot(*np.mgrid[-16:16, -16:16]) < 9
    for label, count, darkness in (("mel", melanomas, 0.5), ("nv", nevi, 0.36)):
        (folder / label).mkdir(parents=True)
        for number in range(count):
            grey = 200 * (1 - spot * random.normal(darkness, 0.07)) + random.normal(0, 12, spot.shape)
            Image.fromarray((grey[..., None] * tint).clip(0, 255).astype(np.uint8)).save(
                folder / label / f"{number}.png"
            )
    return folder


def test_a_model_learns_the_camera_only_without_the_adjustment(tiny_recipe, tmp_path):
    warm, cool = (1.1, 0.85, 0.75), (0.9, 0.85, 0.95)
    data = [camera(tmp_path / "warm", 0, warm, 270, 30), camera(tmp_path / "cool", 1, cool, 30, 270)]
    alike = [camera(tmp_path / f"new-{number}", 2, tint, 50, 50) for number, tint in enumerate((warm, cool))]
    gaps = {}
    for adjust in (True, False):
        settings = {"adjust_sources": adjust, "size": 32, "epochs": 6, "colour": 0, "tint": 0, "border": 0, "views": 1}
        run = lesionlab.train(data, tiny_recipe, settings, out=tmp_path / f"run-{adjust}", second_photographs=False)
        answers = (run.model.stream(folder, withhold=False) for folder in alike)
        in_warm, in_cool = (np.mean([answer.probabilities["mel"] for answer in each]) for each in answers)
        gaps[adjust] = in_warm - in_cool  # for the very same spots
    assert abs(gaps[True]) < 0.12
    assert gaps[False] > 0.35


@pytest.fixture(scope="module")
def data_file(lesions, new_lesions, tmp_path_factory):
    """Two clinics whose lesion ids are the same words, and of which one has its own heading and coarser labels."""

    def own_habits(table):
        table["lesion_id"] = table["lesion_id"].str.replace("lesion_1", "lesion_")
        table.loc[table["lesion_id"].str.endswith("5") & (table["diagnosis"] == "nv"), "diagnosis"] = "benign"
        return table.replace({"akiec": "Solar keratosis", "vasc": "skip"}).rename(columns={"diagnosis": "Verdict"})

    folder = tmp_path_factory.mktemp("clinics")
    with_table(new_lesions, folder / "north", own_habits)
    (folder / "data.toml").write_text(
        f'[[dataset]]\npath = "{lesions.as_posix()}"\n\n'
        '[[dataset]]\npath = "north"\nName = "Our clinic"\nlabel-column = "Verdict"\nrelabel = { skip = "drop" }\n'
    )
    return folder / "data.toml"


def test_a_data_file_gives_each_dataset_its_options_and_its_own_ids(data_file):
    dataset = load_dataset(data_file, ReadOptions())
    rows = dataset.rows
    assert rows.groupby("source")["group"].nunique().to_dict() == {"Our clinic": 60, "source 1": 168}
    assert rows["group"].nunique() == 228
    assert dataset.source_key == {"source 1": "lesions"}


def test_copies_are_found_across_datasets_and_an_overlapping_label_is_no_contradiction(new_lesions, tmp_path):
    other = with_table(new_lesions, tmp_path / "other", lambda table: table.replace({"akiec": "ak"}))
    found = lesionlab.audit([new_lesions, other])
    assert (found.groups, found.problems) == (70, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('path = "a"', r"\[\[dataset\]\]"),
        ('[[dataset]]\nname = "a"', "dataset 1 needs a path"),
        ('[[dataset]]\npath = "a"\nlabel = "dx"', '"label" does not belong here. The keys are'),
        ('[[dataset]]\npath = "a"\nsheet = 2', "sheet cannot be 2"),
        ('[[dataset]]\npath = "C:\\Users\\a"', "/ in place of"),
    ],
)
def test_a_wrong_data_file_is_explained(text, message, tmp_path):
    (tmp_path / "data.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        lesionlab.audit(tmp_path / "data.toml")


def test_an_option_that_one_dataset_cannot_take_is_refused(lesions, data_file):
    with pytest.raises(UsageError, match="A data file gives each dataset its own options"):
        lesionlab.audit([lesions, data_file.with_name("north")], label_column="Verdict")


def test_nested_labels_train_one_model_of_disjoint_classes(data_file, tiny_recipe, tmp_path):
    run = lesionlab.train(data_file, tiny_recipe, {"epochs": 4}, out=tmp_path)
    assert run.model.card.classes == ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]
    assert list(run.scores.subgroups["source"]) == ["Our clinic", "source 1"]
    assert {"ak", "benign"} < set(pd.read_csv(tmp_path / "split.csv").query("side == 'train'")["label"])


def test_each_source_is_held_out_in_turn(data_file, command, tmp_path):
    stored = Path(__file__).parents[1] / "stored/format-1/run"
    status, out, _ = command("adapt", data_file, "--model", stored, "--folds", "source", "--out", tmp_path)
    scores = json.loads((tmp_path / "metrics.json").read_text())
    assert status == 0
    assert list(scores["sources"]) == list(scores["home"]) == ["Our clinic", "source 1"]
    assert scores["sources"]["Our clinic"]["groups"] == 60
    assert list(scores["home"]["Our clinic"]["subgroups"]["source"]) == ["source 1"]
    assert "vasc" in scores["sources"]["source 1"]["lacking"]
    assert "Our clinic" in out


@pytest.fixture(scope="module")
def clinics(new_lesions, tmp_path_factory):
    """Three parts of one set of lesions, which each number their patients from 100."""
    folder = tmp_path_factory.mktemp("parts")

    def part(table, number):
        table = table[table["lesion_id"].factorize()[0] // 7 % 3 == number]
        return table.assign(patient=100 + table["lesion_id"].factorize()[0]).drop(columns="lesion_id")

    return [with_table(new_lesions, folder / name, lambda t, n=n: part(t, n)) for n, name in enumerate("abc")]


def test_test_data_joins_every_dataset_that_has_its_ids(clinics):
    rows = load_dataset(clinics[:2], ReadOptions(), clinics[2]).rows
    assert rows.groupby("patient")["group"].nunique().max() == 1
    assert rows.query("side == 'test'")["source"].nunique() == 1


def test_datasets_of_one_name_share_their_ids(clinics, tmp_path):
    (tmp_path / "data.toml").write_text("".join(f"[[dataset]]\npath = '{each}'\nname = 'Ours'\n" for each in clinics))
    assert lesionlab.audit(tmp_path / "data.toml").groups == 28
    assert lesionlab.audit(clinics).groups == 70


def test_a_run_is_scored_on_its_own_test_side_though_its_datasets_use_the_same_ids(clinics, tmp_path):
    run = lesionlab.adapt(clinics[:2], Path(__file__).parents[1] / "stored/format-1/run", out=tmp_path)
    assert lesionlab.evaluate(clinics[:2], run.folder).confusion == run.scores.confusion


def test_one_datasets_word_on_malignancy_does_not_settle_anothers_label(clinics, tmp_path):
    own = [
        with_table(each, tmp_path / each.name, lambda table: table.replace({"df": "Oddity"})) for each in clinics[:2]
    ]
    (tmp_path / "data.toml").write_text("[[dataset]]\npath = 'a'\nmalignant = ['mel']\n[[dataset]]\npath = 'b'\n")
    assert lesionlab.audit(tmp_path / "data.toml").dataset.malignancy["oddity"] is None
    assert lesionlab.audit(own, malignant=["mel"]).dataset.malignancy["oddity"] is False
