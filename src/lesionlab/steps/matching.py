"""Matching a dataset's classes to a model's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets.classes import as_trained
from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import match_class


def matched(
    dataset: Dataset,
    classes: Sequence[str],
    chosen: pd.Series | None = None,
    relabel: Mapping[str, str | None] | None = None,
) -> tuple[Dataset, list[str]]:
    """The dataset with its labels, or the `chosen` rows', in the model's terms; and sentences that say what changed.

    `relabel` is how the model's own data was merged.
    """
    rows = dataset.rows.copy()
    chosen = pd.Series(True, rows.index) if chosen is None else chosen
    remarks, lacking = [], []
    read = pd.DataFrame({"label": rows["label"], "meant": as_trained(dataset, classes, relabel or {})})[chosen]
    for (label, meant), alike in read.groupby(["label", "meant"]):
        match, count = match_class(meant, classes), len(alike)
        if match is None and label not in ("benign", "malignant"):
            use = "are not scored" if dataset.malignancy.get(label) is None else "count toward referral only"
            remarks.append(f'The model lacks the class "{label}": its {count:,} images {use}.')
            lacking.append(label)
        elif match and match != label:
            remarks.append(f"The {count:,} images of {label} are scored as {match}.")
            rows.loc[alike.index, "label"] = match
    for sentence in remarks:
        remark(sentence)
    if lacking:
        remark(
            f'The model\'s classes are {some(classes, 50)}. If "{lacking[0]}" is one of them under another name, pass '
            f'--relabel "{lacking[0]}=CLASS"{", and likewise for the others" * (len(lacking) > 1)}.'
        )
    return replace(dataset, rows=rows), remarks
