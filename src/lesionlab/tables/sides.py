"""A split that tables bring in their names: a label table for each side, or a list of row numbers for each."""

import re

import pandas as pd

from lesionlab.console import remark
from lesionlab.errors import LesionlabError
from lesionlab.tables import cells
from lesionlab.tables.values import Table

_WAY_OUT = 'Fix them, or pass --split-column "" to draw a new split.'


def side_of(table: Table) -> str:
    """The side that the table's name holds, if it holds just one."""
    sides = set(map(cells.side, re.split(r"[\W_]+", table.name))) - {""}
    return sides.pop() if len(sides) == 1 else ""


def sides_by_number(labelled: Table, tables: list[Table]) -> pd.Series | None:
    """The side of each of `labelled`'s rows, by its index, from files such as train_indexes.csv; None without any."""
    lists = [table for table in tables if "row_number" in table.columns and side_of(table)]
    if not lists:
        return None
    names = ", ".join(table.name for table in lists)
    listed = pd.concat([table.rows[["row_number"]].assign(side=side_of(table)) for table in lists]).drop_duplicates()
    rows = labelled.rows.index[(labelled.rows["name"] != "") | (labelled.rows["label"] != "")].unique()
    numbers = set(listed["row_number"])
    starts = [start for start in (0, 1) if numbers <= set(map(str, range(start, start + len(rows))))]
    if not starts or len(numbers) < len(listed):
        fault = "put a row on two sides" if starts else f"are not numbers of {labelled.name}'s {len(rows):,} rows"
        raise LesionlabError(f"The row numbers in {names} {fault}. {_WAY_OUT}")
    if len(starts) > 1:
        raise LesionlabError(f"The row numbers in {names} could count from 0 or from 1. {_WAY_OUT}")
    remark(f"Split from {names}, as row numbers that count from {starts[0]}.")
    sides = pd.Series(listed["side"].tolist(), rows[listed["row_number"].astype(int) - starts[0]], dtype=object)
    return sides.reindex(rows, fill_value="")
