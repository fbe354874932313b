"""Writing a result into its folder, and joining the folds' results into the run's."""

from dataclasses import replace
from pathlib import Path

from lesionlab.metrics.outcomes import pool
from lesionlab.metrics.scores import score
from lesionlab.model.graph import write_model
from lesionlab.model.session import MODEL_FILE
from lesionlab.report.gallery import write_gallery
from lesionlab.report.run_report import write_report
from lesionlab.runs.plan import Plan
from lesionlab.runs.result import Result
from lesionlab.runs.storage import Run, finished, read_result, read_run, write_result
from lesionlab.steps.calibrating import Calibrated


def save(folder: Path, result: Result, model: Calibrated | None = None) -> None:
    """The model under the result's card, the pages, the answers and the scores."""
    if model:
        write_model(folder / MODEL_FILE, model.exported.backbone, model.head, result.card)
    if skipped := sum(problem.bad for problem in result.dataset.problems):
        skipping = f"Bad files or rows skipped: {skipped:,}, listed in problems.csv."
        result = replace(result, remarks=[*result.remarks, skipping])
    write_report(folder / "report.html", result)
    write_gallery(folder / "gallery.html", result)
    write_result(folder, result)


def finish(plan: Plan) -> Run:
    """The run, once each of its splits is saved. Folds are pooled first."""
    if not finished(plan.folder):
        folds = [read_result(folder, split) for folder, split in plan.splits.items()]
        outcomes, each = pool([fold.outcomes for fold in folds]), [fold.scores for fold in folds]
        save(plan.folder, replace(folds[0], scores=score(outcomes), outcomes=outcomes, split=None, folds=each))
    return read_run(plan.folder)
