import csv
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image
from results import Page
from sklearn.metrics import roc_auc_score

import lesionlab
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import read_csv
from lesionlab.reports.run_report import figures_of
from lesionlab.reports.tripod import tripod_table
from lesionlab.runs.reading import read_result
from lesionlab.runs.seen import file_digest

MARKER = "qzqx"


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def clinic(new_lesions, tmp_path_factory):
    """Generated lesions from two clinics, with a label of the clinic's own and a file that no row names."""
    folder = shutil.copytree(new_lesions, tmp_path_factory.mktemp("data") / f"clinic {MARKER}")
    rows = pd.read_csv(folder / "labels.csv")[1:]
    rows["diagnosis"] = rows["diagnosis"].replace({"bcc": f"urgent {MARKER}", "df": f"old {MARKER}"})
    rows["clinic"] = (rows.groupby("diagnosis")["lesion_id"].rank(method="dense") % 2).map({0: "North", 1: "South"})
    rows.to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def runs(clinic, stored_run, tmp_path_factory):
    """Runs of each kind that needs no training."""
    folder, model = tmp_path_factory.mktemp("runs"), stored_run / "model.onnx"
    options = {"relabel": {f"old {MARKER}": "nv", "vasc": None}, "malignant": [f"urgent {MARKER}", "mel"]}
    lesionlab.evaluate(clinic, model, out=folder / "evaluate", **options)
    options["relabel"] |= {f"urgent {MARKER}": "mel"}
    for name, folds in (("adapt", None), ("folds", 2), ("sources", "source")):
        settings = {"sensitivity": 0.975}
        lesionlab.adapt(clinic, model, settings, folds=folds, out=folder / name, relabel=options["relabel"])
    return folder


@pytest.fixture
def older(stored_run, tmp_path):
    return shutil.copytree(stored_run, tmp_path / "older")


def assert_rebuilt_the_same(run, folder):
    copy = shutil.copytree(run, folder / "copy")
    for page in copy.rglob("report.html"):
        page.unlink()
    made = lesionlab.report(copy)
    assert contents(copy) == contents(run)
    assert set(made.pages) == set(copy.rglob("*.html"))
    assert made.scores == lesionlab.Scores.model_validate_json((run / "metrics.json").read_bytes())


@pytest.mark.parametrize("kind", ["evaluate", "adapt", "folds", "sources"])
def test_rebuilt_pages_are_the_runs_own_to_the_byte(kind, runs, tmp_path):
    assert_rebuilt_the_same(runs / kind, tmp_path)


def test_so_are_those_of_a_trained_model_and_of_a_paper(tiny_run, paper_run, tmp_path):
    assert_rebuilt_the_same(tiny_run.folder, tmp_path / "train")
    assert_rebuilt_the_same(paper_run.folder, tmp_path / "paper")
    assert Page(tiny_run.folder / "report.html").row("All layers")


def test_an_evaluation_names_its_data_model_and_options_and_only_the_gallery_has_private_ones(runs, clinic, stored_run):
    page, gallery = (Page(runs / "evaluate" / name) for name in ("report.html", "gallery.html"))
    assert page.row("--relabel") == ["vasc=drop and 1 more that only gallery.html names"]
    assert page.row("--malignant") == ["mel and unknown label 1"]
    assert re.fullmatch(r"20\d\d-\d\d-\d\d", *page.row("Date"))
    assert f"digest {file_digest(stored_run / 'model.onnx')[:16]}" in page.row("Model")[0]
    assert MARKER not in page.html + " ".join(page.svgs) and str(stored_run) not in page.html
    assert gallery.row("Data") == [str(clinic)] and gallery.row("Model") == [str(stored_run / "model.onnx")]
    assert gallery.row("--relabel") == [f"old {MARKER}=nv, vasc=drop"]
    assert gallery.row("unknown label 1") == [f"urgent {MARKER}"]


@pytest.mark.parametrize("kind", ["evaluate", "adapt", "folds", "sources", "sources/fold-1"])
def test_the_flow_accounts_for_every_file(kind, runs, clinic):
    flow = figures_of(read_result(runs / kind))["flow"].data
    stages, leaving = (flow[(flow["Leaving as"] == "") == is_stage] for is_stage in (True, False))
    counts, left = stages["Images"].tolist(), leaving.groupby("Stage")["Images"].sum()
    assert counts[0] == len(list(clinic.rglob("*.jpg")))
    assert counts[-1] == len(read_csv(runs / kind / "predictions.csv"))
    assert [count - left.get(stage, 0) for stage, count in zip(stages["Stage"], counts, strict=True)] == [
        *counts[1:],
        0,
    ]
    assert leaving.set_index("Leaving as")["Images"]["In no row of a table"] == 1


