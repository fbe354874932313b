"""From DATA to labelled images that are known to be readable, in groups."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.data_file import Data, Entry, entries
from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.several import list_datasets, with_test
from lesionlab.datasets.sources import with_sources
from lesionlab.datasets.survey import survey
from lesionlab.diagnoses import spanned
from lesionlab.errors import LesionlabError
from lesionlab.files import Place, refuse_inside
from lesionlab.splits.groups import grouped
from lesionlab.tables.options import ReadOptions


def load_dataset(data: Data, options: ReadOptions, test: Place | None = None, out: Place | None = None) -> Dataset:
    """DATA's usable images, in groups. Bad problems are one error or, with `skip_bad`, cost their rows.

    The images of `test`, another DATA, are the whole test side, and groups reach across both. `out`, where results
    are to go, is refused if it is inside the data.
    """
    named = entries(data)
    if out is not None:
        refuse_inside(
            out, [test, options.images, *(p for each in named for p in (each.path, each.options.get("images")))]
        )
    dataset = list_datasets(named, options)
    dataset = _checked(dataset if test is None else with_test(dataset, os.fspath(test), options))
    bad = [problem for problem in dataset.problems if problem.bad]
    usable = ~_contradicted(dataset.rows)
    if not usable.any():
        raise LesionlabError(f"{some([entry.path for entry in named])} has no usable image.\n{_listed(bad)}".rstrip())
    if bad and not options.skip_bad:
        way_out = "Fix the files or rows, or pass --skip-bad to leave them out."
        raise LesionlabError(f"The data has {_problems(bad)}:\n{_listed(bad)}\n{way_out}")
    if bad:
        remark(f"Going on despite {_problems(bad)}, without: {some([problem.where for problem in bad])}.")
    if test is not None and not (dataset.rows["side"][usable] == "test").any():
        raise LesionlabError(f"{test} has no usable image to test on. Run `lesionlab audit` on it.")

    dataset = grouped(dataset, options.second_photographs).take(usable, "Without one clear label")
    given = [_as_given(entry, options) for entry in named]
    given += [{"path": os.fspath(test), "name": "", "test": True}] if test is not None else []
    dataset = replace(dataset, given=tuple(given))
    kept = set(dataset.rows["image"])
    return replace(dataset, same_lesion=tuple(pair for pair in dataset.same_lesion if kept.issuperset(pair[:2])))


def inspect_dataset(data: Data, options: ReadOptions) -> Dataset:
    """`load_dataset` for an audit: no problem stops it, and every image that can be read keeps its row."""
    dataset = list_datasets(entries(data), options)
    ask_for_malignancy(dataset.malignancy)
    return grouped(_checked(dataset), options.second_photographs)


def _as_given(entry: Entry, options: ReadOptions) -> dict[str, Any]:
    """An entry's own options replace the call's, but both of their `relabel` and `malignant` apply."""
    given = {"path": entry.path, "name": entry.name, **vars(options), **entry.options}
    given["relabel"] = {**options.relabel, **given["relabel"]}
    if options.malignant and "malignant" in entry.options:
        given["malignant"] = [*given["malignant"], *options.malignant]
    return given


def _checked(listed: Dataset) -> Dataset:
    dataset = with_sources(survey(listed))
    problems = []
    for _, same in dataset.rows[_contradicted(dataset.rows)].groupby("digest", sort=False):
        labels = some([f"{name} ({label})" for name, label in zip(same["image"], same["label"], strict=True)])
        problems.append(Problem("contradictory", same["image"].iloc[0], f"One file has several labels: {labels}."))
    return replace(dataset, problems=(*dataset.problems, *problems))


def _contradicted(rows: pd.DataFrame) -> pd.Series:
    """Which files have labels that cannot both be true. One dataset's akiec may be another's ak."""
    labels = rows[rows["digest"].duplicated(keep=False)].groupby("digest")["label"].unique().items()
    return rows["digest"].isin(
        [file for file, own in labels if not all(spanned(a, [b]) for a, b in combinations(own, 2))]
    )


def _problems(problems: Sequence[Problem]) -> str:
    return "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"


def _listed(problems: Sequence[Problem]) -> str:
    return "\n".join(f"  {problem.where}: {problem.message}" for problem in problems)
