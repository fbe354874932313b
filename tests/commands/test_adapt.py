import shutil

import pandas as pd
import pytest

import lesionlab
from lesionlab import UsageError

OWN_NAMES = {
    "mel": "urgent",
    "bcc": "urgent",
    "akiec": "urgent",
    "nv": "calm",
    "bkl": "calm",
    "df": "calm",
    "vasc": "red",
}


@pytest.fixture(scope="module")
def clinic(new_lesions, lesions, tiny_run, tmp_path_factory):
    """New lesions, and one image that the first model trained on."""
    folder = shutil.copytree(new_lesions, tmp_path_factory.mktemp("clinic") / "data")
    seen = pd.read_csv(tiny_run.folder / "split.csv").query("side == 'train'").iloc[0]
    shutil.copy(lesions / seen["image"], folder / "seen.jpg")
    row = pd.DataFrame([{"image": "seen.jpg", "lesion_id": "old", "diagnosis": seen["label"]}])
    pd.concat([pd.read_csv(folder / "labels.csv"), row]).to_csv(folder / "labels.csv", index=False)
    return folder


def test_a_model_is_adapted_to_a_clinics_own_classes(clinic, tiny_run, tmp_path):
    run = lesionlab.adapt(clinic, tiny_run.folder, out=tmp_path / "run", relabel=OWN_NAMES, malignant=["urgent"])
    card = run.model.card
    assert card.malignancy == {"calm": False, "red": False, "urgent": True}
    assert card.adapted
    assert not card.thresholds.refer_scarce  # 30 malignant lesions, only four of them on the validation side
    assert card.relabel == OWN_NAMES
    assert run.scores.balanced_accuracy.value > 0.6
    assert set(card.fingerprints) > set(tiny_run.model.card.fingerprints)
    [answer] = run.model.predict(clinic / "seen.jpg", heatmaps=True)
    assert list(answer.probabilities) == ["calm", "red", "urgent"]
    assert answer.heatmap.shape == (64, 64)
    assert lesionlab.evaluate(clinic, run.folder).confusion == run.scores.confusion


def test_folds_pool_every_unseen_image_once_and_unknown_malignancy_gives_no_referral(clinic, tiny_model, tmp_path):
    run = lesionlab.adapt(clinic, tiny_model, folds=2, out=tmp_path / "run", relabel=OWN_NAMES)
    pooled = pd.read_csv(run.folder / "predictions.csv")
    assert sorted([*pooled["image"].str.removeprefix("images/"), "seen.jpg"]) == sorted(
        pd.read_csv(clinic / "labels.csv")["image"]
    )
    assert pooled["refer"].isna().all()
    parts = pd.concat([pd.read_csv(fold.folder / "predictions.csv") for fold in run.folds], ignore_index=True)
    pd.testing.assert_frame_equal(pooled, parts)
    assert "standard deviation" in str(run)
    assert lesionlab.adapt(clinic, tiny_model, folds=2, out=tmp_path / "run", relabel=OWN_NAMES) == run


def test_evaluate_does_not_ask_for_a_malignancy_that_the_card_knows(clinic, tiny_model, tmp_path, capsys):
    run = lesionlab.adapt(clinic, tiny_model, out=tmp_path / "run", malignant=["urgent"], relabel=OWN_NAMES)
    lesionlab.evaluate(clinic, run.folder, relabel=OWN_NAMES)
    assert "--malignant." not in capsys.readouterr().err


def test_settings_that_need_training_are_refused(clinic, tiny_model, tmp_path):
    with pytest.raises(UsageError, match="cannot change size"):
        lesionlab.adapt(clinic, tiny_model, {"size": 64}, out=tmp_path / "run")
