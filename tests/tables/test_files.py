"""Time and memory follow a table's content, not its extent."""

import re
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.tables.labels import read_labels
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.workbooks import read_sheets

ROWS = [["Photo", "Dx"], ["a.jpg", "nv"], ["b.jpg", "mel"]]


def saved(path, *sheets):
    """Each sheet is a mapping from (row, column), counted from 1, to a value."""
    book = openpyxl.Workbook()
    for cells in sheets:
        sheet = book.create_sheet()
        for place, value in cells.items():
            sheet.cell(*place, value)
    book.save(path)
    return path


def cells_of(rows):
    return {(down, across): cell for down, row in enumerate(rows, 1) for across, cell in enumerate(row, 1)}


def read_in_little_memory(path):
    tracemalloc.start()
    try:
        rows = read_labels(path, ReadOptions()).rows
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    return rows[["name", "label"]].to_numpy().tolist()


@pytest.mark.parametrize("stray", [(1_000_000, 96), (1_048_576, 16_384), (2, 16_384)])
def test_a_stray_cell_in_a_workbook_costs_nothing(tmp_path, stray):
    assert read_in_little_memory(saved(tmp_path / "t.xlsx", cells_of(ROWS) | {stray: "x"})) == ROWS[1:]


@pytest.mark.parametrize("wide", range(3))
def test_a_very_wide_row_in_a_text_file_costs_nothing(tmp_path, wide):
    lines = [",".join(row) + ("," * 16_000 + "x") * (number == wide) for number, row in enumerate(ROWS)]
    (tmp_path / "t.csv").write_text("\n".join(lines) + "\n" * 20_000 + ",")
    assert read_in_little_memory(tmp_path / "t.csv") == ROWS[1:]


PLACES = st.tuples(st.integers(1, 60) | st.integers(1, 1_048_576), st.integers(1, 30) | st.integers(1, 16_384))


@given(st.lists(st.dictionaries(PLACES, st.integers(0, 999) | st.just("<c r='A1'>"), min_size=1), max_size=2))
def test_every_cell_keeps_its_sheet_its_row_and_its_column(tmp_path_factory, sheets):
    content = saved(tmp_path_factory.mktemp("far") / "t.xlsx", *sheets).read_bytes()
    for cells, (_, _, rows) in zip(sheets, read_sheets("t.xlsx", content, None), strict=True):
        columns = sorted({column for _, column in cells})
        found = {(number, columns[at]): cell for number, row in rows.items() for at, cell in enumerate(row) if cell}
        assert found == {place: str(value) for place, value in cells.items()}


@pytest.mark.parametrize("references", [rb' r="[A-Z]*\d+"', rb' r="B\d+"'])
def test_cells_without_references_follow_each_other(tmp_path, references):
    with zipfile.ZipFile(saved(tmp_path / "old.zip", cells_of(ROWS))) as old:
        parts = {name: re.sub(references, b"", old.read(name)) for name in old.namelist()}
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name, part in parts.items():
            new.writestr(name, part)
    assert read_in_little_memory(tmp_path / "t.xlsx") == ROWS[1:]


def test_headings_that_are_merged_over_two_rows_are_no_row(tmp_path):
    book = openpyxl.load_workbook(saved(tmp_path / "t.xlsx", cells_of([[*ROWS[0], "Size"], ["", "", "mm"], *ROWS[1:]])))
    for merged in ("A1:A2", "B1:B2"):
        book.worksheets[1].merge_cells(merged)
    book.save(tmp_path / "t.xlsx")
    assert read_in_little_memory(tmp_path / "t.xlsx") == ROWS[1:]
