"""A table's rows, paired with the image files; and what is wrong where they do not pair."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.console import remark, some, track
from lesionlab.datasets.dataset import Problem
from lesionlab.datasets.public import NOT_A_LESION
from lesionlab.errors import UnreadableImageError
from lesionlab.images.sources import Source
from lesionlab.parallel import in_parallel
from lesionlab.tables.matching import match_names

_WAY_OUT = "Fix the row, or pass --skip-bad."
_MUST_AGREE = {"label": "labels", "lesion": "lesions", "patient": "patients", "side": "sides of the split"}


def find_candidates(rows: pd.DataFrame, images: Sequence[Source], sides: Sequence[str]) -> list[list[int]]:
    """For each row, the positions of the images that it may mean. `sides` are those of the images' folders."""
    matches = match_names(rows["name"].unique(), [image.name for image in images])
    candidates = [matches[name] for name in rows["name"]]
    if "side" not in rows:
        return candidates
    # train.csv and test.csv may both name a 1.jpg, each in its own folder.
    pairs = zip(candidates, rows["side"], strict=True)
    return [[one for one in found if side and sides[one] == side] or found for found, side in pairs]


def pair_rows(rows: pd.DataFrame, images: Sequence[Source], root: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """The labelled rows whose `candidates` are one image, with its `position`; and a problem for each other row."""
    excluded = rows["name"].str.contains(NOT_A_LESION, regex=False).to_numpy(bool)
    if excluded.any():
        remark(f"{NOT_A_LESION} is left out: it shows no lesion, and the challenge does not score it.")
    rows = rows[~excluded]
    doubled = _identical({tuple(found) for found in rows["candidates"] if len(found) > 1}, images)
    single = np.array([len(found) == 1 or tuple(found) in doubled for found in rows["candidates"]], dtype=bool)
    usable = single & (rows["label"] != "") & (rows["fault"] == "")
    problems = []
    for row in rows[~usable].itertuples():
        where = _where(row.table, row.row, row.name)
        if row.fault:
            problems.append(Problem("contradictory", where, f"{row.fault[0].upper()}{row.fault[1:]}. {_WAY_OUT}"))
        elif not row.label:
            problems.append(Problem("unlabelled", where, f'"{row.name}" has no label, and is left out.', bad=False))
        elif not row.name:
            problems.append(Problem("missing", where, f"The row has a label but names no image. {_WAY_OUT}"))
        elif not row.candidates:
            problems.append(Problem("missing", where, f'No image named "{row.name}" under {root}. {_WAY_OUT}'))
        else:
            files = some([images[position].name for position in row.candidates[:6]])
            message = f'"{row.name}" matches different files: {files}. Write its folder and extension too.'
            problems.append(Problem("ambiguous", where, message))
    rows = rows[usable]
    return rows.assign(position=np.array([found[0] for found in rows["candidates"]], dtype=int)), problems


def merge_repeats(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[Problem]]:
    """One row an `image`. Repeats fill each other's gaps; if they disagree, the image is a problem instead."""
    repeated = rows["image"].duplicated(keep=False)
    if not repeated.any():
        return rows, []
    repeats = rows[repeated]
    filled = repeats.drop(columns=["table", "row"]).replace("", None).groupby("image")
    conflicts = filled[list(_MUST_AGREE)].nunique() > 1
    contradictory = repeats["image"].isin(conflicts.index[conflicts.any(axis=1)])
    problems = []
    for image, group in repeats[contradictory].groupby("image"):
        role = conflicts.loc[image].idxmax()
        where = _where(group["table"].iloc[0], some(group["row"].unique().tolist()), image)
        values = some(sorted(set(group[role]) - {""}))
        message = f'"{image}" is given different {_MUST_AGREE[role]}: {values}. {_WAY_OUT}'
        problems.append(Problem("contradictory", where.replace(", row ", ", rows "), message))
    # Sorted by value, so that the rows' order does not decide between two ages.
    agreed = repeats[~contradictory].replace("", None)
    agreed = agreed.sort_values(list(agreed.columns.drop(["table", "row"]))).groupby("image", as_index=False).first()
    agreed = agreed.fillna(dict.fromkeys(agreed.columns.drop("age"), ""))
    return pd.concat([rows[~repeated], agreed], ignore_index=True), problems


def _where(table: str, row: object, image: str) -> str:
    return f"{table}, row {row}" if table else image


def _identical(sets: set[tuple[int, ...]], images: Sequence[Source]) -> set[tuple[int, ...]]:
    """Those of the sets whose images have the same bytes, as in Kaggle's copy of HAM10000."""

    def same(positions: tuple[int, ...]) -> bool:
        contents = (images[position].read() for position in positions)
        try:
            first = next(contents)
            return all(content == first for content in contents)
        except UnreadableImageError:
            return False

    verdicts = list(track(in_parallel(same, sets), "Comparing files of one name", len(sets))) if sets else []
    return {positions for positions, verdict in zip(sets, verdicts, strict=True) if verdict}
