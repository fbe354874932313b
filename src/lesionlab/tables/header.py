"""The first decision about a table: which row is its header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from operator import eq
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from lesionlab.diagnoses import is_class_heading
from lesionlab.tables.headings import asked_for, fitting, has_role, plain
from lesionlab.tables.options import ReadOptions

type Rows = dict[int, tuple[str, ...]]  # the filled rows, of any lengths, by the numbers that a spreadsheet shows

HEADER_WITHIN = 50  # filled rows

_SAMPLE = 500  # the rows that tell what a column holds
_KEPT_COLUMNS = 30  # most are asked for several times
_DITTOS = ('"', "''", "“", "”", "〃", "ditto", "Ditto")
_SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff\x1a"


@dataclass(frozen=True)
class Grid:
    """The text under a header, in a file or a sheet of one. No row is padded, so memory follows the content."""

    name: str
    sheet: str | None
    header: int  # its row's number
    positions: dict[str, int]  # of each heading in a row
    rows: Rows
    _kept: dict[int, tuple[np.ndarray, list[str]]] = field(default_factory=dict, repr=False)

    @property
    def headings(self) -> list[str]:
        return list(self.positions)

    @cached_property
    def numbers(self) -> pd.Index:
        return pd.Index(list(self.rows), dtype=int)

    @cached_property
    def reached(self) -> list[str]:
        """The headings that some row is long enough for."""
        width = max(map(len, self.rows.values()), default=0)
        return [heading for heading, position in self.positions.items() if position < width]

    def column(self, heading: str, meaning: Callable[[str], Any] = str) -> pd.Series:
        """`meaning` of each of the column's cells, stripped and in one Unicode form. Called once a value."""
        codes, distinct = self._factorized(self.positions[heading])
        return pd.Series(np.array(list(map(meaning, distinct)), dtype=object)[codes], self.numbers, dtype=object)

    def distinct(self, heading: str) -> list[str]:
        """The column's different cells."""
        return self._factorized(self.positions[heading])[1]

    def _factorized(self, at: int) -> tuple[np.ndarray, list[str]]:
        if at in self._kept:
            return self._kept[at]
        cells = pd.Series([row[at] if at < len(row) else "" for row in self.rows.values()], dtype=object)
        if (dittos := cells.isin(_DITTOS)).any():
            cells = cells.mask(dittos).ffill().fillna("")
        codes, distinct = pd.factorize(cells.to_numpy())
        found = codes, list(map(_stripped, distinct))
        if len(self._kept) < _KEPT_COLUMNS:
            self._kept[at] = found
        return found

    def sample(self, heading: str) -> list[str]:
        """The column's filled cells in the first few hundred rows."""
        at = self.positions[heading]
        return [cell for row in islice(self.rows.values(), _SAMPLE) if at < len(row) and (cell := _stripped(row[at]))]


def likeness(row: Sequence[str], options: ReadOptions) -> tuple[int, int]:
    """How much a row looks like a header: its different known headings, then its different cells."""
    filled = set(map(_stripped, set(row))) - {""}
    asked = set(map(plain, asked_for(options).values())) - {""}
    known = sum(has_role(cell) or plain(cell) in asked for cell in filled)
    if len(filled) == 1 and not fitting("row_number", filled)[0]:  # a title: only a list of rows has one column
        known = 0
    one_hot = sum(map(is_class_heading, filled)) if known else 0
    return known + (one_hot > 1), len(filled)


def under_header(name: str, sheet: str | None, rows: Rows, options: ReadOptions) -> Grid:
    """The rows below the likeliest header, without the header's repeats. Headings are made unique."""
    header = max(islice(rows, HEADER_WITHIN), key=lambda number: likeness(rows[number], options))
    positions: dict[str, int] = {}
    for position, cell in enumerate(rows[header]):
        if heading := re.sub(r"\s+", " ", cell.strip(_SPACES)):
            positions[f"{heading} ({position + 1})" if heading in positions else heading] = position
    marks = [cell if cell.strip(_SPACES) else None for cell in rows[header]]
    # Headings that are merged down over two rows repeat only a part of the header.
    repeats = min(2, len(positions))
    below = (item for item in rows.items() if item[0] > header)
    body = {number: row for number, row in below if sum(map(eq, row, marks, strict=False)) < repeats}
    return Grid(name, sheet, header, positions, body)


def _stripped(cell: str) -> str:
    return normalize("NFKC", cell).strip(_SPACES)
