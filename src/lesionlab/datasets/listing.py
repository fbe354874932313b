"""From DATA to a listed Dataset: which images there are, and what is known of each. No image is decoded."""

from collections import Counter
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
from lesionlab.datasets.patients import find_patients
from lesionlab.datasets.public import provenance
from lesionlab.diagnoses import malignancy_of, names_cancer
from lesionlab.errors import LesionlabError
from lesionlab.images.sources import IMAGE_SUFFIXES, Source, find_files, is_image
from lesionlab.tables.headings import asked_for, has_role
from lesionlab.tables.ids import IDS, distinct_lesions
from lesionlab.tables.joining import name_images
from lesionlab.tables.labels import (
    Labels,
    choose_tables,
    join_labels,
    not_understood,
    read_labels,
    read_tables,
    stack_rows,
)
from lesionlab.tables.matching import match_names
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.values import Table

_ROLES = ["image", "label", "written", "lesion", "patient", "side", "kind", *METADATA]


def list_dataset(data: str | Path, options: ReadOptions) -> Dataset:
    """The labelled images of a folder, a zip, a label table or a named dataset, sorted by name.

    A row that cannot be used becomes one of the `problems`. Only data that cannot be understood at all raises.
    """
    labels, images, folders, root = _find(locate(data), options)
    rows = labels.rows
    rows = rows.assign(candidates=find_candidates(rows, images, folders["side"].tolist()))
    named = _named(rows)
    if not named:
        raise LesionlabError(
            f"None of the images that the table names, such as {rows['name'].max()}, is under {root}. "
            "Say where they are with --images, or which column names them with --image-column."
        )
    rows, changes = classes.relabel(rows, options)
    kept = len(_named(rows))
    malignancy = classes.malignancy(set(rows["label"].unique()) - {""}, options)
    rows, unpaired = pair_rows(rows, images, root)
    repeats = len(_named(rows)) - rows["position"].nunique()
    rows, contradictory = merge_repeats(_completed(rows, images, folders, options))
    rows = rows.sort_values("image", ignore_index=True)
    unnamed = [
        Problem("unlisted", image.name, "No row names this image, so it is left out.", bad=False)
        for position, image in enumerate(images)
        if position not in named
    ]
    public, kinds, licence = provenance(rows, labels.headings)
    listed = rows.assign(kind=kinds)[_ROLES].astype(dict.fromkeys(_ROLES, str) | {"age": float})
    listed.insert(1, "file", pd.Series([images[position] for position in rows["position"]], dtype=object))
    told = _told_malignancy(rows, malignancy)
    left_out = {
        "In no row of a table": len(unnamed),
        "Dropped by --relabel": len(named) - kept,
        "The same file twice": repeats,
        "Without one clear label": kept - repeats - len(rows),
    }
    dataset = Dataset(
        listed,
        {code: told.get(code, malignancy[code]) for code in sorted(rows["label"].unique())},
        (*unpaired, *contradictory, *_mixed_lesions(rows), *unnamed),
        relabel=changes,
        public=public,
        licence=licence,
        left_out=+Counter(left_out),
    )
    _describe(dataset, told)
    return dataset


def _named(rows: pd.DataFrame) -> set[int]:
    return {position for found in rows["candidates"] for position in found}


def _find(path: Path, options: ReadOptions) -> tuple[Labels, list[Source], pd.DataFrame, Path]:
    """The labels, the images, what their folders say, and where they were looked for."""
    is_table = not path.is_dir() and path.suffix.lower() != ".zip"
    if is_table and path.suffix.lower() in IMAGE_SUFFIXES:
        raise LesionlabError(f"{path} is one image. DATA is a folder, a zip or a label table.")
    root = Path(options.images).expanduser() if options.images else path.parent if is_table else path
    files = find_files(root)
    labels = read_labels(path, options, files) if is_table else None
    images = list(filter(is_image, files))
    if not images:
        raise LesionlabError(f"There are no images under {root.absolute()}. Say where they are with --images.")
    if labels is not None:
        return labels, images, read_folders(images, as_classes=False), root
    tables = _about(name_images(read_tables(files if root == path else find_files(path), options)), images)
    chosen = choose_tables(tables, options)
    folders = read_folders(images, as_classes=not chosen)
    rows = stack_rows(chosen, tables, options) if chosen else _class_folders(images, folders, tables, options, root)
    return join_labels(rows, chosen, tables, options), images, folders, root


def _about(tables: list[Table], images: Sequence[Source]) -> list[Table]:
    """Of several label tables, those that name none of the images belong to some other dataset."""
    labelling, names = [table for table in tables if table.labels_images], [image.name for image in images]
    if len(labelling) < 2:
        return tables
    own = [table for table in labelling if any(match_names(table.rows["name"].unique(), names).values())]
    foreign = [table for table in labelling if own and table not in own]
    for table in foreign:
        remark(f"Not read: {table.name} names none of the images.")
    return [table for table in tables if table not in foreign]


