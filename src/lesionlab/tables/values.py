"""The last decision about a table: its values, in lesionlab's terms. Nothing after this looks at a cell."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.diagnoses import code_for, malignancy_of
from lesionlab.tables import cells, checks, ids, vocabularies
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import key, quoted, word_for
from lesionlab.tables.label_columns import LabelColumns
from lesionlab.tables.roles import Roles

MEANINGS: dict[str, Callable[[str], Any]] = {
    "lesion": ids.canonical,
    "patient": ids.canonical,
    "malignancy": cells.malignancy,
    "side": cells.side,
    "age": cells.age,
    "sex": vocabularies.sex,
    "site": vocabularies.site,
    "source": cells.text,
    "skin_type": vocabularies.skin_type,
    "skin_tone": vocabularies.skin_tone,
    "kind": cells.image_kind,
    "licence": vocabularies.licence,
    "credit": vocabularies.credit,
    "row_number": cells.text,
}
_SUPPLEMENT = re.compile(r"(supplement|ph2_dataset\.txt)[^/]*$", re.IGNORECASE)  # PH2's text repeats its workbook
_COARSEST = ("benign", "malignant")


@dataclass(frozen=True, eq=False)
class Table:
    """A table, read. `rows` have a column a role, with `name` for the image, and `fault` if a row is unusable.

    They are indexed by their numbers in the file. One that names several photographs is there once for each.
    """

    name: str
    sheet: str | None
    headings: list[str]
    columns: dict[str, list[str]]  # the headings, by role
    rows: pd.DataFrame
    refusal: str  # why the table cannot be used; like `remarks`, it is told only if the table is needed
    remarks: list[str]
    rank: int = 0  # its labels give way to those of a lower one: 1 has a row for each lesion, 2 is a supplement

    @property
    def labels_images(self) -> bool:
        return {"image", "label"} <= self.columns.keys()

    def describe(self, roles: list[str]) -> str:
        """`image from "Photo", label from "Dx"`."""
        return ", ".join(f"{word_for(role)} from {quoted(self.columns[role], 12) or 'another table'}" for role in roles)


def read_values(grid: Grid, roles: Roles) -> Table:
    columns = roles.columns
    rows = pd.DataFrame({"fault": ""}, index=grid.numbers, dtype=object)
    for role in columns.keys() & MEANINGS.keys():
        rows[role] = grid.column(columns[role][0], MEANINGS[role])
    if "side" in rows:
        written = grid.column(columns["side"][0], cells.text)
        odd = (written != "") & (rows["side"] == "")
        rows.loc[odd, "fault"] = [f'the split "{cell}" is none of train, validation and test' for cell in written[odd]]
    remarks = [*checks.unread_metadata(grid, roles, rows), *checks.unused_ids(grid, roles, rows)]
    if "label" in columns:
        remarks += _add_labels(rows, grid, roles)
    if "image" in columns:
        rows = _with_images(rows, grid, columns["image"])
    refusal = next(checks.refusals(grid, roles), "")
    rank = 2 if _SUPPLEMENT.search(grid.name) else 0
    return Table(grid.name, grid.sheet, grid.headings, columns, rows, refusal, remarks, rank)


def _with_images(rows: pd.DataFrame, grid: Grid, headings: list[str]) -> pd.DataFrame:
    """A row an image. A heading such as "Clinical photo" gives its kind, and the images of one row are one lesion."""
    parts = []
    # Where a row names one file twice, the dermoscopic column is kept.
    for heading in sorted(headings, key=lambda heading: cells.image_kind(heading) != "dermoscopic"):
        part = rows.assign(name=grid.column(heading, lambda cell: cells.text(cell) and cell))
        if (kind := cells.image_kind(heading)) and (len(headings) > 1 or "kind" not in rows):
            part["kind"] = kind
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    rows = pd.concat(parts).sort_index(kind="stable")
    rows = rows.fillna({"kind": ""}).assign(number=rows.index, folded=rows["name"].str.casefold())
    rows = rows.drop_duplicates(["number", "folded"])
    rows = rows[(rows["name"] != "") | ~rows.index.duplicated(keep=False)]
    own = rows.groupby(level=0)["name"].transform("min").map(ids.canonical)
    lesions = rows["lesion"].where(rows["lesion"] != "", own) if "lesion" in rows else own
    return rows.drop(columns=["number", "folded"]).assign(lesion=lesions)


def _add_labels(rows: pd.DataFrame, grid: Grid, roles: Roles) -> list[str]:
    """Give `rows` their labels as `written`, and as codes. Returns what the user should know of them."""
    label, remarks = roles.label, []
    if label.passed_over:
        remarks.append(f'"{label.passed_over}" is mostly blank, and is not the label. To use it, pass --label-column.')
    if label.one_hot:
        written, odd = _one_hot_labels(grid, label)
        rows.loc[odd, "fault"] = "the class columns must hold one 1, and 0 elsewhere"
    else:
        written = _written_labels(grid, label)
        if label.meanings:
            odd = ~written.isin(["", *label.meanings.values()])
            rows.loc[odd, "fault"] = f'"{label.headings[0]}" must be one of {", ".join(sorted(label.meanings))}'
    if "malignancy" in rows and _known(written).any():
        gaps = (written == "") & rows["malignancy"].isin(["benign", "malignant"])
        written = written.mask(gaps, rows["malignancy"])
        if gaps.any():
            heading = roles.columns["malignancy"][0]
            remarks.append(f'rows with no diagnosis ({gaps.sum():,}) are benign or malignant, as "{heading}" says.')
    rows["written"] = written
    rows["label"] = written.map({cell: code_for(cell) for cell in written.unique()})
    return remarks


def _one_hot_labels(grid: Grid, label: LabelColumns) -> tuple[pd.Series, pd.Series]:
    """Each row's class, "" where none is ticked; and which rows are not one-hot."""
    flags = pd.concat([grid.column(heading, cells.flag) for heading in label.headings], axis=1)
    ticks = flags.to_numpy(bool)
    classes = np.array([cells.text(heading) for heading in label.headings], dtype=object)
    written = np.where(ticks.any(axis=1), classes[ticks.argmax(axis=1)], "")
    if unticked := label.meanings.get(""):  # but a row with a blank is still unlabelled
        filled = np.all([grid.column(heading, cells.text) != "" for heading in label.headings], axis=0)
        written[filled & ~ticks.any(axis=1)] = unticked
    return pd.Series(written, grid.numbers, dtype=object), flags.isna().any(axis=1) | (ticks.sum(axis=1) > 1)


def _written_labels(grid: Grid, label: LabelColumns) -> pd.Series:
    asks = re.fullmatch("(is)?malignant|malignancy", key(label.headings[0]))

    def meaning(cell: str) -> str:
        if asks and cells.flag(cell) is not None:
            return cells.malignancy(cell)
        return label.meanings.get(cells.text(cell), cells.text(cell))

    labels = grid.column(label.headings[0], meaning)
    for heading in label.headings[1:]:
        coarser = grid.column(heading, meaning)
        labels = labels.mask((labels == "") | (_known(coarser, _COARSEST) & ~_known(labels, _COARSEST)), coarser)
    return labels


def _known(labels: pd.Series, without: tuple[str, ...] = ()) -> pd.Series:
    codes = {label: code_for(label) for label in labels.unique()}
    return labels.isin([one for one, code in codes.items() if malignancy_of(code) is not None and code not in without])
