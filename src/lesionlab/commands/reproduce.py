"""`lesionlab reproduce`: a paper's own protocol, leak and all. This is the only place where a leaky split is made."""

import os
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.commands.extras import require_training
from lesionlab.commands.finishing import pixels_of
from lesionlab.commands.folds import draw_splits
from lesionlab.console import leads, remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place, refuse_inside
from lesionlab.metrics.scores import Scores
from lesionlab.recipes.loading import Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS, identify
from lesionlab.runs.result import Paper, Result
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import LEFT_OUT, PAPER_TEST
from lesionlab.tables.options import ReadOptions

_NAMES = {"dcnn": "DCNN", "lcnet": "LCNet"}
_TEST_SHARES = {"dcnn": 0.2, "lcnet": 0.3}
_DCNN_CLAIMS = {(75, 500): 0.7143, (75, 1000): 0.7931, (75, 2000): 0.94, (75, 2800): 0.96, (32, 2800): 0.7931}
_LCNET_SIZE = 128
_WITHOUT_OUR_ADDITIONS = {"views": 1, "keep": "last", "calibrate": False, "average": 0, "sample_lesions": False}


@dataclass(frozen=True)
class Reproduction:
    """One network, scored on the paper's leaky test side and on lesions that it never saw."""

    paper: str
    folder: Path
    claimed: float | None  # the accuracy claimed for these settings, if any
    copied_share: float  # of the paper's test images: those with a copy or another photograph in training
    paper_protocol: Scores
    unseen_lesions: Scores

    def to_json(self) -> dict[str, Any]:
        scores = {name: getattr(self, name).model_dump(mode="json") for name in ("paper_protocol", "unseen_lesions")}
        return {"claimed": self.claimed, "copied_share": self.copied_share, **scores}

    def __str__(self) -> str:
        lines = [("", "Accuracy", "Balanced accuracy")]
        claimed = "none for these settings" if self.claimed is None else f"{self.claimed:.3f}"
        lines.append(("Claimed on HAM10000", claimed, ""))
        for name, scores in (
            ("Paper's protocol (leaky)", self.paper_protocol),
            ("Unseen lesions", self.unseen_lesions),
        ):
            lines.append((name, str(scores.accuracy or "-"), str(scores.balanced_accuracy or "-")))
        table = "\n".join(f"{name:<26}{accuracy:<26}{balanced}".rstrip() for name, accuracy, balanced in lines)
        return (
            f"{_NAMES[self.paper]}, with 95% intervals\n\n{table}\n\n{self.copied_share:.0%} of the paper's test "
            f"images have a copy or another photograph in training.\nReport: {self.folder / 'report.html'}"
        )

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def reproduce(
    paper: str, data: Place, settings: Settings | None = None, *, out: Place | None = None, **reading: Any
) -> Reproduction:
    """Set aside the test side that `train` would, follow the paper on the rest, and score the result both ways."""
    paper = paper.lower()
    if paper not in _NAMES:
        raise UsageError(f'There is no paper "{paper}". The papers are {" and ".join(_NAMES)}.')
    require_training("reproduce")
    recipe = load_recipe(load_recipe(paper, _WITHOUT_OUR_ADDITIONS), settings)
    if recipe.calibrate or recipe.keep == "best":
        raise UsageError("A paper's protocol has no validation side to calibrate or choose on. Use `lesionlab train`.")
    options = ReadOptions(**reading)
    refuse_inside(out or RUNS, (data, options.images))
    [honest] = draw_splits(load_dataset(os.fspath(data), options), None, recipe.split_seed)
    split = paper_split(honest, recipe, _TEST_SHARES[paper])
    groups, sides = split.rows["group"], split.rows["side"]
    copied = float(groups[sides == PAPER_TEST].isin(groups[sides == "train"]).mean())
    claimed_accuracy = _claim(paper, recipe)
    remark(
        f"The {_NAMES[paper]} paper's protocol leaks: {copied:.0%} of its test images show a lesion that is trained on."
    )

    from lesionlab.commands.learning import run_training

    def with_paper(findings: Result) -> Result:
        facts = Paper(_NAMES[paper], claimed_accuracy, Scores.model_validate(findings.card.scores[PAPER_TEST]), copied)
        return replace(findings, title=f"The {_NAMES[paper]} paper, reproduced", paper=facts)

    # The whole dataset's cache is the one that `train` uses too.
    pixels = pixels_of(honest, recipe).take(pd.Index(honest.rows["image"]).get_indexer(split.rows["image"]))
    identity = identify("reproduce", split, recipe)
    run = run_training(out, f"reproduce-{paper}", identity, recipe, [split], pixels, with_paper)
    if not leads():
        raise SystemExit  # only the first process has the model
    protocol = Scores.model_validate(run.model.card.scores[PAPER_TEST])
    return Reproduction(paper, run.folder, claimed_accuracy, copied, protocol, run.scores)


def paper_split(honest: Dataset, recipe: Recipe, test_share: float) -> Dataset:
    """The honest test side, and the rest split by image: after resampling, with replacement, if the recipe balances."""
    rows, generator = honest.rows, np.random.default_rng(recipe.split_seed)
    parts = [rows[rows["side"] == "test"]]
    for label, members in rows[~rows["side"].isin(["test", LEFT_OUT])].groupby("label"):
        count = recipe.per_class or len(members)
        drawn = members.iloc[generator.choice(len(members), count, replace=bool(recipe.per_class))]
        if count < 2:
            raise LesionlabError(f'The class "{label}" needs two images or more: one to train on and one to test.')
        parts.append(
            drawn.assign(side=np.where(np.arange(count) < max(1, round(test_share * count)), PAPER_TEST, "train"))
        )
    return replace(honest, rows=pd.concat(parts, ignore_index=True))


def _claim(paper: str, recipe: Recipe) -> float | None:
    if recipe.network != paper:
        return None
    if paper == "dcnn":
        return _DCNN_CLAIMS.get((recipe.size, recipe.per_class))
    if not recipe.segment or recipe.size != _LCNET_SIZE:
        return None
    return 0.91 if recipe.per_class or recipe.oversample else 0.76 if recipe.loss == "weighted" else None
