"""The pages as they are pasted, printed, and read on a phone."""

import base64
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from results import CLASSES, HISTORY, LAYERS, card_of, held_out_sources, result_of, split_of
from simulated import outcomes_of

import lesionlab
from lesionlab.datasets.dataset import Dataset
from lesionlab.images.sources import Source
from lesionlab.metrics.scores import score
from lesionlab.reports.gallery import take_photographs, write_gallery
from lesionlab.reports.run_report import write_report
from lesionlab.reports.search_report import write_search_report

A4 = {"width": 680, "height": 1009}  # inside margins of 15 mm
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True}
COPY = """table => { getSelection().selectAllChildren(table); return getSelection().toString() }"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """The widest page of each kind."""
    folder, many = tmp_path_factory.mktemp("pages"), [f"class number {number}" for number in range(20)]
    drawn, missing = dict.fromkeys(CLASSES, 2800), card_of(thresholds={"sensitivity": 0.999})
    cards = [card_of(thresholds={"refer": refer, "sensitivity": 0.975}) for refer in (0.0004, 0.3) * 6]
    results = {
        "run": result_of(missing, split=split_of(), history=HISTORY, layers=LAYERS, drawn=drawn),
        "folds": result_of(cards[0], folds=[result_of(each=4).scores] * 12, fold_cards=cards),
        "classes": result_of(card_of(many), each=2),
        "sources": held_out_sources(),
    }
    for name, result in results.items():
        write_report(folder / f"{name}.html", result)
    settings = {f"long_setting_{number}": [0.00012345, 0.5] for number in range(12)}
    scores = dict.fromkeys(["accuracy", "balanced_accuracy", "precision", "recall", "f1", "log_loss"], 0.5)
    trials = pd.DataFrame({"trial": [0, 1], "state": "complete", **settings, **scores})
    write_search_report(folder / "search.html", trials.assign(**dict.fromkeys(list(settings)[3:])), list(settings), "x")
    return folder


@pytest.fixture
def visit(browser):
    def open_page(path, **device):
        page = browser.new_page(**device)
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()


@pytest.mark.parametrize("name", ["run", "folds", "sources"])
def test_a_copied_table_pastes_as_a_grid_with_one_number_in_a_cell(name, pages, visit):
    tables = visit(pages / f"{name}.html").locator("table").all()
    grids = [[line.split("\t") for line in table.evaluate(COPY).strip("\n").split("\n")] for table in tables]
    assert all(len({len(row) for row in grid}) == 1 for grid in grids)
    numeric = {cell for grid in grids for row in grid[1:] for cell in row[2:] if re.fullmatch(r"[-\d.,%()– ]+", cell)}
    assert len(numeric) > 50 and [cell for cell in numeric if not re.fullmatch(r"-?[\d,]+(\.\d+)?|–", cell)] == []
    if name == "run":
        found = result_of().scores.accuracy
        row = next(row for grid in grids for row in grid if row[0] == "Accuracy")
        assert row[1:4] == [f"{number:.3f}" for number in (found.value, found.low, found.high)]


@pytest.mark.parametrize("name", ["run", "folds", "classes", "sources", "search"])
def test_every_column_and_figure_is_on_an_a4_page(name, pages, visit):
    page = visit(pages / f"{name}.html", viewport=A4)
    page.emulate_media(media="print")
    edges = page.locator("th, td, img").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
    assert max(edges) <= A4["width"] + 0.5


def test_a_closed_section_is_printed(tmp_path, visit):
    (tmp_path / "data").mkdir()
    Image.new("RGB", (64, 64)).save(tmp_path / "data" / "0.jpg")
    (tmp_path / "data" / "labels.csv").write_text("image,label\n" + "".join(f"{n}.jpg,nv\n" for n in range(30)))
    lesionlab.audit(tmp_path / "data", out=tmp_path / "audit.html")
    page = visit(tmp_path / "audit.html", viewport=A4)
    last = page.locator("details td").last
    assert not last.evaluate("cell => cell.checkVisibility()")
    page.emulate_media(media="print")
    assert last.evaluate("cell => cell.checkVisibility() && cell.getBoundingClientRect().right <= innerWidth")


@pytest.mark.parametrize("name", ["run", "classes", "search"])
def test_on_a_phone_the_page_fits_and_every_figures_text_can_be_read(name, pages, visit):
    page = visit(pages / f"{name}.html", **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    for address, width in page.locator("img").evaluate_all("all => all.map(each => [each.src, each.width])"):
        svg = base64.b64decode(address.partition(",")[2]).decode()
        scale = width / float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
        assert min(map(float, re.findall(r"font-size: ([\d.]+)px", svg))) * scale >= 11


def test_dark_mode_is_dark_on_the_screen_but_not_on_paper(pages, visit):
    page = visit(pages / "run.html", color_scheme="dark")
    colour = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(colour) == "rgb(26, 26, 26)"
    page.emulate_media(media="print")
    assert page.evaluate(colour) == "rgb(255, 255, 255)"


def test_the_gallery_shows_the_name_of_every_cancer_that_was_not_named_or_not_referred(tmp_path, visit):
    Image.new("RGB", (64, 64)).save(tmp_path / "lesion.jpg")
    classes, malignancy = ["bcc", "mel", "nv"], {"bcc": True, "mel": True, "nv": False, "scc": True, "malignant": True}
    answers = {"not referred": [0, 0.1, 0.9], "nv": [0, 0.4, 0.6], "bcc": [0.9, 0.1, 0]}
    cases = [(label, answer) for label in ("mel", "scc", "malignant") for answer in answers] * 60
    outcomes = outcomes_of([label for label, _ in cases], [answers[a] for _, a in cases], None, classes, malignancy)
    dataset = Dataset(outcomes.rows.assign(file=Source("lesion.jpg", tmp_path / "lesion.jpg")), malignancy)
    card = card_of(classes, recipe={"size": 32})
    result = replace(result_of(card, each=2), outcomes=outcomes, scores=score(outcomes), dataset=dataset)
    write_gallery(tmp_path / "gallery.html", result, take_photographs(result))
    page = visit(tmp_path / "gallery.html", **PHONE)
    missed = outcomes.rows["image"][np.array([case != ("malignant", "bcc") for case in cases])]
    assert sorted(page.locator("tbody th").all_inner_texts()) == sorted(missed)
    assert page.locator("#errors ~ .photographs img").count() == 3 * 48
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_an_evaluation_shows_its_options_its_data_its_model_and_the_date(new_lesions, stored_run, tmp_path, visit):
    lesionlab.evaluate(new_lesions, stored_run, out=tmp_path, relabel={"df": "nv"}, malignant=["vasc"])
    text = visit(tmp_path / "report.html").locator("table").first.inner_text()
    facts = dict(line.split("\t") for line in text.strip().splitlines())
    assert (facts["--relabel"], facts["--malignant"]) == ("df=nv", "vasc") and "vasc" in facts[
        "Malignant labels scored"
    ]
    assert f"{len(list(new_lesions.rglob('*.jpg')))} images" in facts["Data"] and "stored recipe" in facts["Model"]
    assert re.fullmatch(r"20\d\d-\d\d-\d\d", facts["Date"])


def test_a_sensitivity_under_its_aim_is_in_a_warning(pages, visit):
    assert "99.9%" in " ".join(visit(pages / "run.html").locator(".caution").all_inner_texts())


def test_the_sentences_about_folds_aims_and_training_are_the_runs_own(pages, visit):
    folds, run = (visit(pages / f"{name}.html").inner_text("main") for name in ("folds", "run"))
    assert "pool the answers of all 12 models" in folds and "pool the answers" not in run
    assert "its fold's threshold (0.04% to 30%)" in folds and "to catch 97.5%" in folds and "to catch 99.9%" in run
    assert "with no resampling of classes" in run and "growing" not in run
