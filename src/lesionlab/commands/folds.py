"""Running one split, or a split for each fold, into a folder."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lesionlab.commands.classes import matched
from lesionlab.commands.saving import Run, finished, reopen, write_results
from lesionlab.console import remark
from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.dataset import Dataset
from lesionlab.metrics.outcomes import pool
from lesionlab.metrics.scores import score
from lesionlab.runs.folders import Identity, claimed, identify
from lesionlab.runs.result import Result
from lesionlab.splits.split import split_dataset, split_folds

Make = Callable[[Path, Dataset], tuple[Result, np.ndarray | None]]


def draw_splits(dataset: Dataset, folds: int | None, seed: int, train_only: Collection[str] = ()) -> list[Dataset]:
    """The one split, or one for each fold. Test images that the user brought are labelled in the model's terms."""
    ask_for_malignancy(dataset.malignancy)
    if (tested := dataset.rows["side"] == "test").any():
        dataset, _ = matched(dataset, dataset.take(~tested).classes, tested)
    return (
        [split_dataset(dataset, seed, train_only)] if folds is None else split_folds(dataset, folds, seed, train_only)
    )


def run_splits(folder: Path, identity: Identity, splits: Sequence[Dataset], make: Make) -> Run:
    """`make` writes one split's model. Work that is already finished is not done again."""
    if run := finished(folder):
        remark(f"{folder} is already finished.")
        return run
    if len(splits) == 1:
        findings, augmented = make(folder, splits[0])
        write_results(folder, findings, splits[0], augmented)
        return Run(folder, findings.scores)

    runs = []
    for number, split in enumerate(splits, 1):
        remark(f"Fold {number} of {len(splits)}.")
        own = identity | identify(identity["command"], split, fold=number)
        with claimed(folder / f"fold-{number}", "", own) as place:
            runs.append(run_splits(place, own, [split], make))
    folds = [reopen(run, split) for run, split in zip(runs, splits, strict=True)]
    outcomes = pool([fold.outcomes for fold in folds])
    title, scores = f"Cross-validation in {len(runs)} folds", score(outcomes)
    findings = replace(folds[0], title=title, scores=scores, outcomes=outcomes, folds=[run.scores for run in runs])
    write_results(folder, findings, splits[0])
    return Run(folder, scores, tuple(runs))
