"""Writing a result into its folder, and joining the folds' results into the run's."""

from dataclasses import replace
from pathlib import Path

from lesionlab.console import remark
from lesionlab.metrics.outcomes import pool
from lesionlab.metrics.scores import Scores, score
from lesionlab.model.file import read_card, write_model_file
from lesionlab.model.graph import write_model
from lesionlab.model.screening import screened
from lesionlab.model.session import MODEL_FILE
from lesionlab.reports.gallery import GALLERY, take_photographs, write_gallery
from lesionlab.reports.run_report import REPORT, write_report
from lesionlab.runs.facts import write_facts
from lesionlab.runs.plan import Plan
from lesionlab.runs.reading import read_result
from lesionlab.runs.result import Result
from lesionlab.runs.seen import SEEN, Seen, file_digest, write_seen
from lesionlab.runs.storage import Run, finished, read_answers, read_run, write_answers, write_scores
from lesionlab.runs.stored_splits import CROSSING
from lesionlab.splits.split import HOME_TEST, Split
from lesionlab.steps.calibrating import Calibrated


def save(folder: Path, result: Result, model: Calibrated | None = None, seen: Seen | None = None) -> None:
    """The pages, the answers and the scores; and the model, if one is given, under the result's card.

    `seen` is what an earlier model, from which this one was made, had seen.
    """
    if model:
        write_model(folder / MODEL_FILE, model.exported.backbone, model.head, result.card)
    problems = result.dataset.problems
    remarks = [*result.remarks, *(problem.message for problem in problems if problem.kind == CROSSING)]
    if skipped := sum(problem.bad for problem in problems):
        remarks.append(f"Bad files or rows skipped: {skipped:,}, listed in problems.csv.")
    write_answers(folder, result)
    write_facts(folder, replace(result, remarks=list(dict.fromkeys(remarks))))
    # From the folder, as `lesionlab report` makes it, so that the two cannot differ.
    write_report(folder / REPORT, read_result(folder, result.scores))
    write_gallery(folder / GALLERY, result, take_photographs(result))
    write_scores(folder, result.scores)
    if result.split:
        write_seen(folder, (seen or Seen()).with_data(result.split.seen, result.dataset))


def rescore(folder: Path, split: Split) -> Result:
    """A finished run's result from its stored answers, with no private text in its scores or its card."""
    remark(f"Cleaning {folder} of private text. Its model's answers do not change.")
    result = _on_its_data(folder, split)
    scores, card = score(result.outcomes), screened(result.card)
    card = card.model_copy(update={"scores": card.scores | {"test": scores.model_dump(mode="json")}})
    return replace(result, card=card, scores=scores)


def resave(folder: Path, result: Result, seen: Seen | None = None) -> None:
    """`save`, for a model that is there already and only gets the result's card."""
    path = folder / MODEL_FILE
    former = file_digest(path)
    write_model_file(path, path.read_bytes(), result.card)
    save(folder, result, seen=(seen or Seen()).model_copy(update={"former_digests": {file_digest(path): former}}))


def finish(plan: Plan) -> Run:
    """The run, once each of its splits is saved. Folds are pooled first."""
    if not (finished(plan.folder) and (plan.folder / SEEN).exists()):
        folds = [_on_its_data(folder, split) for folder, split in plan.splits.items()]
        outcomes, each = pool([fold.outcomes for fold in folds]), [fold.scores for fold in folds]
        scores = score(outcomes)
        if HOME_TEST in folds[0].card.scores:
            named = {fold.outcomes.rows["source"].iloc[0]: fold for fold in folds}
            home = {name: Scores.model_validate(fold.card.scores[HOME_TEST]) for name, fold in named.items()}
            scores = scores.with_sources(dict(zip(named, each, strict=True)), home, folds[0].card.thresholds)
        pooled = replace(folds[0], scores=scores, outcomes=outcomes, folds=each, date=folds[-1].date)
        save(plan.folder, replace(pooled, split=None, layers=(), drawn=None))
        write_seen(plan.folder, Seen())
    return read_run(plan.folder)


def _on_its_data(folder: Path, split: Split) -> Result:
    """A finished run's result, with the split and the files that are at hand now."""
    stored, card = read_result(folder), read_card(folder / MODEL_FILE)
    outcomes = read_answers(folder, card, split.rows("test"), split.dataset.malignancy)
    return replace(stored, card=card, outcomes=outcomes, dataset=split.dataset, split=split, recorded=True)
