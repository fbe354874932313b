"""One table, understood: which column has which role, and its rows in lesionlab's terms."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.console import some
from lesionlab.diagnoses import code_for, is_class_heading, malignancy_of
from lesionlab.errors import LesionlabError
from lesionlab.images.sources import IMAGE_SUFFIXES
from lesionlab.tables import cells, vocabularies
from lesionlab.tables.columns import OPTIONS, SYNONYMS, asked_for, fitting, form_of, has_role, key, plain
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.tables import Table

MEANINGS: dict[str, Callable[[str], Any]] = {
    "lesion": cells.text,
    "patient": cells.text,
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
_SAMPLE = 500  # the cells that tell what a column holds


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, and its headings by role. A role has one heading; only the label may have several."""

    table: Table
    columns: dict[str, list[str]]
    one_hot: bool = False
    rivals: dict[str, list[str]] = field(default_factory=dict)  # the roles that several columns could have

    def check(self) -> None:
        """Refuse to guess between two columns. Only a table that is used needs to be clear."""
        for role, headings in self.rivals.items():
            raise LesionlabError(
                f"{self.table.name}: each of the columns {quoted(headings)} could give the {_word(role)}. "
                f"Choose one with {OPTIONS[role]}."
            )

    def describe(self, roles: list[str]) -> str:
        """`image from "Photo", label from "Dx"`."""
        return ", ".join(f"{_word(role)} from {quoted(self.columns[role], 10)}" for role in roles)


def _word(role: str) -> str:
    return "split" if role == "side" else role.replace("_", " ")


def quoted(headings: list[str], most: int = 30) -> str:
    return some([f'"{heading}"' for heading in headings], most)


def find_roles(table: Table, options: ReadOptions) -> Roles:
    """Options come first, then synonyms."""
    asked = asked_for(options)
    columns = {role: found for role, heading in asked.items() if (found := _named(table, heading))}
    one_hot, rivals = False, {}
    for role in SYNONYMS:
        if role in columns or asked.get(role) == "":
            continue
        free = [heading for heading in table.headings if not any(heading in taken for taken in columns.values())]
        tiers = fitting(role, free)
        if role == "image":
            tiers.insert(1, [] if tiers[0] else [heading for heading in free if _holds_file_names(table, heading)])
        elif role == "side":  # "Side" is as often left or right
            tiers[1] = [heading for heading in tiers[1] if table.column(heading, cells.side).any()]
        elif role == "label":
            if form := form_of(table.headings):
                columns[role] = [
                    heading for name in form.label_columns for heading in table.headings if key(heading) == name
                ]
                continue
            if not tiers[0] and (classes := _one_hot_columns(table, free)):
                columns[role], one_hot = classes, True
                continue
        candidates = next(filter(None, tiers), [])
        if len(candidates) > 1 and role in OPTIONS:
            rivals[role] = candidates
        if candidates:
            columns[role] = candidates[:1]
    return Roles(table, {role: columns[role] for role in SYNONYMS if role in columns}, one_hot, rivals)


def read_rows(roles: Roles) -> pd.DataFrame:
    """A column for each role, with `name` for the image as written, and `fault` for what makes a row unusable."""
    table = roles.table
    rows = pd.DataFrame({"name": table.column(roles.columns["image"][0], lambda cell: cells.text(cell) and cell)})
    rows["fault"] = pd.Series("", index=rows.index, dtype=object)
    for role in roles.columns.keys() & MEANINGS.keys():
        rows[role] = table.column(roles.columns[role][0], MEANINGS[role])
    if "side" in rows:
        written = table.column(roles.columns["side"][0], cells.text)
        odd = (written != "") & (rows["side"] == "")
        rows.loc[odd, "fault"] = [f'the split "{cell}" is none of train, validation and test' for cell in written[odd]]
    if roles.one_hot:
        rows["written"], odd = _one_hot_labels(table, roles.columns["label"])
        rows.loc[odd, "fault"] = "the class columns must hold one 1, and 0 elsewhere"
    elif "label" in roles.columns:
        rows["written"] = _written_labels(table, roles.columns["label"])
    if "written" in rows:
        rows["label"] = rows["written"].map({cell: code_for(cell) for cell in rows["written"].unique()})
    return rows


