"""Second tables: those that give the ids and metadata of images whose labels are elsewhere."""

from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from lesionlab.console import remark
from lesionlab.errors import LesionlabError
from lesionlab.tables.ids import IDS
from lesionlab.tables.matching import match_names
from lesionlab.tables.values import MEANINGS, Table

_LABELS = ("label", "malignancy")


class _Offer(NamedTuple):
    table: Table
    rows: pd.DataFrame  # those about our images, under our names for them
    overlap: float  # the images in both tables, as a share of those in either


def name_images(tables: list[Table]) -> list[Table]:
    """The tables. One with a row for each lesion or patient gets a row for each of their images in the others."""
    naming = [table.rows for table in tables if "image" in table.columns]
    return [table if "image" in table.columns else _named(table, naming) for table in tables]


def _named(table: Table, naming: list[pd.DataFrame]) -> Table:
    keys = [role for role in IDS if role in table.rows and any(role in rows for rows in naming)]
    links = [rows[["name", *keys]] for rows in naming if keys and set(keys) <= set(rows.columns)]
    # A patient's diagnosis is not that of each of their lesions.
    columns = {role: headings for role, headings in table.columns.items() if "lesion" in keys or role not in _LABELS}
    own = table.rows[(table.rows[keys] != "").all(axis=1)]
    if not links or ("label" not in columns and own.drop_duplicates().duplicated(keys).any()):
        return table
    link = pd.concat(links).drop_duplicates()
    link = link[(link != "").all(axis=1)]
    rows = table.rows.rename_axis("row").reset_index().merge(link, on=keys, how="left").set_index("row")
    found = rows["name"].notna()
    if not found.any() or (found.mean() < 0.5 and found.sum() < len(link) / 2):
        return table
    rows.loc[~found, "fault"] = "no other table names an image of this row's lesion"
    columns = {"image": [], **columns}
    return replace(table, columns=columns, rows=rows.fillna({"name": ""}), rank=max(table.rank, 1))


def join_tables(rows: pd.DataFrame, tables: list[Table]) -> tuple[pd.DataFrame, list[Table]]:
    """`rows`, with what they lack taken from the tables about the same images; and the tables that gave something.

    The table that fits best goes first. One with labels of its own is another dataset: it is asked only for ids,
    and only when there would be none.
    """
    joined: list[_Offer] = []
    for labelled in (False, True):
        if labelled and rows.columns.intersection(IDS).size:
            break
        kind = [table for table in tables if ("label" in table.columns and not table.rank) == labelled]
        for offer in sorted(_offers(rows, kind), key=lambda offer: -offer.overlap):
            if not labelled:
                _refuse_rivals(offer, joined)
            new = [role for role in MEANINGS if role in offer.table.columns and _lacks(rows, role, offer.rows)]
            if labelled:
                new = [role for role in new if role in IDS]
            elif offer.overlap < 0.5 and not set(new) & set(IDS):  # of a part of the images, or of other ones too
                new = [role for role in new if role != "side" and len(offer.rows) == len(offer.table.rows)]
            if new:
                rows = _merged(rows, offer.rows[["name", *new, *["fault"] * ("side" in new)]].drop_duplicates())
                joined.append(offer)
                remark(f"Joined {offer.table.name}: {offer.table.describe(new)}.")
    return rows, [offer.table for offer in joined]


def _offers(rows: pd.DataFrame, tables: list[Table]) -> list[_Offer]:
    """The tables that share at least half of their images, or of ours."""
    names = rows["name"].unique().tolist()
    offers = []
    for table in tables:
        if "image" not in table.columns:
            if table.columns.keys() & set(IDS) - set(rows.columns):
                remark(f"Not joined: {table.name} has ids, but no column that is known to name the images.")
            continue
        second = table.rows.copy()
        matches = match_names(second["name"].unique(), names)
        shared = len({position for positions in matches.values() for position in positions})
        if shared and shared >= min(len(names), len(matches)) / 2:
            second["name"] = [[names[position] for position in matches[name]] for name in second["name"].tolist()]
            ours = second.explode("name").dropna(subset="name")
            offers.append(_Offer(table, ours, shared / (len(names) + len(matches) - shared)))
    return offers


def _refuse_rivals(offer: _Offer, joined: list[_Offer]) -> None:
    """Two tables that fit equally well, and give one image different ids, leave nothing to choose by."""
    for other in (other for other in joined if other.overlap == offer.overlap):
        for role in (role for role in IDS if role in offer.rows and role in other.rows):
            one, two = (rows.loc[rows[role] != "", ["name", role]] for rows in (offer.rows, other.rows))
            both = one.merge(two, on="name")
            if (both[f"{role}_x"] != both[f"{role}_y"]).any():
                raise LesionlabError(
                    f"{other.table.name} and {offer.table.name} give the same images different "
                    f"{role} ids. Move the wrong one to another folder."
                )


def _lacks(rows: pd.DataFrame, role: str, second: pd.DataFrame) -> bool:
    """Whether `rows` have no such column or, with a second table for each side, nothing in it for these images."""
    if role not in rows:
        return True
    offered, held = (set(frame.loc[_filled(frame[role]), "name"].tolist()) for frame in (second, rows))
    return bool(offered) and offered.isdisjoint(held)


def _filled(values: pd.Series) -> pd.Series:
    return values.notna() & (values != "")


def _merged(rows: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    merged = rows.merge(second.astype(object), on="name", how="left", suffixes=("", "_second"))
    for role in second.columns.drop("name"):
        if role in rows:
            merged[role] = merged[role].where(_filled(merged[role]), merged.pop(f"{role}_second"))
        if role != "age":
            merged[role] = merged[role].fillna("")
    return merged
