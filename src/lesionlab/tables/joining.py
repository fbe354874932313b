"""Second tables: those that give the ids and metadata of images whose labels are elsewhere."""

from typing import NamedTuple

import pandas as pd

from lesionlab.console import remark
from lesionlab.errors import LesionlabError
from lesionlab.tables.ids import IDS
from lesionlab.tables.matching import match_names
from lesionlab.tables.values import MEANINGS, Table


class _Offer(NamedTuple):
    table: Table
    rows: pd.DataFrame  # those about our images, under our names for them
    overlap: float  # the images in both tables, as a share of those in either


def join_tables(rows: pd.DataFrame, tables: list[Table]) -> tuple[pd.DataFrame, list[Table]]:
    """`rows`, with what they lack taken from the tables about the same images; and the tables that gave something.

    The table that fits best goes first. One with labels of its own is another dataset: it is asked only for ids,
    and only when there would be none.
    """
    joined: list[_Offer] = []
    for labelled in (False, True):
        if labelled and rows.columns.intersection(IDS).size:
            break
        kind = [table for table in tables if ("label" in table.columns) == labelled]
        for offer in sorted(_offers(rows, kind), key=lambda offer: -offer.overlap):
            if not labelled:
                _refuse_rivals(offer, joined)
            new = [role for role in MEANINGS if role in offer.rows and _lacks(rows, role, offer.rows)]
            ids = [role for role in new if role in IDS]
            if new := ids if labelled else new if ids or offer.overlap >= 0.5 else []:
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
    """Whether `rows` have no such column or, with a second table for each side, none of these images' ids."""
    if role not in rows or role not in IDS:
        return role not in rows
    offered = set(second.loc[second[role] != "", "name"].tolist())
    return bool(offered) and offered.isdisjoint(rows.loc[rows[role] != "", "name"].tolist())


def _merged(rows: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    merged = rows.merge(second.astype(object), on="name", how="left", suffixes=("", "_second"))
    for role in second.columns.drop(["name", "age"], errors="ignore"):
        if role in rows:
            merged[role] = merged[role].where(merged[role] != "", merged.pop(f"{role}_second"))
        merged[role] = merged[role].fillna("")
    return merged
