"""From DATA to labelled images that are known to be readable, in groups."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets import classes
from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.listing import list_dataset
from lesionlab.datasets.survey import survey
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.splits.groups import grouped
from lesionlab.tables.options import ReadOptions

_TEST_PREFIX = "test:"


def load_dataset(data: str | Path, reading: ReadOptions, test: str | Path | None = None) -> Dataset:
    """DATA's usable images, in groups. Bad problems are one error or, with `skip_bad`, cost their rows.

    The images of `test`, another DATA, are the whole test side, and groups reach across both.
    """
    dataset = list_dataset(data, reading)
    if test is not None:
        dataset = _with_test(dataset, _list_test(test, reading))
    dataset = _checked(dataset)
    bad = [problem for problem in dataset.problems if problem.bad]
    usable = ~_contradicted(dataset.rows)
    if not usable.any():
        raise LesionlabError(f"{data} has no usable image.\n{_listed(bad)}".rstrip())
    if bad and not reading.skip_bad:
        way_out = "Fix the files or rows, or pass --skip-bad to leave them out."
        raise LesionlabError(f"The data has {_problems(bad)}:\n{_listed(bad)}\n{way_out}")
    if bad:
        remark(f"Going on despite {_problems(bad)}, without: {some([problem.where for problem in bad])}.")
    if test is not None and not (dataset.rows["side"][usable] == "test").any():
        raise LesionlabError(f"{test} has no usable image to test on. Run `lesionlab audit` on it.")

    dataset = grouped(dataset, reading.second_photographs).take(usable)
    kept = set(dataset.rows["image"])
    return replace(dataset, same_lesion=tuple(pair for pair in dataset.same_lesion if kept.issuperset(pair[:2])))


def inspect_dataset(data: str | Path, reading: ReadOptions) -> Dataset:
    """`load_dataset` for an audit: no problem stops it, and every image that can be read keeps its row."""
    dataset = list_dataset(data, reading)
    classes.ask_for_malignancy(dataset.malignancy)
    return grouped(_checked(dataset), reading.second_photographs)


def _checked(listed: Dataset) -> Dataset:
    dataset = survey(listed)
    problems = []
    for _, same in dataset.rows[_contradicted(dataset.rows)].groupby("digest", sort=False):
        labels = some([f"{name} ({label})" for name, label in zip(same["image"], same["label"], strict=True)])
        problems.append(Problem("contradictory", same["image"].iloc[0], f"One file has several labels: {labels}."))
    return replace(dataset, problems=(*dataset.problems, *problems))


def _contradicted(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("digest")["label"].transform("nunique") > 1


def _list_test(test: str | Path, reading: ReadOptions) -> Dataset:
    """The options were written for DATA: the test data need not have the columns and classes that they name."""
    try:
        listed = list_dataset(test, replace(reading, images=None, relabel={}, malignant=None))
    except UsageError as error:
        remark(f"{error} Reading {test} without the options for sheets and columns.")
        listed = list_dataset(test, ReadOptions())
    rows, _ = classes.relabel(listed.rows, reading, check=False)
    return replace(listed, rows=rows, malignancy=classes.malignancy(set(rows["label"]), reading, check=False))


def _with_test(data: Dataset, test: Dataset) -> Dataset:
    notes = []
    own_test = data.rows["side"] == "test"
    if own_test.any():
        message = f"The data's own test side ({own_test.sum():,} images) is left out: --test takes its place."
        notes.append(Problem("test side replaced", "--test", message, bad=False))
    rows = data.rows[~own_test]
    # Unrelated tables may both count from 1, but joining too much costs images, while joining too little leaks.
    for column in ("patient", "lesion"):
        if shared := (set(rows[column].str.casefold()) & set(test.rows[column].str.casefold())) - {""}:
            message = (
                f"{len(shared):,} of the test data's {column} ids also occur in the data, and count as the same "
                f"{column}s. If they are not, give the ids of one table a prefix."
            )
            notes.append(Problem("shared ids", "--test", message, bad=False))
    for note in notes:
        remark(note.message)

    names, taken = test.rows["image"], set(rows["image"])
    while not taken.isdisjoint(names):
        names = _TEST_PREFIX + names
    return replace(
        data,
        rows=pd.concat([rows, test.rows.assign(image=names, side="test")], ignore_index=True),
        malignancy={**test.malignancy, **data.malignancy},
        problems=(*data.problems, *test.problems, *notes),
    )


def _problems(problems: Sequence[Problem]) -> str:
    return "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"


def _listed(problems: Sequence[Problem]) -> str:
    return "\n".join(f"  {problem.where}: {problem.message}" for problem in problems)
