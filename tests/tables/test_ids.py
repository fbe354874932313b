"""Ids: their one spelling, their headings, and what spreadsheets do to them."""

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.errors import LesionlabError
from lesionlab.tables.ids import canonical
from lesionlab.tables.labels import read_labels
from lesionlab.tables.options import ReadOptions

TWICE = ["H-101", "H-101", "H-102", "H-102", "H-103", "H-103"]


@pytest.fixture
def read(tmp_path):
    def rows(columns, suffix=".csv"):
        lines = [["Photo", "Dx", *columns]]
        lines += [[f"{n}.jpg", "nv", *cells] for n, cells in enumerate(zip(*columns.values(), strict=True))]
        path = (tmp_path / "cases").with_suffix(suffix)
        if suffix == ".csv":
            path.write_text("\n".join(";".join(map(str, line)) for line in lines), encoding="utf-8")
        else:
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(path)
        return read_labels(path, ReadOptions()).rows

    return rows


@given(st.sampled_from(["", "p", "MRN-", "il_"]), st.integers(0, 10**12), st.integers(0, 10**12), st.integers(0, 16))
def test_case_and_leading_zeros_make_no_new_id_and_digits_do(prefix, number, other, width):
    plain = canonical(f"{prefix}{number}")
    assert canonical(f"{prefix.swapcase()}{number:0{width}}") == plain == canonical(plain)
    assert (canonical(f"{prefix}{other}") == plain) == (other == number)


@pytest.mark.parametrize("cell", ["12300", "12300.0", "12300,00", "12,300", "12 300", "1.2300E+04", "'012300"])
def test_a_number_is_one_id_however_it_is_shown(cell):
    assert canonical(cell) == "12300"


def test_zeros_after_a_point_count():
    assert canonical("1.05") != canonical("1.5")


@pytest.mark.parametrize(
    "heading",
    [
        *("Patient UID", "PatientUUID", "Pt #", "Subj ID", "Anon. patient ID", "ID_paciente", "Patientennummer"),
        *("Chart", "Chart No.", "Record number", "Med Rec #", "Case", "Case ref", "UID", "UR no", "Hosp No"),
        *("Study ID", "Patient study ID", "ID"),
    ],
)
def test_patients_are_found_under_their_usual_headings(read, heading):
    assert read({heading: TWICE})["patient"].tolist() == TWICE


def test_the_surest_heading_wins_and_unsure_ones_need_ids_under_them(read):
    assert read({"Case": range(10, 16), "Patient UID": TWICE, "Chart": range(20, 26)})["patient"].tolist() == TWICE
    others = {"Case": ["case", "control"] * 3, "Chart": "yyynnn", "Record": range(1, 7), "ID": "abcdef"}
    assert "patient" not in read(others | {"Hospital": TWICE})


@pytest.mark.parametrize(
    ("columns", "pointed_out"),
    [
        ({"Kartei": TWICE}, True),
        ({"Kartei": [40100, 40100, 40101, 40102]}, True),
        ({"Accession no.": [7, 9, 12]}, True),
        ({"Kartei": TWICE, "Lesion": range(6)}, True),
        ({"Kartei": TWICE, "Patient": "aaaabb"}, False),
        ({"Taken": ["2024-01-02", "2024-01-02", "2024-03-04", "2024-05-06"]}, False),
        ({"Size": ["4 mm", "4 mm", "5 mm", "6 mm"], "Score": [0.25, 0.25, 0.125, 0.5], "No.": range(4)}, False),
    ],
)
def test_an_unused_column_of_ids_is_pointed_out(read, capsys, columns, pointed_out):
    read(columns)
    assert (f'looking like ids: "{next(iter(columns))}"' in (said := capsys.readouterr().err)) == pointed_out
    assert ("looking like ids" in said) == pointed_out


@pytest.mark.parametrize(
    ("cells", "suffix"),
    [
        (["123456789012345", "1.23457E+14"], ".csv"),
        (["1,23457E+14", "7"], ".csv"),
        (["1e+15", "7"], ".csv"),
        (["123457000000000", "123458000000000"], ".csv"),
        (["123456789012345000", "123456789012346000"], ".csv"),
        (["123456789012345678", 123456789012345678], ".xlsx"),
    ],
)
@pytest.mark.parametrize("heading", ["Patient", "Lesion"])
def test_rounded_ids_stop_the_command(read, heading, cells, suffix):
    with pytest.raises(LesionlabError, match=f'"{heading}".*Excel rounds'):
        read({heading: cells}, suffix)


def test_long_ids_that_are_whole_pass(read):
    cells = ["123456789012345", 123456789012345, "123457000000000", "12E3", "1234567890123450"]
    assert read({"Patient": cells}, ".xlsx")["patient"].tolist() == list(map(str, cells))