@pytest.mark.parametrize("kind", ["evaluate", "adapt", "folds", "sources"])
def test_each_kind_of_run_is_described_as_it_was(kind, runs):
    page, pooled = Page(runs / kind / "report.html"), kind in ("folds", "sources")
    assert ("pool the answers of all 2 models" in page.text) == pooled and "first fold's" not in page.text
    assert ("promise 97.5% sensitivity" in page.text) == (kind != "evaluate") and "promise 98%" not in page.text
    assert ("In 2 of the 2 folds" in page.text) == pooled
    assert not set(page.text.replace("%", " ").split()) & {"nan", "None"}


def test_an_older_run_gains_the_new_scores_and_keeps_its_page_and_its_files(older, stored_run):
    lesionlab.report(older)
    once, made = contents(older), lesionlab.report(older)
    assert contents(older) == once
    (older / "gallery.html").unlink()
    (older / "earlier-report.html").replace(older / "report.html")
    assert contents(older) == contents(stored_run)
    stored = json.loads((stored_run / "metrics.json").read_bytes())
    assert made.scores.balanced_accuracy.value == pytest.approx(stored["balanced_accuracy"]["value"])
    assert made.scores.referral.brier and made.scores.subgroups.keys() == stored["subgroups"].keys()


def test_an_older_runs_page_claims_nothing_that_it_did_not_store(older):
    page = Page(lesionlab.report(older).pages[0])
    assert page.row("Brier score at this data's mix") and page.row("All") == ["141", "56", "37", "14", "32", "14"]
    assert page.row("--relabel") == ["Not stored by this run"]
    assert "has no patient ids" not in page.text and "files found" not in " ".join(page.figures)


def test_an_older_runs_private_text_goes_only_to_the_gallery(older):
    scores = json.loads((older / "metrics.json").read_bytes())
    subgroup = scores["subgroups"]["sex"]["male"]
    scores["subgroups"] |= {"site": {f"arm {MARKER}": subgroup}, "source": {f"Dr {MARKER}": subgroup}}
    (older / "metrics.json").write_text(json.dumps(scores))
    for name, before, after in (
        ("predictions.csv", '",df,false,', f'",{MARKER},,'),
        ("split.csv", ",df,test", f",{MARKER},test"),
    ):
        (older / name).write_text((older / name).read_text().replace(before, after))
    made = lesionlab.report(older, figures=older / "figures")
    page, gallery = map(Page, made.pages)
    assert [path for path in (made.pages[0], *made.figures) if MARKER.encode() in path.read_bytes()] == []
    assert "unknown label 1" in page.text.lower()
    assert gallery.row("source 1") == [f"Dr {MARKER}"] and gallery.row("unknown label 1") == [MARKER]