def unread_metadata(roles: Roles) -> list[str]:
    """A remark for each column of ages, sexes, sites or skin types that holds something else too."""
    remarks = []
    for role in (role for role in ("age", "sex", "site", "skin_type", "skin_tone") if role in roles.columns):
        written = roles.table.column(roles.columns[role][0], cells.text).unique()
        meant = pd.Series(list(map(MEANINGS[role], written)), dtype=object)
        if unread := sorted(filter(None, written[meant.isna() | meant.isin(["", vocabularies.OTHER])])):
            taken = "missing" if role == "age" else vocabularies.OTHER
            remarks.append(f"{roles.table.name}: {_word(role)} counts as {taken} where it is {quoted(unread, 5)}.")
    return remarks


def _named(table: Table, heading: str) -> list[str]:
    if heading in table.headings:
        return [heading]
    return [found for found in table.headings if plain(heading) and plain(found) == plain(heading)][:1]


def _sample(table: Table, heading: str) -> list[str]:
    return [cell.strip() for cell in table.cells[heading].iloc[:_SAMPLE] if cell.strip()]


def _holds_file_names(table: Table, heading: str) -> bool:
    sample = _sample(table, heading)
    return sum(cell.lower().endswith(IMAGE_SUFFIXES) for cell in sample) > len(sample) / 2


def _holds_flags(table: Table, heading: str) -> bool:
    sample = _sample(table, heading)
    return sum(cells.flag(cell) is not None for cell in sample) >= 0.75 * len(sample)


def _one_hot_columns(table: Table, headings: list[str]) -> list[str]:
    """The columns of ticks that are named after diagnoses, and the others that are never ticked beside them."""
    named = list(filter(is_class_heading, headings))
    if any(code_for(heading) not in ("benign", "malignant") for heading in named):
        named = [heading for heading in named if code_for(heading) != "malignant"]
    others = [heading for heading in headings if not has_role(heading) and heading not in named]
    named, others = ([heading for heading in kind if _holds_flags(table, heading)] for kind in (named, others))
    if not named:
        return others if len(others) > 1 and (_ticks(table, others).sum(axis=1) == 1).all() else []
    ticked = _ticks(table, named).any(axis=1)
    others = [heading for heading in others if (own := _ticks(table, [heading])[:, 0]).any() and not own[ticked].any()]
    return named + others if len(named + others) > 1 else []


def _ticks(table: Table, headings: list[str]) -> np.ndarray:
    return np.column_stack([table.column(heading, cells.flag).to_numpy(bool) for heading in headings])


def _one_hot_labels(table: Table, headings: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, "" where none is ticked; and which rows are not one-hot."""
    ticks = _ticks(table, headings)
    odd = ticks.sum(axis=1) > 1
    for heading in headings:
        odd |= table.column(heading, cells.flag).isna().to_numpy()
    classes = np.array([cells.text(heading) for heading in headings], dtype=object)
    return np.where(ticks.any(axis=1), classes[ticks.argmax(axis=1)], ""), odd


def _written_labels(table: Table, headings: list[str]) -> pd.Series:
    form = form_of(table.headings)
    meanings = form.meanings if form and key(headings[0]) in form.label_columns else {}

    def meaning(cell: str) -> str:
        if re.fullmatch("(is)?malignant|malignancy", key(headings[0])) and cell and cells.flag(cell) is not None:
            return "malignant" if cells.flag(cell) else "benign"
        return meanings.get(cells.text(cell)) or cells.text(cell)

    labels = table.column(headings[0], meaning)
    for heading in headings[1:]:
        coarser = table.column(heading, meaning)
        labels = labels.mask((labels == "") | (_specific(coarser) & ~_specific(labels)), coarser)
    return labels


def _specific(labels: pd.Series) -> pd.Series:
    known = [label for label in labels.unique() if malignancy_of(code_for(label)) is not None]
    return labels.isin([label for label in known if code_for(label) not in ("benign", "malignant")])
