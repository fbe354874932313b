"""`lesionlab tune`."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.calibration.temperature import calibrated, fit_calibration
from lesionlab.commands.extras import require_training
from lesionlab.commands.finishing import pixels_of
from lesionlab.commands.folds import draw_splits
from lesionlab.commands.train import choose_recipe
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import CollapsedError, LesionlabError, UsageError
from lesionlab.files import Place, refuse_inside, write_csv, write_text
from lesionlab.metrics.quick import quick_scores
from lesionlab.recipes.loading import RecipeSource, Settings, load_recipe, recipe_text
from lesionlab.recipes.schema import Recipe
from lesionlab.report.search_report import write_search_report
from lesionlab.runs.folders import RUNS, claimed, identify
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions

_SCORES = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc", "log_loss"]


@dataclass(frozen=True)
class Search:
    folder: Path
    trials: pd.DataFrame  # a row a trial, the best first; the scores are on the validation side
    best: Recipe

    def __str__(self) -> str:
        shown = dict.fromkeys(_SCORES, "{:.3f}".format)
        table = self.trials.to_string(index=False, formatters=shown, float_format="{:.3g}".format, na_rep="-")
        heading = "Scores on the validation side, ranked by class-balanced log loss:"
        return f"{heading}\n\n{table}\n\nBest recipe: {self.folder / 'best.toml'}"

    def _repr_html_(self) -> str:
        return self.trials.to_html(index=False, float_format="{:.3g}".format, na_rep="-")


def tune(
    data: Place,
    recipe: RecipeSource | None = None,
    settings: Settings | None = None,
    *,
    trials: int | None = None,
    storage: str | None = None,
    out: Place | None = None,
    **reading: Any,
) -> Search:
    """Search the recipe's space on the validation side, and write best.toml. The same call again resumes.

    A setting given in `settings` is held fixed. Workers that share a `storage` URL share the search.
    """
    require_training("tune")
    method, options = load_recipe(recipe or "quick", settings), ReadOptions(**reading)
    if not method.search:
        raise UsageError(f"The recipe {method.name} has nothing to search. Give it a [search] table, as in the manual.")
    refuse_inside(out or RUNS, (data, options.images))
    [split] = draw_splits(load_dataset(os.fspath(data), options), None, method.split_seed)
    method = choose_recipe(recipe, settings, out, split)
    identity = identify("tune", split, method)
    split = split.take(split.rows["side"].isin(["train", "validation"]))

    from lesionlab.training.cluster import place
    from lesionlab.training.search import ended_trials, open_study, search, settings_of

    if place()[1] > 1:
        raise UsageError("`tune` does not run under torchrun. Start a worker for each device, with one --storage.")
    name = "lesionlab-" + hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    with (
        claimed(out, f"tune-{method.name}", identity, alone=storage is None) as folder,
        open_study(storage or f"sqlite:///{folder / 'study.db'}", name, method) as study,
    ):
        search(study, method, lambda changes, report: _attempt(method, changes, split, report), trials, storage is None)
        rows = [
            {"trial": trial.number, "state": trial.user_attrs.get("state", trial.state.name.lower())}
            | settings_of(trial, method)
            | trial.user_attrs.get("scores", {})
            for trial in ended_trials(study, method)
        ]
        return _write(folder, method, rows)


def _attempt(
    recipe: Recipe, changes: Settings, split: Dataset, report: Callable[[int, float], None]
) -> dict[str, float]:
    """Train once, and give the validation scores after calibration, from one view."""
    from lesionlab.commands.learning import examples
    from lesionlab.training.loop import fit, refuse_collapse

    recipe = load_recipe(recipe, changes)
    pixels = pixels_of(split, recipe)
    train, validation = (examples(split, pixels, side) for side in ("train", "validation"))
    learner, _ = fit(recipe, train, validation, None, lambda rows: report(len(rows), rows[-1]["validation_log_loss"]))
    logits = learner.logits(validation.pixels)
    try:
        refuse_collapse(logits, recipe)
    except CollapsedError as error:
        error.scores = quick_scores(validation.labels, logits)
        raise
    mix = np.bincount(train.labels) / len(train.labels)
    probabilities = calibrated(logits, *fit_calibration(logits, validation.labels, mix), mix)
    return quick_scores(validation.labels, np.log(probabilities.clip(min=1e-300)))


def _write(folder: Path, recipe: Recipe, rows: list[dict[str, Any]]) -> Search:
    rows.sort(key=lambda row: (row["state"] != "complete", row.get("log_loss", np.inf), row["trial"]))
    columns = ["trial", "state", *recipe.search, *_SCORES]
    write_csv(folder / "trials.csv", columns, (list(map(row.get, columns)) for row in rows))
    table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_SCORES, float))
    write_search_report(folder / "report.html", table, list(recipe.search), recipe.name)
    if rows[0]["state"] != "complete":
        raise LesionlabError(f"No trial trained well; see {folder / 'report.html'}. Search lower learning rates.")
    best = load_recipe(recipe, {key: rows[0][key] for key in recipe.search} | {"name": f"{recipe.name}-tuned"})
    write_text(folder / "best.toml", recipe_text(best))
    return Search(folder, table, best)
