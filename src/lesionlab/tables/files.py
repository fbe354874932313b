"""CSV, TSV and spreadsheet files as people save them, read into rows of text."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from sys import intern

from charset_normalizer import from_bytes

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.sources import Source
from lesionlab.tables.header import HEADER_WITHIN, Grid, Rows, likeness, under_header
from lesionlab.tables.headings import has_role
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.workbooks import read_sheets

MAX_ROWS = 2_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")

_DELIMITERS = ",;\t|"
_SPILL = 8  # a cell this near the header's end was pushed there by a delimiter in a text; a farther one is a stray


def read_grids(source: Source, options: ReadOptions) -> list[Grid]:
    """The table in a text file, or one for each sheet of a workbook. What is empty gives none."""
    try:
        content = source.path.read_bytes() if source.member is None else source.read()
    except OSError as error:
        raise LesionlabError(f"Cannot read {source.path}: {error.strerror or error}.") from error
    except UnreadableImageError as error:
        raise LesionlabError(f"{source.name} in {source.path.name}: {error}") from error
    if source.name.lower().endswith(WORKBOOK_SUFFIXES):
        grids = [under_header(*sheet, options) for sheet in read_sheets(source.name, content, options.sheet)]
    else:
        grids = list(_read_text(source.name, content, options))
    _check_length(source.name, max((len(grid.rows) for grid in grids), default=0))
    return grids


def _read_text(name: str, content: bytes, options: ReadOptions) -> Iterator[Grid]:
    _check_length(name, max(content.count(b"\n"), content.count(b"\r")) - HEADER_WITHIN)
    # Left to choose among all code pages, the detector takes a table with one accent for Big5.
    # It also prefers "âœ“" to "✓", though bytes that are valid UTF-8 are hardly ever anything else.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    decoded = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise LesionlabError(f'{name} is not text that lesionlab can read. Save it as "CSV UTF-8" or as .xlsx.')
    tops = {mark: islice(_records(text[: csv.field_size_limit()], mark), HEADER_WITHIN) for mark in _DELIMITERS}
    delimiter = max(tops, key=lambda mark: max((likeness(row, options) for row in tops[mark]), default=(0, 0)))
    if not (rows := _filled_rows(name, text, delimiter)):
        return
    grid = under_header(name, None, rows, options)
    width = len(rows[grid.header])
    spilt = next((number for number, row in grid.rows.items() if any(row[width : width + _SPILL])), None)
    if spilt and any(map(has_role, grid.headings)):
        raise LesionlabError(
            f"{name}, row {spilt}: more cells than the header has. "
            f"Put quotation marks around the text that holds a {delimiter!r}."
        )
    yield grid


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _filled_rows(name: str, text: str, delimiter: str) -> Rows:
    rows: Rows = {}
    number, row = 0, [""]
    try:
        for number, row in enumerate(_records(f"{text}\n\n\n", delimiter), 1):
            if any(row):
                rows[number] = tuple(map(intern, row))
    except csv.Error:  # a cell too long to be meant
        number, row = number + 1, [""]
    if row:  # the empty lines that were added are inside a quotation
        raise LesionlabError(f"{name}, row {number}: a cell does not end. Look for a stray quotation mark there.")
    return rows


def _check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise LesionlabError(f"{name} has more than {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
