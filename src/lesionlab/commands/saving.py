"""A run's results: writing them, and reading them back."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np

from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError
from lesionlab.files import write_csv, write_text
from lesionlab.metrics.outcomes import Outcomes, read_outcomes, write_outcomes
from lesionlab.metrics.scores import Scores
from lesionlab.model.session import MODEL_FILE, Model, load_model
from lesionlab.recipes.loading import recipe_text
from lesionlab.recipes.schema import Recipe
from lesionlab.report.gallery import write_gallery
from lesionlab.report.run_report import write_report
from lesionlab.runs.result import Result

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
        return "\n".join([self._heading(), "", str(self.scores), "", *self._places()])

    def _repr_html_(self) -> str:
        places = "<br>".join(map(escape, self._places()))
        return f"<p>{escape(self._heading())}</p>{self.scores._repr_html_()}<p>{places}</p>"

    def _heading(self) -> str:
        if not self.folds:
            return "On the test side, which was read once:"
        values = [score.value for fold in self.folds if (score := fold.scores.balanced_accuracy)]
        spread = f"{np.mean(values):.3f} with a standard deviation of {np.std(values, ddof=1):.3f}"
        return f"The {len(self.folds)} folds have a mean balanced accuracy of {spread}. Pooled out of fold:"

    def _places(self) -> list[str]:
        model = self.folder / "fold-N" if self.folds else self.folder
        return [f"Model:  {model / MODEL_FILE}", f"Report: {self.folder / 'report.html'}"]


def write_plan(folder: Path, recipe: Recipe, split: Dataset) -> None:
    """What is known before training: recipe.toml and split.csv."""
    write_text(folder / "recipe.toml", recipe_text(recipe))
    columns = ["image", "group", "label", "side"]
    write_csv(folder / "split.csv", columns, split.rows.sort_values(["image", "side"])[columns].itertuples(index=False))
    sides = (
        split.rows.groupby("side", sort=False)["group"].agg(["size", "nunique"]).sort_values("size", ascending=False)
    )
    remark(
        "Split: "
        + "; ".join(f"{side} {size:,} images in {groups:,} groups" for side, size, groups in sides.itertuples())
        + "."
    )


def write_results(folder: Path, findings: Result, dataset: Dataset, augmented: np.ndarray | None = None) -> None:
    """The answers, the pages, and last of all metrics.json, which marks the folder as finished."""
    write_outcomes(folder / "predictions.csv", findings.outcomes, f"{findings.card.meaning} {findings.card.notice}")
    write_report(folder / "report.html", findings)
    write_gallery(folder / "gallery.html", findings, dataset, augmented)
    write_text(folder / _METRICS, findings.scores.model_dump_json(indent=2))


def finished(folder: Path) -> Run | None:
    """The run in this folder, if it got to its end."""
    if not (folder / _METRICS).exists():
        return None
    folds = sorted(folder.glob("fold-*"), key=lambda path: (len(path.name), path.name))
    if not folds and not (folder / MODEL_FILE).exists():
        return None
    return Run(folder, read_scores(folder / _METRICS), tuple(filter(None, map(finished, folds))))


def read_scores(path: Path) -> Scores:
    try:
        return Scores.model_validate_json(path.read_bytes())
    except ValueError as error:
        raise LesionlabError(f"{path} is damaged. Delete it and run the command again.") from error


def problem_remarks(dataset: Dataset, folder: Path) -> list[str]:
    """Record the data's problems in problems.csv, and sum them up in words that name no file."""
    if not dataset.problems:
        return []
    rows = [(problem.kind, problem.where, problem.message) for problem in dataset.problems]
    write_csv(folder / "problems.csv", ["kind", "where", "message"], rows)
    skipped = sum(problem.bad for problem in dataset.problems)
    return [f"Bad files or rows skipped: {skipped:,}, listed in problems.csv."] if skipped else []


def reopen(run: Run, split: Dataset) -> Result:
    """A finished run's card, answers and scores."""
    card, stored = run.model.card, read_outcomes(run.folder / "predictions.csv")
    rows = split.rows[split.rows["side"] == "test"].reset_index(drop=True)
    answers = replace(stored.answers, mix=card.carried_mix)
    return Result(run.folder.name, card, run.scores, Outcomes(rows, answers, split.malignancy, card.class_mix))
