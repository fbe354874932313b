"""A run's files: writing them, and reading them back."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np

from lesionlab.console import printable
from lesionlab.errors import LesionlabError
from lesionlab.files import write_csv, write_text
from lesionlab.metrics.measures import MEASURES
from lesionlab.metrics.outcomes import Outcomes, read_outcomes, write_outcomes
from lesionlab.metrics.scores import Scores
from lesionlab.model.session import MODEL_FILE, Model, load_model
from lesionlab.recipes.loading import recipe_text
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.splits.split import Split

CHECKPOINT = "checkpoint.safetensors"
HISTORY = "history.csv"
PREDICTIONS = "predictions.csv"
SPLIT = "split.csv"

_METRICS = "metrics.json"


@dataclass(frozen=True)
class Run:
    """A finished run. `scores` are on the test side or, with folds, pooled over every fold's test side."""

    folder: Path
    scores: Scores
    folds: tuple[Run, ...] = ()

    @property
    def model(self) -> Model:
        return load_model(self.folder)

    def __str__(self) -> str:
        return printable("\n".join([self._heading(), "", str(self.scores), "", *self._places()]))

    def _repr_html_(self) -> str:
        places = "<br>".join(map(escape, self._places()))
        return f"<p>{escape(self._heading())}</p>{self.scores._repr_html_()}<p>{places}</p>"

    def _heading(self) -> str:
        if not self.folds:
            return "On the test side, which was read once:"
        if self.scores.sources:
            return f"Each of {len(self.folds)} sources was held out in turn."
        key = self.scores.headline
        values = [score.value for fold in self.folds if key and (score := fold.scores.get(key))]
        if not key or len(values) < len(self.folds):
            return f"Pooled out of {len(self.folds)} folds:"
        spread = f"{np.mean(values):.3f} with a standard deviation of {np.std(values, ddof=1):.3f}"
        return f"The {len(self.folds)} folds have a mean {MEASURES[key].name} of {spread}. Pooled out of fold:"

    def _places(self) -> list[str]:
        model = self.folder / "fold-N" if self.folds else self.folder
        return [f"Model:  {model / MODEL_FILE}", f"Report: {self.folder / 'report.html'}"]


def write_plan(folder: Path, recipe: Recipe, split: Split) -> None:
    """What is known before training: recipe.toml and split.csv. Those of a run that has begun stay as they are."""
    if not (folder / SPLIT).exists():
        write_text(folder / "recipe.toml", recipe_text(recipe))
        table = split.table.sort_values(["image", "side"])[["image", "group", "data_label", "side"]]
        write_csv(folder / SPLIT, ["image", "group", "label", "side"], table.itertuples(index=False))


def write_result(folder: Path, result: Result) -> None:
    """The data's problems, the answers, and last of all metrics.json, which marks the folder as finished."""
    if problems := [(problem.kind, problem.where, problem.message) for problem in result.dataset.problems]:
        write_csv(folder / "problems.csv", ["kind", "where", "message"], problems)
    write_outcomes(folder / PREDICTIONS, result.outcomes, f"{result.card.meaning} {result.card.notice}")
    write_text(folder / _METRICS, result.scores.model_dump_json(indent=2))


def finished(folder: Path) -> Run | None:
    """The run in this folder, if it got to its end."""
    has_model = (folder / MODEL_FILE).exists() or (folder / "fold-1").exists()
    return read_run(folder) if has_model and (folder / _METRICS).exists() else None


def read_run(folder: Path) -> Run:
    """The finished run in this folder."""
    try:
        scores = Scores.model_validate_json((folder / _METRICS).read_bytes())
    except ValueError as error:
        raise LesionlabError(f"{folder / _METRICS} is damaged. Delete it and run the command again.") from error
    folds = sorted(folder.glob("fold-*"), key=lambda path: (len(path.name), path.name))
    return Run(folder, scores, tuple(filter(None, map(finished, folds))))


def read_result(folder: Path, split: Split) -> Result:
    """A finished run's card, answers and scores."""
    run, dataset = read_run(folder), split.dataset
    card = run.model.card
    answers = replace(read_outcomes(folder / PREDICTIONS).answers, mix=card.carried_mix)
    outcomes = Outcomes(split.rows("test").reset_index(drop=True), answers, dataset.malignancy, card.class_mix)
    return Result(card, run.scores, outcomes, dataset, split)
