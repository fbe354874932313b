"""The last decision about a table: its values, in lesionlab's terms. Nothing after this looks at a cell."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.diagnoses import code_for, malignancy_of
from lesionlab.tables import cells, ids, vocabularies
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import OPTIONS, form_of, key, names_an_id, quoted, word_for
from lesionlab.tables.roles import Roles

MEANINGS: dict[str, Callable[[str], Any]] = {
    "lesion": ids.canonical,
    "patient": ids.canonical,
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
}


@dataclass(frozen=True, eq=False)
class Table:
    """A table, read. `rows` have a column a role, with `name` for the image, and `fault` if a row is unusable."""

    name: str
    sheet: str | None
    headings: list[str]
    columns: dict[str, list[str]]  # the headings, by role
    rows: pd.DataFrame
    refusal: str  # why the table cannot be used; like `remarks`, it is told only if the table is needed
    remarks: list[str]

    @property
    def labels_images(self) -> bool:
        return {"image", "label"} <= self.columns.keys()

    def describe(self, roles: list[str]) -> str:
        """`image from "Photo", label from "Dx"`."""
        return ", ".join(f"{word_for(role)} from {quoted(self.columns[role], 10)}" for role in roles)


def read_values(grid: Grid, roles: Roles) -> Table:
    columns = roles.columns
    rows = pd.DataFrame({"fault": ""}, index=grid.numbers, dtype=object)
    if "image" in columns:
        rows["name"] = grid.column(columns["image"][0], lambda cell: cells.text(cell) and cell)
    for role in columns.keys() & MEANINGS.keys():
        rows[role] = grid.column(columns[role][0], MEANINGS[role])
    if "side" in rows:
        written = grid.column(columns["side"][0], cells.text)
        odd = (written != "") & (rows["side"] == "")
        rows.loc[odd, "fault"] = [f'the split "{cell}" is none of train, validation and test' for cell in written[odd]]
    if roles.one_hot:
        rows["written"], odd = _one_hot_labels(grid, columns["label"])
        rows.loc[odd, "fault"] = "the class columns must hold one 1, and 0 elsewhere"
    elif "label" in columns:
        rows["written"] = _written_labels(grid, columns["label"])
    if "written" in rows:
        rows["label"] = rows["written"].map({cell: code_for(cell) for cell in rows["written"].unique()})
    remarks = [*_unread(grid, roles, rows), *_unused_ids(grid, roles, rows)]
    return Table(grid.name, grid.sheet, grid.headings, columns, rows, next(_refusals(grid, roles), ""), remarks)


def _refusals(grid: Grid, roles: Roles) -> Iterator[str]:
    for role, headings in roles.rivals.items():
        way_out = f"Choose one with {OPTIONS[role]}."
        yield f"each of the columns {quoted(headings)} could give the {word_for(role)}. {way_out}"
    for heading in (heading for role in ("image", *ids.IDS) for heading in roles.columns.get(role, [])):
        if example := ids.rounded(grid.column(heading).unique()):
            yield (
                f'the ids under "{heading}" have lost their last digits, as in {example}: Excel rounds long numbers. '
                "Different ids may now be one, and one id two. Export them again, into a column formatted as Text."
            )


def _unused_ids(grid: Grid, roles: Roles, rows: pd.DataFrame) -> Iterator[str]:
    """A remark for the columns without a role that look like ids, unless the ids in use say all that they do."""
    taken = {heading for headings in roles.columns.values() for heading in headings}
    used = rows.columns.intersection(ids.IDS)

    def matters(heading: str) -> bool:
        sample = grid.sample(heading)
        named = names_an_id(heading) and ids.could_be_ids(sample)
        if not (named or ids.look_like_ids(sample)):
            return False
        values = grid.column(heading, ids.canonical)
        repeated = values.duplicated() & (values != "")
        if used.empty:
            return named or repeated.any()
        known = [rows[[role]].assign(other=values).duplicated() & (rows[role] != "") for role in used]
        return (repeated & ~np.any(known, axis=0)).any()

    if unused := [heading for heading in grid.reached if heading not in taken and matters(heading)]:
        yield (
            f"not used, but looking like ids: {quoted(unused, 5)}. If one names the patient or the lesion, pass it as "
            "--patient-column or --lesion-column, so that their images stay on one side of the split."
        )


def _unread(grid: Grid, roles: Roles, rows: pd.DataFrame) -> Iterator[str]:
    """A remark for each column of metadata that holds something else too."""
    for role in (role for role in ("age", "sex", "site", "skin_type", "skin_tone") if role in rows):
        taken, lost = ("missing", rows[role].isna()) if role == "age" else ("other", rows[role] == vocabularies.OTHER)
        if unread := sorted(set(grid.column(roles.columns[role][0], cells.text)[lost]) - {""}):
            yield f"{word_for(role)} counts as {taken} where it is {quoted(unread, 5)}."


def _one_hot_labels(grid: Grid, headings: list[str]) -> tuple[np.ndarray, pd.Series]:
    """Each row's class, "" where none is ticked; and which rows are not one-hot."""
    flags = pd.concat([grid.column(heading, cells.flag) for heading in headings], axis=1)
    ticks = flags.to_numpy(bool)
    classes = np.array([cells.text(heading) for heading in headings], dtype=object)
    odd = flags.isna().any(axis=1) | (ticks.sum(axis=1) > 1)
    return np.where(ticks.any(axis=1), classes[ticks.argmax(axis=1)], ""), odd


def _written_labels(grid: Grid, headings: list[str]) -> pd.Series:
    form = form_of(grid.headings)
    meanings = form.meanings if form and key(headings[0]) in form.label_columns else {}

    def meaning(cell: str) -> str:
        if re.fullmatch("(is)?malignant|malignancy", key(headings[0])) and cell and cells.flag(cell) is not None:
            return "malignant" if cells.flag(cell) else "benign"
        return meanings.get(cells.text(cell)) or cells.text(cell)

    labels = grid.column(headings[0], meaning)
    for heading in headings[1:]:
        coarser = grid.column(heading, meaning)
        labels = labels.mask((labels == "") | (_specific(coarser) & ~_specific(labels)), coarser)
    return labels


def _specific(labels: pd.Series) -> pd.Series:
    known = [label for label in labels.unique() if malignancy_of(code_for(label)) is not None]
    return labels.isin([label for label in known if code_for(label) not in ("benign", "malignant")])
