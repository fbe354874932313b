"""`lesionlab tune`."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.calibration.temperature import calibrated, fit_calibration
from lesionlab.commands.extras import require_training
from lesionlab.commands.train import choose_recipe
from lesionlab.console import printable
from lesionlab.datasets.data_file import Data
from lesionlab.errors import CollapsedError, LesionlabError, UsageError
from lesionlab.files import Place, write_csv, write_text
from lesionlab.metrics.quick import quick_scores
from lesionlab.recipes.loading import RecipeSource, Settings, load_recipe, recipe_text
from lesionlab.recipes.schema import Recipe
from lesionlab.reports.search_report import write_search_report
from lesionlab.runs.folders import RUNS, stored_identity
from lesionlab.runs.identity import identify
from lesionlab.runs.plan import planned
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split
from lesionlab.steps.splitting import draw_splits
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
        return printable(f"{heading}\n\n{table}\n\nBest recipe: {self.folder / 'best.toml'}")

    def _repr_html_(self) -> str:
        return self.trials.to_html(index=False, float_format="{:.3g}".format, na_rep="-")


def tune(
    data: Data,
    recipe: RecipeSource | None = None,
    settings: Settings | None = None,
    *,
    trials: int | None = None,
    storage: str | None = None,
    out: Place | None = None,
    **options: Any,
) -> Search:
    """Search the recipe's space on the validation side, and write best.toml. The same call again resumes.

    Args:
        data, recipe, out, options: As for `train`.
        settings: Values that are held fixed.
        trials: How many in all. The default is a whole grid, or else 20.
        storage: A database's URL. Workers that give the same one share the search.

    Example:
        train("clinic/", tune("clinic/", "quick", trials=20).best)
    """
    require_training("tune")
    if not (method := load_recipe(recipe or "quick", settings)).search:
        raise UsageError(f"The recipe {method.name} has nothing to search. Give it a [search] table, as in the manual.")
    dataset = load_dataset(data, ReadOptions(**options), out=out or RUNS)
    method = choose_recipe(recipe, settings, out, dataset)
    splits = draw_splits(dataset, method)

    from lesionlab.training.cluster import place
    from lesionlab.training.search import ended_trials, open_study, search, settings_of

    if place()[1] > 1:
        raise UsageError("`tune` does not run under torchrun. Start a worker for each device, with one --storage.")
    with (
        planned(out, f"tune-{method.name}", identify("tune", method), method, splits, alone=storage is None) as plan,
        open_study(storage or f"sqlite:///{plan.folder / 'study.db'}", _study_name(plan.folder), method) as study,
    ):
        split = plan.splits[plan.folder]
        search(study, method, lambda changes, report: _attempt(method, changes, split, report), trials, storage is None)
        rows = [
            {"trial": trial.number, "state": trial.user_attrs.get("state", trial.state.name.lower())}
            | settings_of(trial, method)
            | trial.user_attrs.get("scores", {})
            for trial in ended_trials(study, method)
        ]
        return _write(plan.folder, method, rows)


def _study_name(folder: Path) -> str:
    """From the identity as it was stored, so that a setting added since does not hide the study."""
    return "lesionlab-" + hashlib.sha256(json.dumps(stored_identity(folder), sort_keys=True).encode()).hexdigest()[:16]


def _attempt(recipe: Recipe, changes: Settings, split: Split, report: Callable[[int, float], None]) -> dict[str, float]:
    """Train once, and give the validation scores after calibration, from one view."""
    from lesionlab.steps.fitting import examples
    from lesionlab.training.loop import refuse_collapse, train_network

    recipe = load_recipe(recipe, changes)
    train, validation = (examples(split, recipe, side) for side in ("train", "validation"))
    learner, _ = train_network(
        recipe, train, validation, None, lambda rows: report(len(rows), rows[-1]["validation_log_loss"])
    )
    logits = learner.logits(validation.pixels)
    try:
        refuse_collapse(logits, recipe)
    except CollapsedError as error:
        error.scores = quick_scores(validation.labels, logits)
        raise
    mix = np.bincount(known := train.labels[train.labels < len(split.classes)]) / len(known)
    probabilities = calibrated(logits, *fit_calibration(logits, validation.labels, mix, validation.sources), mix)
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
