"""CSV, TSV and spreadsheet files as people save them, read into cells of text under a header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from lesionlab.diagnoses import is_class_heading
from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.sources import Source
from lesionlab.tables.columns import asked_for, has_role, plain
from lesionlab.tables.options import ReadOptions

MAX_ROWS = 2_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")

_HEADER_WITHIN = 50  # rows
_DELIMITERS = ",;\t|"
_SPARE_CELLS = 8  # room for the empty cells that trail some rows
_DITTOS = ('"', "''", "“", "”", "〃", "ditto", "Ditto")
_SPACES = " \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff\x1a"


@dataclass(frozen=True)
class Table:
    """A file, or a sheet of one. `cells` are indexed by the row numbers that a spreadsheet shows."""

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


def read_tables(source: Source, options: ReadOptions) -> list[Table]:
    """The table in a text file, or one for each sheet of a workbook. What is empty gives none."""
    try:
        content = source.path.read_bytes() if source.member is None else source.read()
    except OSError as error:
        raise LesionlabError(f"Cannot read {source.path}: {error.strerror or error}.") from error
    except UnreadableImageError as error:
        raise LesionlabError(f"{source.name} in {source.path.name}: {error}") from error
    read = _read_workbook if source.name.lower().endswith(WORKBOOK_SUFFIXES) else _read_text
    return list(read(source.name, content, options))


def _read_text(name: str, content: bytes, options: ReadOptions) -> Iterator[Table]:
    _check_length(name, max(content.count(b"\n"), content.count(b"\r")) - _HEADER_WITHIN)
    # Left to choose among all code pages, the detector takes a table with one accent for Big5.
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise LesionlabError(f'{name} is not text that lesionlab can read. Save it as "CSV UTF-8" or as .xlsx.')
    try:
        tops = {mark: _top_rows(text, mark) for mark in _DELIMITERS}
        delimiter = max(tops, key=lambda mark: max((_likeness(row, options) for row in tops[mark]), default=(0, 0)))
        top = tops[delimiter]
        if not any(map(any, top)):
            return
        header = _header_row(top, options)
        width = len(top[header])
        grid = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=delimiter,
            names=range(max(map(len, top)) + _SPARE_CELLS),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise LesionlabError(f"{name} cannot be read ({cause}). Look for a stray quotation mark there.") from error
    beyond = (grid.iloc[header:, width:] != "").any(axis=1)
    if beyond.any() and any(map(has_role, top[header])):
        raise LesionlabError(
            f"{name}, row {beyond.idxmax() + 1}: more cells than the header has. "
            f"Put quotation marks around the text that holds a {delimiter!r}."
        )
    yield _under_header(name, grid.iloc[:, :width], header)


def _top_rows(text: str, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(text[: csv.field_size_limit()], newline=None)
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _HEADER_WITHIN))


def _read_workbook(name: str, content: bytes, options: ReadOptions) -> Iterator[Table]:
    merges = not name.lower().endswith(".ods")  # calamine cannot tell them there
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible and plain(about.name) != plain(options.sheet or ""):
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
            _check_length(name, sheet.total_height - _HEADER_WITHIN)
            rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            if not any(map(any, rows)):
                continue
            header = _header_row(rows[:_HEADER_WITHIN], options)
            # A patient's id is often one cell merged down over all of their rows.
            for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[first + 1 : last + 1] if first != header else ():
                    row[column : column + 1] = rows[first][column : column + 1]
            title = name if len(workbook.sheet_names) == 1 else f'{name}, sheet "{about.name}"'
            yield _under_header(title, pd.DataFrame(rows, dtype=object), header, about.name)
    except CalamineError as error:
        raise LesionlabError(f"{name} cannot be opened ({error}). Save it again, without a password.") from error


def _as_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _likeness(row: Sequence[str], options: ReadOptions) -> tuple[int, int]:
    """How much a row looks like a header: its known headings, then its filled cells."""
    filled = [cell for cell in row if cell.strip(_SPACES)]
    asked = set(map(plain, asked_for(options).values())) - {""}
    known = sum(has_role(cell) or plain(cell) in asked for cell in filled) if len(filled) > 1 else 0
    one_hot = sum(map(is_class_heading, filled)) if known else 0
    return known + (one_hot > 1), len(filled)


def _header_row(top: Sequence[Sequence[str]], options: ReadOptions) -> int:
    return max(range(len(top)), key=lambda number: _likeness(top[number], options))


def _under_header(name: str, grid: pd.DataFrame, header: int, sheet: str | None = None) -> Table:
    """The filled rows below the header, without the header's repeats. Headings are made unique."""
    cells = grid.to_numpy()
    body = cells[header + 1 :]
    kept = (body != "").any(axis=1) & (body != cells[header]).any(axis=1)
    _check_length(name, int(kept.sum()))
    headings: dict[str, int] = {}
    for position, cell in enumerate(cells[header]):
        if heading := re.sub(r"\s+", " ", cell.strip(_SPACES)):
            headings[f"{heading} ({position + 1})" if heading in headings else heading] = position
    numbers = np.flatnonzero(kept) + header + 2
    chosen = body[np.ix_(kept, list(headings.values()))]
    return Table(name, pd.DataFrame(chosen, index=numbers, columns=list(headings), dtype=object), sheet)


def _check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise LesionlabError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
