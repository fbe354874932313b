import shutil

import pandas as pd
import pytest
from PIL import Image

import lesionlab
from lesionlab import LesionlabError


def relabelled(source, folder, labels):
    shutil.copytree(source, folder)
    pd.read_csv(folder / "labels.csv").replace({"diagnosis": labels}).to_csv(folder / "labels.csv", index=False)
    return folder


def test_on_its_own_data_a_model_is_scored_on_its_test_side_alone(tiny_run, lesions, tmp_path):
    scores = lesionlab.evaluate(lesions, tiny_run.folder, out=tmp_path / "scores")
    sides = tiny_run.model.card.images
    assert (scores.images, scores.excluded) == (sides["test"], sides["train"] + sides["validation"])
    assert scores.confusion == tiny_run.scores.confusion
    assert lesionlab.compare(tiny_run.folder, tmp_path / "scores").to_json()


def test_renamed_resized_and_reencoded_training_images_are_not_scored(tiny_run, lesions, tmp_path):
    trained = pd.read_csv(tiny_run.folder / "split.csv").query("side == 'train'")[::10]
    for number, row in enumerate(trained.itertuples()):
        (tmp_path / row.label).mkdir(exist_ok=True)
        Image.open(lesions / row.image).resize((200, 150)).save(tmp_path / row.label / f"{number}.jpg", quality=80)
    with pytest.raises(LesionlabError, match="No image is left to score"):
        lesionlab.evaluate(tmp_path, tiny_run.folder, second_photographs=False)


def test_classes_are_matched_by_name(tiny_model, new_lesions, tmp_path, capsys):
    data = relabelled(new_lesions, tmp_path / "data", {"mel": "Melanoma ", "akiec": "Solar keratosis"})
    assert lesionlab.evaluate(data, tiny_model).confusion == lesionlab.evaluate(new_lesions, tiny_model).confusion
    assert "of ak count as akiec" in capsys.readouterr().err


def test_benign_or_malignant_truth_gives_the_referral_scores(tiny_model, new_lesions, tmp_path):
    truth = dict.fromkeys(["nv", "bkl", "df", "vasc"], "benign") | dict.fromkeys(["mel", "bcc", "akiec"], "malignant")
    scores = lesionlab.evaluate(relabelled(new_lesions, tmp_path / "data", truth), tiny_model)
    assert scores.balanced_accuracy is None
    assert scores.referral.auc.value == lesionlab.evaluate(new_lesions, tiny_model).referral.auc.value


def test_a_class_that_the_model_lacks_is_named(tiny_model, new_lesions, tmp_path, capsys):
    data = relabelled(new_lesions, tmp_path / "data", {"df": "oddity"})
    scores, said = lesionlab.evaluate(data, tiny_model), capsys.readouterr().err
    assert list(scores.lacking) == ["unknown label 1"]
    assert f"class scores are of {sum(map(sum, scores.confusion))} images" in " ".join(scores.notes)
    assert 'lacks the class "oddity"' in said
    assert '--relabel "oddity=CLASS"' in said
    assert "Not known to be malignant or benign: oddity." in said


def test_data_with_none_of_the_models_classes_is_refused(tiny_model, new_lesions, tmp_path):
    labels = {code: f"kind {n}" for n, code in enumerate(["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"])}
    with pytest.raises(LesionlabError, match="lesionlab adapt"):
        lesionlab.evaluate(relabelled(new_lesions, tmp_path / "data", labels), tiny_model)


def test_data_that_brings_a_split_is_scored_on_its_test_side(tiny_model, new_lesions, tmp_path, capsys):
    table = pd.read_csv(shutil.copytree(new_lesions, tmp_path / "data") / "labels.csv")
    tested = table["lesion_id"].str[-1].isin(["0", "1", "2"])
    table.assign(split=tested.map({True: "test", False: "train"})).to_csv(tmp_path / "data/labels.csv", index=False)
    assert lesionlab.evaluate(tmp_path / "data", tiny_model).images == tested.sum()
    assert "--all-sides" in capsys.readouterr().err
    assert lesionlab.evaluate(tmp_path / "data", tiny_model, all_sides=True).images == len(table)


def test_new_photographs_of_a_runs_lesions_are_left_out_by_their_ids(tiny_run, lesions, new_lesions, tmp_path):
    table = pd.read_csv(shutil.copytree(new_lesions, tmp_path / "data") / "labels.csv")
    trained = pd.read_csv(tiny_run.folder / "split.csv").query("side == 'train'")["image"].iloc[0]
    known = pd.read_csv(lesions / "labels.csv").set_index("image")["lesion_id"][trained.removeprefix("images/")]
    again = table["lesion_id"] == table["lesion_id"][0]
    table.loc[again, "lesion_id"] = known.upper().replace("_", "_00")
    table.to_csv(tmp_path / "data/labels.csv", index=False)
    assert lesionlab.evaluate(tmp_path / "data", tiny_run.folder).excluded == again.sum()
    assert lesionlab.evaluate(tmp_path / "data", tiny_run.folder, unrelated_ids=True).excluded == 0
