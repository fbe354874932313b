"""A run's files: writing them, and reading them back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.console import printable
from lesionlab.errors import LesionlabError
from lesionlab.files import write_csv, write_text
from lesionlab.metrics.measures import MEASURES
from lesionlab.metrics.outcomes import Outcomes, read_outcomes, write_outcomes
from lesionlab.metrics.scores import Scores
from lesionlab.model.card import Card
from lesionlab.model.session import MODEL_FILE, Model, load_model
from lesionlab.recipes.loading import recipe_text
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.splits.split import Split

CHECKPOINT = "checkpoint.safetensors"
HISTORY = "history.csv"
PREDICTIONS = "predictions.csv"
METRICS = "metrics.json"
SPLIT = "split.csv"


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


def write_answers(folder: Path, result: Result) -> None:
    """predictions.csv, and problems.csv if the data had any."""
    if problems := [(problem.kind, problem.where, problem.message) for problem in result.dataset.problems]:
        write_csv(folder / "problems.csv", ["kind", "where", "message"], problems)
    write_outcomes(folder / PREDICTIONS, result.outcomes, f"{result.card.meaning} {result.card.notice}")


def write_scores(folder: Path, scores: Scores) -> None:
    """metrics.json marks the folder as finished, so it comes last."""
    write_text(folder / METRICS, scores.model_dump_json(indent=2))


def finished(folder: Path) -> Run | None:
    """The run in this folder, if it got to its end."""
    has_model = (folder / MODEL_FILE).exists() or (folder / "fold-1").exists()
    return read_run(folder) if has_model and (folder / METRICS).exists() else None


def read_run(folder: Path) -> Run:
    """The finished run in this folder."""
    try:
        scores = Scores.model_validate_json((folder / METRICS).read_bytes())
    except FileNotFoundError as error:
        raise LesionlabError(f"The run in {folder} is not finished. Run the command that began it again.") from error
    except (OSError, ValueError) as error:
        raise LesionlabError(f"{folder / METRICS} is damaged. Delete it and run the command again.") from error
    return Run(folder, scores, tuple(filter(None, map(finished, fold_folders(folder)))))


def fold_folders(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_dir, folder.glob("fold-*")), key=lambda path: (len(path.name), path.name))


def read_answers(folder: Path, card: Card, rows: pd.DataFrame, malignancy: Mapping[str, bool | None]) -> Outcomes:
    """A run's stored answers, beside the `rows` that they are for."""
    stored = read_outcomes(folder / PREDICTIONS)
    places = rows["digest"].map({digest: place for place, digest in enumerate(stored.rows["digest"])})
    if places.isna().any():
        raise LesionlabError(f"{folder / PREDICTIONS} has lost rows. Put back the file that the run wrote.")
    answers = replace(stored.take(places).answers, mix=card.carried_mix)  # a spreadsheet may have sorted them
    return Outcomes(rows.reset_index(drop=True), answers, malignancy, card.class_mix)
