"""Several datasets as one. Each row keeps its `dataset`, a number, since ids mean nothing outside their own."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets import classes
from lesionlab.datasets.data_file import Entry
from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.listing import list_dataset
from lesionlab.datasets.public import SETS
from lesionlab.errors import UsageError
from lesionlab.tables.options import ReadOptions

_TEST_PREFIX = "test:"


def list_datasets(entries: Sequence[Entry], options: ReadOptions) -> Dataset:
    """The labelled images of every entry. `options` are for all of them, where an entry has none of its own.

    Rows gain `dataset`; `origin`, its name if that is safe to publish; and its private `folder`. Entries that are
    given one name are one dataset.
    """
    if len(entries) == 1 and not entries[0].options:
        listed = list_dataset(entries[0].path, options)
        return replace(listed, rows=listed.rows.assign(dataset=0, origin=entries[0].name, folder=""))
    parts, prefixes = [], _prefixes(entries)
    names = [entry.name for entry in entries]
    for place, (entry, prefix) in enumerate(zip(entries, prefixes, strict=True)):
        number = names.index(entry.name) if entry.name else place
        try:
            part = list_dataset(entry.path, replace(options, **{"relabel": {}, "malignant": None, **entry.options}))
        except UsageError as error:
            raise UsageError(f"{entry.path}: {error} A data file gives each dataset its own options.") from error
        name = entry.name or (prefix and _public_name(part))
        rows = part.rows.assign(dataset=number, origin=name, folder=prefix[:-1], image=prefix + part.rows["image"])
        problems = tuple(replace(problem, where=prefix + problem.where) for problem in part.problems)
        parts.append(replace(part, rows=rows, problems=problems))
    dataset = _with_classes(_joined(parts), options, check=True)
    if options.relabel:
        counts = [f"{code} {count:,}" for code, count in dataset.rows["label"].value_counts().items()]
        remark(f"After --relabel: {some(counts, 12)}.")
    homes = dataset.rows[dataset.rows["patient"] != ""].groupby("patient")["dataset"].nunique()
    if count := (homes > 1).sum():
        remark(
            f"{count:,} patient ids occur in several datasets, and count as different people. If they are the same, "
            "give those datasets one name in a data file."
        )
    return dataset


def with_test(data: Dataset, test: str, options: ReadOptions) -> Dataset:
    """The data with `test`'s images as its whole test side. An id that is in both counts as one."""
    # The options were written for DATA: the test data need not have the columns and classes that they name.
    try:
        listed = list_dataset(test, replace(options, images=None, relabel={}, malignant=None))
    except UsageError as error:
        remark(f"{error} Reading {test} without the options for sheets and columns.")
        listed = list_dataset(test, ReadOptions())
    listed, notes = _with_classes(listed, options, check=False), []
    if (own_test := data.rows["side"] == "test").any():
        message = f"The data's own test side ({own_test.sum():,} images) is left out: --test takes its place."
        notes.append(Problem("test side replaced", "--test", message, bad=False))
    data = data.take(~own_test, "On the test side that --test replaced")
    rows, tested = data.rows, listed.rows.assign(side="test", dataset=0, origin="", folder="")
    # Unrelated tables may both count from 1, but joining too much costs images, while joining too little leaks.
    if rows["dataset"].any():
        tested = tested.assign(dataset=rows["dataset"].max() + 1, folder="--test")
    for column in ("lesion", "patient"):
        if (shared := tested[column].isin(rows[column]) & (tested[column] != "")).any():
            message = (
                f"{tested[column][shared].nunique():,} of the test data's {column} ids also occur in the data, and "
                f"count as the same {column}s. If they are not, give the ids of one table a prefix."
            )
            notes.append(Problem("shared ids", "--test", message, bad=False))
    for note in notes:
        remark(note.message)
    while tested["image"].isin(rows["image"]).any():
        tested["image"] = _TEST_PREFIX + tested["image"]
    return replace(
        data,
        rows=pd.concat([rows, tested], ignore_index=True),
        malignancy={**listed.malignancy, **data.malignancy},
        problems=(*data.problems, *listed.problems, *notes),
        test_given=True,
        left_out=data.left_out + listed.left_out,
    )


def _joined(parts: Sequence[Dataset]) -> Dataset:
    changes = [change for part in parts for change in part.relabel.items()]
    flags = {told for part in parts for told in part.malignancy.items()}
    return Dataset(
        pd.concat([part.rows for part in parts], ignore_index=True),
        # What one dataset says of a label of its own need not hold in another.
        {label: flag if sum(label == other for other, _ in flags) == 1 else None for label, flag in flags},
        tuple(problem for part in parts for problem in part.problems),
        # A label that two datasets change in two ways means nothing in a third.
        relabel={old: new for old, new in changes if all(new == other for name, other in changes if name == old)},
        public=tuple(dict.fromkeys(key for part in parts for key in part.public)),
        licence=" ".join(dict.fromkeys(part.licence for part in parts if part.licence)) or None,
        left_out=sum((part.left_out for part in parts), Counter()),
    )


def _with_classes(dataset: Dataset, options: ReadOptions, check: bool) -> Dataset:
    """The dataset after `--relabel` and `--malignant`."""
    rows, changes = classes.relabel(dataset.rows, options, check=check)
    told = classes.malignancy(set(rows["label"]), options, check=check)
    malignancy = {label: _gravest((flag, dataset.malignancy.get(label))) for label, flag in told.items()}
    relabel = {old: new and changes.get(new, new) for old, new in dataset.relabel.items()} | changes
    dataset = dataset.take(dataset.rows.index.isin(rows.index), "Dropped by --relabel")
    return replace(dataset, rows=rows.reset_index(drop=True), malignancy=malignancy, relabel=relabel)


def _gravest(flags: Iterable[bool | None]) -> bool | None:
    return max((flag for flag in flags if flag is not None), default=None)


def _prefixes(entries: Sequence[Entry]) -> list[str]:
    """What sets each dataset's image names apart: its file's or folder's name."""
    names = [Path(entry.path).absolute().name for entry in entries]
    numbered = (f"{name} ({number})" if names.count(name) > 1 else name for number, name in enumerate(names, 1))
    return [f"{name}/" if len(entries) > 1 else "" for name in numbered]


def _public_name(dataset: Dataset) -> str:
    """One borrowed image brings a public set's terms along, but not its name."""
    sets = (SETS[key] for key in reversed(dataset.public))
    names = dataset.rows["image"]
    return next((each.name for each in sets if names.str.contains(each.pattern, flags=re.IGNORECASE).all()), "")
