"""Result of simulated runs, for the tests of the pages, and the means to read a page."""

import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from simulated import outcomes_of, simulate, softmax

from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import ISIC_CLASSES, malignancy_of, name_of
from lesionlab.images.preparation import Preparation
from lesionlab.metrics.outcomes import pool
from lesionlab.metrics.scores import score
from lesionlab.model.card import Card, Thresholds
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.splits.split import Split

CLASSES = sorted(ISIC_CLASSES)
LAYERS = [
    {"name": "convolution", "kind": "Conv2d", "shape": (256, 73, 73), "parameters": 7168},
    {"name": "pool", "kind": "MaxPool2d", "shape": (256, 36, 36), "parameters": 0},
    {"name": "output", "kind": "Linear", "shape": (7,), "parameters": 1799},
]
HISTORY = pd.DataFrame(
    {
        "epoch": [1, 2, 3],
        "loss": [1.6, 1.0, 0.7],
        "learning_rate": [3e-4, 2e-4, 1e-5],
        "images_per_second": [90.0, 100.0, 110.0],
        "seconds": [30.0, 30.0, 30.0],
        "validation_log_loss": [1.3, 0.9, 0.8],
        "validation_balanced_accuracy": [0.5, 0.65, 0.7],
        "validation_accuracy": [0.55, 0.7, 0.75],
        "validation_auc": [0.85, 0.92, 0.94],
    }
)


def card_of(classes=CLASSES, thresholds=None, recipe=None, **changes):
    recipe = Recipe(**recipe or {})
    malignancy = {code: malignancy_of(code) for code in classes}
    cut_offs = {"refer": None if None in malignancy.values() else 0.3, "candidates": dict.fromkeys(classes, 0.1)}
    fields = {
        "classes": classes,
        "names": {code: name_of(code) for code in classes},
        "malignancy": malignancy,
        "class_mix": dict.fromkeys(classes, 1 / len(classes)),
        "preparation": Preparation(recipe.input_size, recipe.bilateral, recipe.segment),
        "crop": recipe.crop,
        "calibrated": recipe.calibrate,
        "temperature": 1.0,
        "prior": 0.0,
        "thresholds": Thresholds(**cut_offs | {"sensitivity": 0.95, "coverage": 0.9} | (thresholds or {})),
        "recipe": recipe.model_dump(mode="json"),
        "images": {"train": 700, "validation": 150, "test": 150},
        "versions": {"lesionlab": "0.1.0", "timm": "1.0.30", "torch": "2.11.0"},
    }
    return Card(**fields | changes)


def result_of(card=None, labels=None, each=20, **changes):
    """An `evaluate` of a fair model on `each` images of each label, two to a lesion."""
    card, random = card or card_of(), np.random.default_rng(0)
    labels = np.repeat(labels or card.classes, each)
    logits = 2.5 * (labels[:, None] == np.array(card.classes)) + random.normal(size=(len(labels), len(card.classes)))
    outcomes = outcomes_of(
        labels,
        softmax(2 * logits),
        [f"GROUP{number // 2}" for number in range(len(labels))],
        card.classes,
        {code: malignancy_of(code) for code in (*card.classes, *labels)},
        lesion=[f"LESION{number // 2}" for number in range(len(labels))],
        patient="",
        age=random.choice([25.0, 50.0, np.nan], len(labels)),
        sex=random.choice(["female", "male"], len(labels)),
    )
    return Result(
        **{
            "dataset": Dataset(outcomes.rows, outcomes.malignancy),
            "card": card,
            "scores": score(outcomes),
            "outcomes": outcomes,
        }
        | changes
    )


def split_of(classes=CLASSES, brought=(), sources=1, **sides):
    """A split with this many images of each class on each side, two to a lesion."""
    sides = {side.replace("_", " "): count for side, count in sides.items()} or {"train": 8, "validation": 2, "test": 2}
    places = [(code, side) for code in classes for side, count in sides.items() for _ in range(count)]
    rows = pd.DataFrame(places, columns=["label", "side"])
    numbers = pd.Series(rows.index // 2).astype(str)
    rows["source"] = (rows.index // 2 % sources).astype(str)
    images = "PHOTO" + pd.Series(rows.index).astype(str)
    rows = rows.assign(image=images, lesion="LESION" + numbers, patient="", group="GROUP" + numbers)
    given = rows["side"].where(rows["side"].isin(brought), "")
    return Split(Dataset(rows.assign(side=given), {}), rows.groupby("side").indices, classes, brought)


def held_out_sources():
    """A run with `--folds source`. The model for "Near" lacks a class, and the one for "<Far>" fails there."""
    random = np.random.default_rng(0)
    (home,), (far,) = simulate(random, 40, (3.0,)), simulate(random, 40, (1.0,))
    near = result_of(card_of(CLASSES[:-1]), CLASSES[:-1], each=20)
    away = {"Near": near.scores, "<Far>": score(far)}
    outcomes = pool([near.outcomes, far])
    scores = score(outcomes).with_sources(away, dict.fromkeys(away, score(home)), near.card.thresholds)
    return replace(near, scores=scores, outcomes=outcomes, folds=list(away.values()))


class Page(HTMLParser):
    """A page's `tags`, its `text`, its tables' `rows`, and the text in each of its `figures`."""

    def __init__(self, path):
        super().__init__()
        self.html = path.read_text(encoding="utf-8")
        self.tags, self.rows, self.addresses, self._text, self._cell = set(), [], [], [], False
        self.feed(re.sub(r"<style>.*?</style>", "", self.html, count=1, flags=re.DOTALL))
        self.text = " ".join("".join(self._text).split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]
        self.svgs = [base64.b64decode(each.split(",")[1]).decode() for each in self.addresses if "svg+xml;" in each]
        self.figures = [" ".join(" ".join(ElementTree.fromstring(svg).itertext()).split()) for svg in self.svgs]

    def row(self, heading):
        return next(row[1:] for row in self.rows if row[0] == heading)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._cell = True
        if tag not in ("b", "code", "span"):
            self.handle_data(" ")

    def handle_endtag(self, tag):
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self._text.append(data)
        if self._cell:
            self.rows[-1][-1] += data
