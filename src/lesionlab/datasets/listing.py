"""From DATA to a listed Dataset: which images there are, and what is known of each. No image is decoded."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.console import remark, some
from lesionlab.datasets import classes
from lesionlab.datasets.dataset import METADATA, Dataset, Problem
from lesionlab.datasets.download import locate
from lesionlab.datasets.layouts import read_folders
from lesionlab.datasets.pairing import find_candidates, merge_repeats, pair_rows
from lesionlab.datasets.public import provenance
from lesionlab.diagnoses import malignancy_of
from lesionlab.errors import LesionlabError
from lesionlab.images.sources import IMAGE_SUFFIXES, Source, find_files, is_image
from lesionlab.tables.columns import has_role
from lesionlab.tables.joining import distinct_ids
from lesionlab.tables.labels import (
    Labels,
    choose_labels,
    not_understood,
    read_labels,
    understand,
    with_second_tables,
)
from lesionlab.tables.matching import match_names
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.roles import Roles

_COLUMNS = ["image", "label", "written", "lesion", "patient", "side", "kind", *METADATA]
_TEXT_COLUMNS = [name for name in _COLUMNS if name != "age"]


def list_dataset(data: str | Path, options: ReadOptions) -> Dataset:
    """The labelled images of a folder, a zip, a label table or a named dataset, sorted by name.

    A row that cannot be used becomes one of the `problems`. Only data that cannot be understood at all raises.
    """
    labels, images, root = _find(locate(data), options)
    folders = read_folders(images)
    rows = labels.rows
    rows = rows.assign(candidates=find_candidates(rows, images, folders["side"].tolist()))
    named = {position for found in rows["candidates"] for position in found}
    if not named:
        raise LesionlabError(
            f"None of the images that the table names, such as {rows['name'].max()}, is under {root}. "
            "Say where they are with --images, or which column names them with --image-column."
        )
    rows, changes = classes.relabel(rows, options)
    malignancy = classes.malignancy(set(rows["label"].unique()) - {""}, options)
    rows, unpaired = pair_rows(rows, images, root)
    rows, contradictory = merge_repeats(_completed(rows, images, folders, options))
    rows = rows.sort_values("image", ignore_index=True)
    unnamed = [
        Problem("unlisted", image.name, "No row names this image, so it is left out.", bad=False)
        for position, image in enumerate(images)
        if position not in named
    ]
    public, kinds, licence = provenance(rows, labels.headings)
    listed = rows[_TEXT_COLUMNS].astype(str).assign(age=rows["age"].astype(float), kind=kinds.astype(str))
    listed.insert(1, "file", pd.Series([images[position] for position in rows["position"]], dtype=object))
    dataset = Dataset(
        listed[["image", "file", *_COLUMNS[1:]]],
        {code: malignancy[code] for code in sorted(rows["label"].unique())},
        (*unpaired, *contradictory, *_mixed_lesions(rows), *unnamed),
        relabel=changes,
        public=public,
        licence=licence,
    )
    _describe(dataset)
    return dataset


def _find(path: Path, options: ReadOptions) -> tuple[Labels, list[Source], Path]:
    """The labels, the images, and where those were looked for."""
    is_table = not path.is_dir() and path.suffix.lower() != ".zip"
    if is_table and path.suffix.lower() in IMAGE_SUFFIXES:
        raise LesionlabError(f"{path} is one image. DATA is a folder, a zip or a label table.")
    labels = read_labels(path, options) if is_table else None
    root = Path(options.images).expanduser() if options.images else path.parent if is_table else path
    files = find_files(root)
    images = list(filter(is_image, files))
    if not images:
        raise LesionlabError(f"There are no images under {root.absolute()}. Say where they are with --images.")
    if labels is None:
        tables = understand(files if root == path else find_files(path), options)
        labels = choose_labels(_about(tables, images), options) or _class_folders(images, tables, options, root)
    return labels, images, root


def _about(tables: list[Roles], images: Sequence[Source]) -> list[Roles]:
    """Of several label tables, those that name none of the images belong to some other dataset."""
    labelling = [roles for roles in tables if {"image", "label"} <= roles.columns.keys()]
    if len(labelling) < 2:
        return tables
    names = [image.name for image in images]
    written = (roles.table.column(roles.columns["image"][0]).unique() for roles in labelling)
    pairs = zip(labelling, written, strict=True)
    foreign = [roles for roles, own in pairs if not any(match_names(own, names).values())]
    if len(foreign) == len(labelling):
        return tables
    for roles in foreign:
        remark(f"Not read: {roles.table.name} names none of the images.")
    return [roles for roles in tables if roles not in foreign]


def _class_folders(images: Sequence[Source], tables: list[Roles], options: ReadOptions, root: Path) -> Labels:
    folders = read_folders(images)
    labels = folders["label"]
    if not any(malignancy_of(code) is not None for code in labels.unique()):
        # Folders with unknown names may be no classes at all, if a table has the labels under a heading of its own.
        for roles in tables:
            unknown = "label" in roles.columns or not all(map(has_role, roles.table.headings))
            if (roles.columns.keys() & {"image", "label"} and unknown) or not labels.any():
                raise not_understood(roles, options)
    if not labels.any():
        raise LesionlabError(
            f"{root} has no labels. Add a table with a row for each image, or put each class in a folder."
        )
    remark(f"{root}: classes from the folders' names.")
    rows = pd.DataFrame({"name": [image.name for image in images], **folders[["label", "written"]]}, dtype=object)
    return Labels(with_second_tables(rows.assign(fault="", table="", row=0), [], tables, options))


def _completed(
    rows: pd.DataFrame, images: Sequence[Source], folders: pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """The rows with `image` and every other column. Folders give the ids and the split that no table gave."""
    told = folders.iloc[rows["position"]].set_axis(rows.index)
    rows = rows.drop(columns=["candidates", "name"]).assign(image=[images[one].name for one in rows["position"]])
    refused = {"side": options.split_column, "patient": options.patient_column, "lesion": options.lesion_column}
    # One folder named "test" around everything is no split.
    taken = [role for role in refused if role not in rows and refused[role] != "" and told[role].nunique() > 1]
    rows = rows.assign(**{role: told[role] for role in taken})
    absent = {column: np.nan if column == "age" else "" for column in (*_TEXT_COLUMNS, "age") if column not in rows}
    return distinct_ids(rows.assign(**absent))


def _mixed_lesions(rows: pd.DataFrame) -> list[Problem]:
    """Not bad: a lesion can change between two visits, and its images stay together either way."""
    pairs = rows.loc[rows["lesion"] != "", ["lesion", "label"]].drop_duplicates()
    mixed = pairs[pairs["lesion"].duplicated(keep=False)].groupby("lesion")["label"]
    return [
        Problem("mixed labels", f"lesion {lesion}", f"Its images have the labels {some(sorted(labels))}.", bad=False)
        for lesion, labels in mixed
    ]


def _describe(dataset: Dataset) -> None:
    rows = dataset.rows
    counts = rows["label"].value_counts()
    ids = [(len(set(rows[role].unique()) - {""}), role) for role in ("lesion", "patient")]
    of = (
        "".join(f", {count:,} {role}{'s' * (count > 1)}" for count, role in ids if count)
        or ", no lesion or patient ids"
    )
    remark(f"{len(rows):,} images{of}: {some([f'{code} {count:,}' for code, count in counts.items()], 12) or 'none'}.")
    if (rows["side"] != "").any():
        sides = rows["side"].value_counts().items()
        remark("Split as given: " + ", ".join(f"{side or 'no side'} {count:,}" for side, count in sides) + ".")
    if dataset.relabel:
        changes = (f"{old} is now {new}" if new else f"{old} is dropped" for old, new in dataset.relabel.items())
        remark(f"Relabelled: {', '.join(changes)}.")
    for kind, title in (("unlabelled", "Unlabelled"), ("unlisted", "Images that no row names")):
        if places := [f"[{problem.where}]" for problem in dataset.problems if problem.kind == kind]:
            remark(f"{title}, left out ({len(places):,}): {some(places, 3)}.")
    if assumed := [code for code, flag in dataset.malignancy.items() if flag is False and malignancy_of(code) is None]:
        remark(f"Counted as benign, since --malignant does not name them: {some(assumed, 50)}.")
