"""A workbook's sheets as rows of text, in time and memory that follow their filled cells."""

import io
import re
import zipfile
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from lesionlab.errors import LesionlabError
from lesionlab.tables.header import Rows
from lesionlab.tables.headings import plain

type _Place = tuple[int, int]  # row and column, from 0

_EXCELS_DIGITS = 15
_PACKED_COLUMNS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ROW_OR_CELL = re.compile(rb"<((?:\w+:)?(?:row|(c)))(?=[\s/>])([^>]*)>")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']\$?([A-Za-z]*)\$?(\d+)["']""")


def read_sheets(name: str, content: bytes, wanted: str | None) -> Iterator[tuple[str, str, Rows]]:
    """The title, name and rows of each filled sheet that is visible, or is `wanted`."""
    merges = not name.lower().endswith(".ods")  # calamine cannot tell them there
    try:
        content, places = _packed(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible or plain(about.name) == plain(wanted or ""):
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
                if rows := _rows(_filled(sheet, places), sheet.merged_cell_ranges if merges else ()):
                    yield name if len(workbook.sheet_names) == 1 else f'{name}, sheet "{about.name}"', about.name, rows
    except PasswordError as error:
        raise LesionlabError(f"{name} is locked. Save it again, without a password.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise LesionlabError(f"{name} cannot be opened ({error}). Save it again, as .xlsx or CSV.") from error


def _packed(content: bytes) -> tuple[bytes, list[_Place]]:
    """An .xlsx file with its cells moved side by side, and where each one was. Any other file is left as it is.

    calamine lays a sheet out as a full rectangle, which one stray cell in a far corner makes gigabytes large.
    """
    places: list[_Place] = []
    if not content.startswith(b"PK"):
        return content, places
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        for member in dict.fromkeys(old.namelist()):
            if "/media/" not in member:
                part = old.read(member)
                new.writestr(member, _moved(part, places) if b"sheetData>" in part else part)
    return packed.getvalue() if places else content, places


def _moved(sheet: bytes, places: list[_Place]) -> bytes:
    row = column = -1

    def move(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = _REFERENCE.search(tag[3])  # without one, a row or cell follows the one before
        if not tag[2]:
            row, column = int(given[2]) - 1 if given else row + 1, -1
            return tag[0]
        row, column = (int(given[2]) - 1, _column(given[1])) if given else (row, column + 1)
        if tag[3].endswith(b"/"):  # formatted, but empty
            return b""
        down, across = divmod(len(places), len(_PACKED_COLUMNS))
        places.append((row, column))
        rest = tag[3].replace(given[0], b"") if given else tag[3]
        return b'<%b r="%c%d"%b>' % (tag[1], ord(_PACKED_COLUMNS[across]), down + 1, rest)

    return _ROW_OR_CELL.sub(move, sheet)


@cache
def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1])) - 1


def _filled(sheet: CalamineSheet, places: list[_Place]) -> dict[int, dict[int, str]]:
    """The text of each filled cell, by row and column."""
    cells: dict[int, dict[int, str]] = defaultdict(dict)
    top, left = sheet.start or (0, 0)
    for down, values in enumerate(sheet.to_python(), top):
        for across, value in enumerate(values, left):
            if value != "":
                row, column = places[down * len(_PACKED_COLUMNS) + across] if places else (down, across)
                cells[row][column] = _as_text(value)
    return cells


def _rows(cells: dict[int, dict[int, str]], merged: Sequence[tuple[_Place, _Place]]) -> Rows:
    """Without the empty columns. A patient's id is often one cell merged down over all of their rows."""
    numbers = sorted(cells)
    for (first, column), (last, _) in merged:
        if text := cells.get(first, {}).get(column):
            for row in numbers[bisect_right(numbers, first) : bisect_right(numbers, last)]:
                cells[row][column] = text
    columns = sorted({column for row in cells.values() for column in row})
    ends = {row: bisect_right(columns, max(cells[row])) for row in numbers}
    return {row + 1: tuple(cells[row].get(column, "") for column in columns[:end]) for row, end in ends.items()}


def _as_text(cell: object) -> str:
    """A number too long for Excel to keep is written as Excel shows it, so that no one takes it for exact."""
    if isinstance(cell, int | float) and abs(cell) >= 10**_EXCELS_DIGITS:
        return f"{cell:.{_EXCELS_DIGITS - 1}E}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