@pytest.mark.parametrize("model_is_near", [True, False])
def test_an_older_evaluation_finds_its_model_or_does_without(model_is_near, runs, stored_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(runs / "evaluate", tmp_path / "scores", ignore=shutil.ignore_patterns("facts.json"))
    if model_is_near:
        shutil.copytree(stored_run, tmp_path / "run")
    page, gallery = map(Page, lesionlab.report(folder).pages)
    before = Page(runs / "evaluate" / "report.html")
    for name in ("Balanced accuracy", "Accuracy at the training mix", "Brier score at this data's mix"):
        assert page.row(name) == before.row(name)
    assert ("test_convnext" in page.text) == model_is_near and "nan" not in page.text.replace("%", " ").split()
    assert gallery.addresses == Page(runs / "evaluate" / "gallery.html").addresses
    assert (folder / "earlier-gallery.html").read_bytes() == (runs / "evaluate" / "gallery.html").read_bytes()


def test_answers_that_a_spreadsheet_sorted_give_the_same_report_and_lost_ones_are_refused(runs, tmp_path):
    folder = shutil.copytree(runs / "evaluate", tmp_path / "scores")
    header, *lines = (folder / "predictions.csv").read_text().splitlines()
    (folder / "predictions.csv").write_text("\n".join([header, *sorted(lines)]))
    assert lesionlab.report(folder).pages[0].read_bytes() == (runs / "evaluate" / "report.html").read_bytes()
    (folder / "predictions.csv").write_text("\n".join([header, *lines[1:]]))
    with pytest.raises(LesionlabError, match="has lost rows"):
        lesionlab.report(folder)


def test_figures_and_tables_are_the_pages_and_need_no_pytorch(older, tmp_path):
    script = "import sys, lesionlab.cli; sys.modules['torch'] = None; lesionlab.cli.main()"
    folder = tmp_path / "paper"
    subprocess.run([sys.executable, "-c", script, "report", older, "--figures", folder], check=True)
    page, figures = Page(older / "report.html"), sorted(folder.glob("figure-*.svg"))
    assert sorted(path.read_text(encoding="utf-8") for path in figures) == sorted(page.svgs)
    for path in figures:
        assert round(Image.open(path.with_suffix(".png")).info["dpi"][0]) == 300
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") and len(table(path.with_suffix(".csv"))) > 1
    answers, curve = pd.read_csv(older / "predictions.csv"), pd.read_csv(folder / "figure-referral-roc.csv")[:-1]
    area = (curve["1 - specificity"].diff() * curve["Sensitivity"].rolling(2).mean()).sum()
    assert area == pytest.approx(roc_auc_score(answers["label_malignant"], answers["malignant"]))
    _, *numbers = next(row for row in table(folder / "table-scores.csv") if row[0] == "Accuracy")[:4]
    value, low, high = (f"{float(number):.3f}" for number in numbers)
    assert page.row("Accuracy")[:3] == [value, low, high]
    assert f"| Accuracy | {value} ({low}–{high}) |" in (folder / "table-scores.md").read_text(encoding="utf-8")
    assert f"{value} ({low}--{high})" in (folder / "table-scores.tex").read_text(encoding="utf-8")


def test_figures_replace_only_what_was_written_for_the_same_run(older, runs, tmp_path):
    folder = tmp_path / "paper"
    lesionlab.report(older, figures=folder)
    (folder / "thesis.tex").write_text("mine")
    lesionlab.report(older, figures=folder)
    (folder / "table-scores.tex").write_text("edited")
    before = contents(folder)
    for run, named in ((older, "table-scores.tex"), (runs / "adapt", "figure-flow")):
        with pytest.raises(UsageError, match=named):
            lesionlab.report(run, figures=folder)
    assert contents(folder) == before


def test_a_folder_that_has_no_report_says_why(older, tmp_path, command):
    def holding(name):
        (tmp_path / "run.json").write_text(json.dumps({"format": 1, "command": name}))
        return command("report", tmp_path)

    assert "holds no run" in command("report", tmp_path)[2]
    assert "holds a search" in holding("tune")[2]
    assert "is not finished" in holding("train")[2]
    older.rename(tmp_path / "run")
    assert str(tmp_path / "run" / "report.html") in holding("demo")[1]


TOLD = {  # a phrase, and the kinds of run of which it is true
    "was trained from": {"train", "reproduce", "older", "evaluate"},
    "logistic regression": {"adapt", "folds", "sources", "one source"},
    "were never held out": {"adapt", "folds", "sources", "one source"},
    "The sides were": {"train", "older", "adapt", "one source"},
    "-fold cross-validation, by group": {"folds"},
    "was held out in turn, and scored": {"sources"},
    "of one source, which was held out": {"one source"},
    "The rest was split by image": {"reproduce"},
    "An existing model was scored": {"evaluate"},
    "Probabilities were not calibrated": {"reproduce"},
    "Validation images were used to set": {"train", "older", "evaluate", "adapt", "folds", "sources", "one source"},
    "for second photographs": {"train", "reproduce", "evaluate", "adapt", "folds", "sources", "one source"},
    "weighted so that each source": {"adapt", "folds"},
    "stratified by source and class": {"adapt", "folds"},
    "given as such with the data": set(),
    "images growing": set(),
}


@pytest.mark.parametrize("kind", ["train", "reproduce", "older", "evaluate", "adapt", "folds", "sources", "one source"])
def test_a_report_tells_of_its_own_kind_of_run_and_has_the_places_that_its_checklist_names(kind, request):
    if fixture := {"train": "tiny_run", "reproduce": "paper_run"}.get(kind):
        folder = request.getfixturevalue(fixture).folder
    elif kind == "older":
        lesionlab.report(folder := request.getfixturevalue(kind))
    else:
        folder = request.getfixturevalue("runs") / kind.replace("one source", "sources/fold-1")
    page = Page(folder / "report.html")
    assert {phrase for phrase in TOLD if phrase in page.text} == {each for each, kinds in TOLD.items() if kind in kinds}
    places = {place for row in tripod_table(read_result(folder))[1:] for place in row[2].split("; ")} - {"–"}
    assert places <= set(re.findall(r"<h[23][^>]*>(.*?)</h", page.html))


def test_an_evaluation_says_whether_ids_were_checked(runs, lesions, tmp_path):
    for unrelated in (False, True):
        lesionlab.evaluate(lesions, runs / "adapt", out=tmp_path / str(unrelated), unrelated_ids=unrelated)
        assert ("their lesion or patient ids" in Page(tmp_path / str(unrelated) / "report.html").text) != unrelated
