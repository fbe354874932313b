"""The first decision about a table: which row is its header."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from lesionlab.diagnoses import code_for, malignancy_of
from lesionlab.tables.headings import asked_for, has_role, plain
from lesionlab.tables.options import ReadOptions

HEADER_WITHIN = 50  # rows

_DITTOS = ('"', "''", "“", "”", "〃", "ditto", "Ditto")
_SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff\x1a"


@dataclass(frozen=True)
class Grid:
    """The text under a header, in a file or a sheet of one. `cells` are indexed by the rows' numbers there."""

    name: str
    cells: pd.DataFrame
    sheet: str | None = None

    @property
    def headings(self) -> list[str]:
        return list(self.cells.columns)

    def column(self, heading: str, meaning: Callable[[str], Any] = str) -> pd.Series:
        """`meaning` of each of the column's cells, stripped and in one Unicode form. Called once a value."""
        cells = self.cells[heading]
        if (dittos := cells.isin(_DITTOS)).any():
            cells = cells.mask(dittos).ffill().fillna("")
        codes, distinct = pd.factorize(cells.to_numpy())
        meanings = np.array([meaning(normalize("NFKC", cell).strip(_SPACES)) for cell in distinct], dtype=object)
        return pd.Series(meanings[codes], index=self.cells.index, dtype=object)


def likeness(row: Sequence[str], options: ReadOptions) -> tuple[int, int]:
    """How much a row looks like a header: its known headings, then its filled cells."""
    filled = [cell for cell in row if cell.strip(_SPACES)]
    asked = set(map(plain, asked_for(options).values())) - {""}
    known = sum(has_role(cell) or plain(cell) in asked for cell in filled) if len(filled) > 1 else 0
    one_hot = sum(malignancy_of(code_for(cell)) is not None for cell in filled) if known else 0
    return known + (one_hot > 1), len(filled)


def header_row(top: Sequence[Sequence[str]], options: ReadOptions) -> int:
    return max(range(len(top)), key=lambda number: likeness(top[number], options))


def under_header(name: str, cells: np.ndarray, header: int, sheet: str | None = None) -> Grid:
    """The filled rows below the header, without the header's repeats. Headings are made unique."""
    body = cells[header + 1 :]
    kept = (body != "").any(axis=1) & (body != cells[header]).any(axis=1)
    headings: dict[str, int] = {}
    for position, cell in enumerate(cells[header]):
        if heading := re.sub(r"\s+", " ", cell.strip(_SPACES)):
            headings[f"{heading} ({position + 1})" if heading in headings else heading] = position
    numbers = np.flatnonzero(kept) + header + 2
    chosen = body[np.ix_(kept, list(headings.values()))]
    return Grid(name, pd.DataFrame(chosen, index=numbers, columns=list(headings), dtype=object), sheet)
