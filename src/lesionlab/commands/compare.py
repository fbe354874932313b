"""`compare`: whether one result is really better than another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.console import some
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.metrics.comparison import Comparison, compare_outcomes
from lesionlab.metrics.outcomes import Outcomes, read_outcomes
from lesionlab.splits.same_lesion import components

_PREDICTIONS = "predictions.csv"
_SAME_DATA = (
    "Score each model on the same data with `lesionlab evaluate DATA --model RUN --out DIR`, and compare those."
)


def compare(*runs: str | Path) -> Comparison:
    """Paired differences between two or more runs that were scored on the same images.

    Args:
        runs: Each a folder from `train`, `reproduce`, `adapt` or `evaluate --out`, or the predictions.csv in one.

    Example:
        print(compare("runs/quick", "runs/standard").verdict)
    """
    if len(runs) < 2:
        raise UsageError("A comparison needs two runs or more: lesionlab compare RUN RUN…")
    paths = [Path(run).expanduser() for run in runs]
    scored = {name: _read(path) for name, path in zip(_names(paths), paths, strict=True)}
    for first, second in combinations(scored, 2):
        _check_images(first, scored[first], second, scored[second])
        _check_truth(first, scored[first], second, scored[second])
    groups = _joined_groups(list(scored.values()))
    return compare_outcomes({name: replace(run, rows=run.rows.assign(group=groups)) for name, run in scored.items()})


def _read(path: Path) -> Outcomes:
    """A run's outcomes, in an order that depends on the images' content and not on their names."""
    if not path.exists():
        raise UsageError(f"There is no run at {path}. Give the folder that `train` or `evaluate --out` wrote.")
    file = path if path.suffix == ".csv" and path.is_file() else path / _PREDICTIONS
    if not file.is_file():
        raise LesionlabError(f"{path} is not a folder with a {_PREDICTIONS}, as a finished run is. {_SAME_DATA}")
    outcomes = read_outcomes(file)
    return outcomes.take(outcomes.rows.sort_values(["digest", "data_label", "label"]).index)


def _names(paths: Sequence[Path]) -> list[str]:
    """The shortest endings of the paths that tell the runs apart."""
    parts = [(path.parent if path.name == _PREDICTIONS else path).resolve().parts for path in paths]
    for length in range(1, max(map(len, parts)) + 1):
        names = [Path(*each[-length:]).as_posix() for each in parts]
        if len(set(names)) == len(set(parts)):
            break
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def _check_images(first: str, ours: Outcomes, second: str, theirs: Outcomes) -> None:
    unmatched = []
    for name, run, other in ((first, ours, theirs), (second, theirs, ours)):
        if extra := Counter(run.rows["digest"]) - Counter(other.rows["digest"]):
            examples = some(sorted(run.rows["image"][run.rows["digest"].isin(list(extra))]), 3)
            unmatched.append(f"{extra.total():,} of {len(run):,} only in {name} ({examples})")
    if unmatched:
        raise LesionlabError(
            f"{first} and {second} were scored on different images, going by their content: {'; '.join(unmatched)}. "
            f"{_SAME_DATA} Runs trained on the same data with the same split_seed also share their test side. "
            "A model is never scored on images that it learnt from, "
            "so to score all of DATA, train or adapt with --folds 5, and evaluate with --all-sides."
        )


def _check_truth(first: str, ours: Outcomes, second: str, theirs: Outcomes) -> None:
    labels, others = ours.rows["data_label"], theirs.rows["data_label"]
    # An older file has only the model's class for a label, which the other run may share.
    if len(rows := np.flatnonzero((labels != others) & (ours.rows["label"] != theirs.rows["label"]))):
        examples = some([f"{ours.rows['image'][row]} ({labels[row]} against {others[row]})" for row in rows], 3)
        raise LesionlabError(f"{first} and {second} have different labels for {examples}. {_SAME_DATA}")
    disputed = (ours.is_malignant & theirs.is_benign) | (ours.is_benign & theirs.is_malignant)
    if disputed.any():
        raise LesionlabError(
            f"{first} and {second} disagree on whether {some(sorted(set(labels[disputed])))} is malignant. "
            "Score both with the same --malignant."
        )


def _joined_groups(runs: Sequence[Outcomes]) -> np.ndarray:
    """Each image's group, where images that any run grouped stay together."""
    images = np.arange(len(runs[0]))
    leaders = np.concatenate([pd.Series(images).groupby(run.groups).transform("first") for run in runs])
    return components(len(images), np.column_stack([np.tile(images, len(runs)), leaders]))
