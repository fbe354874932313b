import json
import zipfile
from itertools import count, islice
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image, ImageFilter

import lesionlab
from lesionlab import LesionlabError, UsageError, load_model
from lesionlab.files import read_csv
from lesionlab.parallel import cores


@pytest.fixture(scope="module")
def model(tiny_model):
    return load_model(tiny_model)


@pytest.fixture(scope="module")
def photographs(new_lesions):
    return sorted((new_lesions / "images").iterdir())[::9]


@pytest.fixture(scope="module")
def familiar(model, photographs):
    return next(path for path, answer in zip(photographs, model.predict(photographs), strict=True) if answer.diagnosis)


def test_the_file_holds_no_path_file_name_or_id(tiny_model, lesions):
    graph = onnx.load(tiny_model)
    for tensor in graph.graph.initializer:
        tensor.ClearField("raw_data")  # weights spell any short text by chance
    data = graph.SerializeToString()
    row = read_csv(lesions / "labels.csv")[0]
    places = [tiny_model.parent, lesions, Path(lesionlab.__file__).parent, "site-packages", ".py"]
    assert [
        text for text in (*map(str, places), Path(row["image"]).stem, row["lesion_id"]) if text.encode() in data
    ] == []


def test_the_graph_is_valid_and_takes_any_batch_of_uint8_images(model, tiny_model):
    onnx.checker.check_model(tiny_model, full_check=True)
    images = np.random.default_rng(0).integers(0, 256, (3, 54, 54, 3), dtype=np.uint8)
    outputs = model.run(images)
    assert list(outputs) == ["probabilities", "strangeness", "features", "maps"]
    assert outputs["maps"].shape == (3, 7, 2, 2)
    np.testing.assert_allclose(outputs["probabilities"].sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(model.run(images[1:2])["probabilities"], outputs["probabilities"][1:2], atol=1e-5)


def test_paths_pictures_arrays_and_zips_get_the_same_answer(model, familiar, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(familiar, "inner/a.jpg")
    picture = Image.open(familiar).convert("RGB")
    answers = model.predict([familiar, str(familiar), picture, np.asarray(picture), tmp_path / "a.zip"])
    answers += model.predict(np.asarray(picture)) + model.predict(np.stack([picture] * 2))
    assert [answer.probabilities for answer in answers] == [answers[0].probabilities] * 8
    assert answers[4].image == str(tmp_path / "a.zip" / "inner" / "a.jpg")


def test_an_answer_is_consistent_and_says_what_it_is(model, photographs):
    answered = [answer for answer in model.predict(photographs) if answer.status == "ok"]
    assert len(answered) > 0.8 * len(photographs)
    for answer in answered:
        assert answer.diagnosis == max(answer.probabilities, key=answer.probabilities.get) == answer.candidates[0]
        assert answer.malignant == pytest.approx(sum(map(answer.probabilities.get, ("mel", "bcc", "akiec"))), abs=1e-5)
        assert all(words in answer.message for words in ("equally likely", "generated lesions", "Research software"))


def test_unreadable_images_are_marked_in_place(model, familiar, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(familiar.read_bytes()[:900])
    (tmp_path / "empty").mkdir()
    answers = model.predict([tmp_path / "cut.jpg", familiar, tmp_path / "gone.png", tmp_path / "empty"])
    assert [answer.status for answer in answers] == ["unreadable", "ok", "unreadable", "unreadable"]
    assert (answers[0].diagnosis, answers[0].malignant, answers[0].refer) == (None, None, None)


def test_an_answer_is_the_same_alone_and_far_into_a_list(model, photographs, tmp_path):
    files = [*photographs, tmp_path / "gone.png"]
    assert model.predict(files * 30) == [model.predict(file)[0] for file in files] * 30


def test_pictures_in_memory_are_not_read_far_ahead(model):
    given = count()
    frames = (np.full((8, 8, 3), number % 256, np.uint8) for number in given)
    assert len(list(islice(model.stream(frames), 200))) == 200
    assert next(given) <= 201 + 2 * cores()


def test_blank_blurred_and_noisy_frames_get_no_diagnosis_and_no_referral_answer(model, familiar):
    noise = np.random.default_rng(0).integers(0, 256, (54, 54, 3), dtype=np.uint8)
    frames = [Image.new("RGB", (90, 60), "pink"), Image.open(familiar).filter(ImageFilter.GaussianBlur(15)), noise]
    for answer in model.predict(frames):
        assert (answer.status, answer.diagnosis, answer.malignant, answer.refer) == ("unfamiliar", None, None, None)


def test_prevalence_follows_bayes_rule_and_does_not_move_the_referral(model, familiar):
    counts = dict.fromkeys(model.card.classes, 1) | {"nv": 1000}
    [plain], [weighted] = model.predict(familiar), model.predict(familiar, prevalence=counts)
    expected = np.array([plain.probabilities[code] * counts[code] for code in model.card.classes])
    np.testing.assert_allclose(list(weighted.probabilities.values()), expected / expected.sum(), atol=1e-3)
    assert weighted.refer == plain.refer
    assert "re-weighted" in weighted.message
    text = ", ".join(f"{code.upper()}={count}" for code, count in counts.items())
    assert model.predict(familiar, prevalence=text) == [weighted]


@pytest.mark.parametrize("prevalence", ["mel=0.1", "common", {"mel": -1}])
def test_a_prevalence_that_does_not_fit_is_refused(model, familiar, prevalence):
    with pytest.raises(UsageError, match="a number above 0 for each class"):
        model.predict(familiar, prevalence=prevalence)


def test_a_truncated_cardless_or_newer_file_gets_a_clear_error(tiny_model, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(tiny_model.read_bytes()[:50_000])
    graph = onnx.load(tiny_model)
    graph.metadata_props[0].value = json.dumps({"format": 2})
    onnx.save(graph, tmp_path / "newer.onnx")
    del graph.metadata_props[:]
    onnx.save(graph, tmp_path / "bare.onnx")
    for name, message in (
        ("cut", "not a whole"),
        ("newer", "Upgrade"),
        ("bare", "no model card"),
        ("gone", "no model at"),
    ):
        with pytest.raises(LesionlabError, match=message):
            load_model(tmp_path / f"{name}.onnx")
