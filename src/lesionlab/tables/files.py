"""CSV, TSV and spreadsheet files as people save them, read into cells of text under a header."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.sources import Source
from lesionlab.tables.header import HEADER_WITHIN, Grid, header_row, likeness, under_header
from lesionlab.tables.headings import has_role, plain
from lesionlab.tables.options import ReadOptions

MAX_ROWS = 2_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")

_DELIMITERS = ",;\t|"
_SPARE_CELLS = 8  # room for the empty cells that trail some rows


def read_grids(source: Source, options: ReadOptions) -> list[Grid]:
    """The table in a text file, or one for each sheet of a workbook. What is empty gives none."""
    try:
        content = source.path.read_bytes() if source.member is None else source.read()
    except OSError as error:
        raise LesionlabError(f"Cannot read {source.path}: {error.strerror or error}.") from error
    except UnreadableImageError as error:
        raise LesionlabError(f"{source.name} in {source.path.name}: {error}") from error
    read = _read_workbook if source.name.lower().endswith(WORKBOOK_SUFFIXES) else _read_text
    grids = list(read(source.name, content, options))
    _check_length(source.name, max((len(grid.cells) for grid in grids), default=0))
    return grids


def _read_text(name: str, content: bytes, options: ReadOptions) -> Iterator[Grid]:
    _check_length(name, max(content.count(b"\n"), content.count(b"\r")) - HEADER_WITHIN)
    # Left to choose among all code pages, the detector takes a table with one accent for Big5.
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise LesionlabError(f'{name} is not text that lesionlab can read. Save it as "CSV UTF-8" or as .xlsx.')
    try:
        tops = {mark: _top_rows(text, mark) for mark in _DELIMITERS}
        delimiter = max(tops, key=lambda mark: max((likeness(row, options) for row in tops[mark]), default=(0, 0)))
        top = tops[delimiter]
        if not any(map(any, top)):
            return
        header = header_row(top, options)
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
    yield under_header(name, grid.to_numpy()[:, :width], header)


def _top_rows(text: str, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(text[: csv.field_size_limit()], newline=None)
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), HEADER_WITHIN))


def _read_workbook(name: str, content: bytes, options: ReadOptions) -> Iterator[Grid]:
    merges = not name.lower().endswith(".ods")  # calamine cannot tell them there
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible and plain(about.name) != plain(options.sheet or ""):
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
            _check_length(name, sheet.total_height - HEADER_WITHIN)
            rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            if not any(map(any, rows)):
                continue
            header = header_row(rows[:HEADER_WITHIN], options)
            # A patient's id is often one cell merged down over all of their rows.
            for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
                for row in rows[first + 1 : last + 1] if first != header else ():
                    row[column : column + 1] = rows[first][column : column + 1]
            title = name if len(workbook.sheet_names) == 1 else f'{name}, sheet "{about.name}"'
            yield under_header(title, np.array(rows, dtype=object), header, about.name)
    except CalamineError as error:
        raise LesionlabError(f"{name} cannot be opened ({error}). Save it again, without a password.") from error


def _as_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise LesionlabError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