def _class_folders(
    images: Sequence[Source], folders: pd.DataFrame, tables: list[Table], options: ReadOptions, root: Path
) -> pd.DataFrame:
    labels = folders["label"]
    if not any(malignancy_of(code) is not None for code in labels.unique()):
        # Folders with unknown names may be no classes at all, if a table has the labels under a heading of its own.
        for table in tables:
            unknown = "label" in table.columns or not all(map(has_role, table.headings))
            if (table.columns.keys() & {"image", "label"} and unknown) or not labels.any():
                raise not_understood(table, options)
    if not labels.any():
        raise LesionlabError(
            f"{root} has no labels. Add a table with a row for each image, or put each class in a folder."
        )
    remark(f"{root}: classes from the folders' names.")
    names = pd.Series([image.name for image in images], dtype=object)
    return folders[["label", "written"]].assign(name=names, fault="", table="", row=0)


def _completed(
    rows: pd.DataFrame, images: Sequence[Source], folders: pd.DataFrame, options: ReadOptions
) -> pd.DataFrame:
    """The rows with `image` and every other column. Folders and files give the ids and split that no table gave."""
    told = folders.iloc[rows["position"]].set_axis(rows.index)
    rows = rows.drop(columns=["candidates", "name"]).assign(image=[images[one].name for one in rows["position"]])
    free = [role for role in ("side", "lesion") if role not in rows and asked_for(options).get(role) != ""]
    # One folder named "test" around everything is no split.
    rows = rows.assign(**{role: told[role] for role in free if told[role].nunique() > 1})
    absent = {column: np.nan if column == "age" else "" for column in _ROLES if column not in rows}
    rows = rows.assign(**absent)
    if options.patient_column is None:
        rows["patient"] = find_patients(rows, told["patient"], [images[position] for position in rows["position"]])
    return distinct_lesions(rows)


def _told_malignancy(rows: pd.DataFrame, known: dict[str, bool | None]) -> dict[str, bool | None]:
    """What the table's own column says of the classes that neither the diagnoses nor --malignant settle."""
    if "malignancy" not in rows:
        return {}
    told: dict[str, bool | None] = {}
    for code, said in rows.loc[rows["malignancy"] != ""].groupby("label")["malignancy"].agg(frozenset).items():
        if malignancy_of(code) is not None or known[code]:
            continue
        if "malignant" in said:
            told[code] = len(said) == 1 or None
        elif said == {"benign"} and not names_cancer(code):
            told[code] = False
    return told


def _mixed_lesions(rows: pd.DataFrame) -> list[Problem]:
    """Not bad: a lesion can change between two visits, and its images stay together either way."""
    pairs = rows.loc[rows["lesion"] != "", ["lesion", "label"]].drop_duplicates()
    mixed = pairs[pairs["lesion"].duplicated(keep=False)].groupby("lesion")["label"]
    return [
        Problem("mixed labels", f"lesion {lesion}", f"Its images have the labels {some(sorted(labels))}.", bad=False)
        for lesion, labels in mixed
    ]


def _describe(dataset: Dataset, told: dict[str, bool | None]) -> None:
    rows = dataset.rows
    counts = [f"{code} {count:,}" for code, count in rows["label"].value_counts().items()]
    ids = {role: len(set(rows[role].unique()) - {""}) for role in IDS}
    of = "".join(f", {count:,} {role}{'s' * (count > 1)}" for role, count in ids.items() if count)
    remark(f"{len(rows):,} images{of or ', no lesion or patient ids'}: {some(counts, 12) or 'none'}.")
    classes.say_how_read(rows)
    if (rows["side"] != "").any():
        sides = rows["side"].value_counts().items()
        remark("Split as given: " + ", ".join(f"{side or 'no side'} {count:,}" for side, count in sides) + ".")
    if dataset.relabel:
        changes = (f"{old} is now {new}" if new else f"{old} is dropped" for old, new in dataset.relabel.items())
        remark(f"Relabelled: {', '.join(changes)}.")
    for kind, title in (("unlabelled", "Unlabelled"), ("unlisted", "Images that no row names")):
        if places := [f"[{problem.where}]" for problem in dataset.problems if problem.kind == kind]:
            remark(f"{title}, left out ({len(places):,}): {some(places, 3)}.")
    for flag, word in ((True, "Malignant"), (False, "Benign")):
        if codes := [code for code in told if told[code] is flag]:
            remark(f"{word}, as the table says: {some(codes, 50)}.")
    unknown = [code for code in dataset.malignancy if malignancy_of(code) is None and code not in told]
    if assumed := [code for code in unknown if dataset.malignancy[code] is False]:
        remark(f"Counted as benign, since --malignant does not name them: {some(assumed, 50)}.")
