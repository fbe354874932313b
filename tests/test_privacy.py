"""No text of a user's, but a trained class's name, is in a file that the manual calls safe to send."""

import base64
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

import lesionlab
from lesionlab.model.file import write_model_file
from lesionlab.web.app import create_app

MARKER = "qzqx"
SAFE = ("report.html", "metrics.json", "model.onnx")


def planted(source, folder, seed):
    """A copy of generated lesions with the marker in every cell, heading, sheet, file and folder name."""
    random, table = np.random.default_rng(seed), pd.read_csv(source / "labels.csv")

    def marked(texts):
        forms = random.choice(["{0} {1}", "{1}_{0}", "{0} ({1})", "{0}, see {1} 40100"], len(texts))
        return [form.format(text, MARKER) for form, text in zip(forms, texts, strict=True)]

    def among(*texts):
        return random.choice(marked(texts), len(table))

    (folder / f"photos {MARKER}").mkdir(parents=True)
    for name in table["image"]:
        shutil.copy(source / "images" / name, folder / f"photos {MARKER}" / f"{MARKER}{name}")
    lesion = table["lesion_id"].factorize()[0]
    columns = {
        "Photo": MARKER + table["image"],
        "Diagnosis": table["diagnosis"].mask(lesion % 23 == 0, f"old {MARKER}").mask(lesion % 29 == 1, f"odd {MARKER}"),
        "Patient": f"{MARKER}-{seed}-" + table["lesion_id"],
        "Lesion": f"{MARKER}{seed}" + table["lesion_id"],
        "Split": np.where(lesion % 29 == 1, "test", np.where(lesion % 5 == 0, "test", "train")),
        "Clinic": np.array(marked(["north", "vidir_modern"]))[lesion % 2],
        "Site": among("back", "left arm", "somewhere"),
        "Sex": among("female", "m"),
        "Age": among("40", "61"),
        "Skin type": among("II", "3"),
        "Skin tone": among("1", "dark"),
        "Image type": among("dermoscopic"),
        "Licence": among("CC-BY-NC", "ours"),
        "Attribution": among("MILK study team", "Dr"),
        "Notes": among("fine"),
    }
    cells = pd.DataFrame({f"{heading} ({MARKER})": values for heading, values in columns.items()})
    cells.to_excel(folder / f"cases {MARKER}.xlsx", sheet_name=f"sheet {MARKER}", index=False)
    return folder


def leaks(folder):
    """The safe files that hold the marker, in their bytes or in their figures."""
    found = []
    for path in (path for name in SAFE for path in folder.rglob(name)):
        content = path.read_bytes()
        figures = map(base64.b64decode, re.findall(rb"svg\+xml;base64,([^\"]+)", content))
        found += [path for text in (content, *figures) if MARKER.encode() in text.lower()]
    assert list(folder.rglob("report.html"))
    return found


def served(model):
    return TestClient(create_app(lesionlab.load_model(model)), "http://localhost").get("/model").text.lower()


@pytest.mark.parametrize("seed", range(2))
def test_a_marker_in_everything_but_the_classes_is_in_no_file_that_is_safe_to_send(
    seed, lesions, new_lesions, tiny_recipe, tmp_path
):
    data, other = (
        planted(each, tmp_path / f"{MARKER} {n}", 2 * seed + n) for n, each in enumerate((lesions, new_lesions))
    )
    options, runs = {"relabel": {f"old {MARKER}": "nv"}}, tmp_path / f"runs {MARKER}"
    run = lesionlab.train(data, tiny_recipe, {"epochs": 3}, out=runs / "train", **options)
    lesionlab.evaluate([data, other], run.folder, out=runs / "evaluate")
    dropped = {"relabel": {f"old {MARKER}": "nv", f"odd {MARKER}": None}, "split_column": ""}
    lesionlab.adapt(other, run.folder, folds=[2, "source"][seed], out=runs / "adapt", **dropped)
    assert leaks(runs) == []
    assert MARKER not in served(run.folder)
    assert set(run.scores.subgroups["source"]) == {"source 1", "source 2"}
    assert "vidir_modern" in (run.folder / "gallery.html").read_text(encoding="utf-8")


def test_the_same_call_again_cleans_an_older_run_without_changing_its_answers(tiny_run, lesions, tiny_recipe, tmp_path):
    folder = shutil.copytree(tiny_run.folder, tmp_path / "run")
    scores = json.loads((folder / "metrics.json").read_text())
    subgroup = scores["subgroups"]["sex"]["male"]
    scores["subgroups"] |= {"site": {f"arm {MARKER}": subgroup}, "source": {MARKER: subgroup}}
    older = {
        "screened": False,
        "scores": {"test": scores, "validation": scores | {"lacking": {MARKER: 1}}},
        "licence": f"Images under {MARKER}.",
        "relabel": {MARKER: "nv"},
    }
    write_model_file(
        folder / "model.onnx", tiny_run.model.path.read_bytes(), tiny_run.model.card.model_copy(update=older)
    )
    (folder / "metrics.json").write_text(json.dumps(scores))
    (folder / "report.html").write_text(MARKER)
    for name in ("seen.json", "checkpoint.safetensors"):
        (folder / name).unlink()
    assert MARKER not in served(folder)
    lesionlab.evaluate(lesions, folder, out=tmp_path / "scores")
    assert leaks(tmp_path / "scores") == []

    cleaned = lesionlab.train(lesions, tiny_recipe, out=folder)
    assert leaks(folder) == []
    assert cleaned.scores == tiny_run.scores
    assert (folder / "predictions.csv").read_bytes() == (tiny_run.folder / "predictions.csv").read_bytes()
    assert lesionlab.evaluate(lesions, folder, out=tmp_path / "scores").confusion == cleaned.scores.confusion
