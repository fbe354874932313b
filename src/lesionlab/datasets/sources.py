"""Sources: the parts of the data that are of one clinic and one kind, under names that are safe to publish."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.dataset import Dataset
from lesionlab.tables.vocabularies import PUBLIC_SOURCES

_FEWEST_GROUPS = 20
_POOLED_IMAGES = 5


def with_sources(dataset: Dataset) -> Dataset:
    """The surveyed dataset with each row's `source` named, and a `source_key` for those that only get a number.

    A name comes from the data file, a public dataset or a kind of image. Data that is all one source has the name "".
    """
    rows, several = dataset.rows, dataset.rows["dataset"].nunique() > 1
    mixed = rows.groupby("dataset")["kind"].transform("nunique") > 1
    parts = rows[["dataset", "origin"]].assign(cell=rows["source"].str.casefold(), kind=rows["kind"].where(mixed, ""))
    one_place = parts.groupby("dataset")["cell"].transform("nunique") == 1
    parts.loc[one_place & (parts["origin"] != ""), "cell"] = ""  # the dataset's name says it all
    sources = pd.Series("", rows.index, dtype=object)
    numbers: dict[tuple[object, str], int] = {}
    key = {}
    # The largest first, so that a number says nothing of the name that it stands for.
    members = rows.groupby([parts[column] for column in parts])
    for (number, origin, cell, kind), own in sorted(members, key=lambda m: (-len(m[1]), m[1]["digest"].min())):
        private = (cell and cell not in PUBLIC_SOURCES) or (several and not origin and not cell)
        place = f"source {numbers.setdefault((number, cell), len(numbers) + 1)}" if private else cell
        sources[own.index] = name = ", ".join(filter(None, (origin, place, kind)))
        if private:
            key[name] = ", ".join(filter(None, (own["folder"].iloc[0], own["source"].iloc[0], kind)))
    if sources.nunique() > 1:
        counts = sources.value_counts().items()
        described = [f"{name or 'unknown'}{f' [{key[name]}]' if name in key else ''} {n:,}" for name, n in counts]
        remark(f"Sources: {'; '.join(described) if len(described) <= 12 else some(described)}.")
    return replace(dataset, rows=rows.drop(columns=["origin", "folder"]).assign(source=sources), source_key=key)


def large_sources(rows: pd.DataFrame) -> np.ndarray:
    """Each row's source, with those too small to have a class mix of their own taken together as ""."""
    return (
        rows["source"].where(rows.groupby("source")["group"].transform("nunique") >= _FEWEST_GROUPS, "").to_numpy(str)
    )


def adjusted_sources(rows: pd.DataFrame) -> np.ndarray:
    """As `large_sources`, for training, where the parts of HAM10000 are one.

    They differ in how lesions were chosen: one is almost all nevi from routine follow-up. Adjusting for that lowers
    the validation scores.
    """
    part = rf"(^|, )({'|'.join(PUBLIC_SOURCES)})\b"
    return large_sources(rows.assign(source=rows["source"].astype(str).str.replace(part, "", regex=True)))


def source_mixes(counts: np.ndarray) -> np.ndarray:
    """Each source's class mix, from (sources, classes) counts.

    Each starts from a few images of the pooled mix, so that a class that a source lacks is rare there, not barred.
    """
    smoothed = counts + _POOLED_IMAGES * counts.sum(axis=0) / counts.sum()
    return smoothed / smoothed.sum(axis=1, keepdims=True)
