"""The table-only step: files as people save them, columns, second tables, and the public tables."""

import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab.errors import LesionlabError, UsageError
from lesionlab.tables import files
from lesionlab.tables.ids import distinct_lesions
from lesionlab.tables.labels import read_labels
from lesionlab.tables.options import ReadOptions

HAM10000 = {"nv": 6705, "mel": 1113, "bkl": 1099, "bcc": 514, "akiec": 327, "vasc": 142, "df": 115}


@pytest.fixture
def read(tmp_path):
    def rows(text, **options):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        return distinct_lesions(read_labels(tmp_path / "labels.csv", ReadOptions(**options)).rows)

    return rows


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@given(
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Skin clinic, 2024"], []], [["Patient", "all"]]]),
    case=st.sampled_from([str, str.upper, lambda heading: f" {heading} "]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, delimiter, encoding, newline, quoting, above, case
):
    header = list(map(case, ["Photo", "Diagnosis", "Patient ID", "Age (years)"]))
    body = [["Müller 1.jpg ", "Melanoma", "007", "45,5"], [], ["", "", "", ""], header, ["0012", " nevus", "-", ""]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting).writerows([*above, header, *body])
    path = tmp_path_factory.mktemp("saved") / "labels.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    rows = read_labels(path, ReadOptions()).rows
    assert rows[["name", "label", "patient"]].to_numpy().tolist() == [
        ["Müller 1.jpg", "mel", "7"],
        ["0012", "nv", ""],
    ]
    assert rows["age"][0] == 45.5
    assert rows["row"].tolist() == [len(above) + 2, len(above) + 6]


def test_a_workbook_is_read_past_its_title_notes_and_merged_cells(tmp_path):
    path = tmp_path / "clinic.xlsx"
    rows = [["Lesions"], [], ["Patient", "Photo", "Dx"], [7, 12, "BCC"], [None, 13, "BCC"], [8, "x", "Nevus"]]
    book = workbook(path, Notes=[["Ask before sharing"]], Cases=rows)
    book["Cases"].merge_cells("A4:A5")
    book.save(path)
    found = read_labels(path, ReadOptions()).rows[["row", "name", "patient"]]
    assert found.to_numpy().tolist() == [[4, "12", "7"], [5, "13", "7"], [6, "x", "8"]]


def test_two_sheets_with_labels_need_a_choice(tmp_path):
    path = tmp_path / "clinic.xlsx"
    workbook(path, Old=[["image", "dx", "label"], ["a", "nv", "nv"]], New=[["image", "dx"], ["a", "mel"]])
    with pytest.raises(LesionlabError, match=r"Old.*New.*--sheet"):
        read_labels(path, ReadOptions())
    with pytest.raises(UsageError, match='"Old", "New"'):
        read_labels(path, ReadOptions(sheet="Newer"))
    assert read_labels(path, ReadOptions(sheet="new")).rows["label"].tolist() == ["mel"]


@pytest.mark.parametrize(
    ("header", "option"),
    [
        ("image,Clinical diagnosis,Histology diagnosis", "--label-column"),
        ("image,dx,dx", "--label-column"),
        ("dx,photo,file name", "--image-column"),
    ],
)
def test_two_candidates_for_a_role_are_named_with_the_option(read, header, option):
    _, first, second = header.split(",")
    with pytest.raises(LesionlabError, match=f'"{first}", "{second}.*{option}'):
        read(f"{header}\na,nv,mel\n")


def test_options_name_columns_in_any_letter_case(read):
    text = "Nr,Ergebnis,dx,Akte\na,mel,nv,4.0\n"
    rows = read(text, image_column="nr", label_column="ERGEBNIS", patient_column="Akte")
    assert rows[["name", "label", "patient"]].to_numpy().tolist() == [["a", "mel", "4"]]
    with pytest.raises(UsageError, match=r'--lesion-column: no column is named "mole".*"Akte"'):
        read(text, image_column="Nr", lesion_column="mole")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("image,dx\n", "no rows"),
        ("a.jpg,mel\nb.jpg,nv\n", "add a header"),
        ("image,verdict\na,mel\n", '"verdict".*--label-column'),
        ("image,site,dx\na,arm,nv\nb,arm, left,mel\n", "row 3: more cells"),
        ('image,dx\n"a,nv\nb,mel\n', "quotation mark"),
        ("\0\1\2\0\0\0\7", "not text"),
    ],
)
def test_a_table_that_cannot_be_understood_is_refused_with_the_cause(read, text, message):
    with pytest.raises(LesionlabError, match=message):
        read(text)


def test_a_damaged_workbook_is_refused(tmp_path):
    (tmp_path / "labels.xlsx").write_bytes(b"PK\3\4 cut short")
    with pytest.raises(LesionlabError, match=r"labels\.xlsx cannot be opened"):
        read_labels(tmp_path / "labels.xlsx", ReadOptions())


def test_a_table_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROWS", 3)
    assert len(read("image,dx\n" + "a,nv\n" * 3)) == 3
    with pytest.raises(LesionlabError, match="more than 3 rows"):
        read("image,dx\n" + "a,nv\n" * 4)


def test_one_hot_columns_give_the_label_and_other_ticks_do_not(read):
    rows = read("image,MEL,NV,Wart,biopsied\na,1,0,0,1\nb,0,1.0,0,0\nc,0,0,1,1\nd,0,0,0,0\ne,1,1,0,0\n")
    assert rows["label"].tolist()[:4] == ["mel", "nv", "wart", ""]
    assert rows["fault"].astype(bool).tolist() == [False, False, False, False, True]


@pytest.mark.parametrize(("one", "zero"), [("1.000e+00", "0E-01"), ("1,00", "0,0"), ("✓", "-"), ("TRUE", "FALSE")])
def test_ticks_read_the_same_however_they_are_written(read, one, zero):
    assert read(f"image;MEL;NV\na;{one};{zero}\nb;{zero};{one}\n")["label"].tolist() == ["mel", "nv"]
    assert read(f"image;malignant\na;{one}\nb;0\nc;-\n")["label"].tolist() == ["malignant", "benign", ""]


def test_a_coded_label_outside_its_codes_is_a_fault(read):
    rows = read("image_name,benign_malignant,target\na,benign,0\nb,benign,2\nc,benign,\n")
    assert (rows["label"][[0, 2]].tolist(), rows["fault"].astype(bool).tolist()) == (["benign"] * 2, [0, 1, 0])


def test_an_empty_second_table_is_named(read, tmp_path, capsys):
    (tmp_path / "ids.csv").write_text("image,patient\n")
    read("image,dx\na,nv\n")
    assert "ids.csv has no rows" in capsys.readouterr().err


def test_a_yes_or_no_column_of_malignancy_is_a_label(read):
    assert read("image,Malignant\na,yes\nb,0\nc,\n")["label"].tolist() == ["malignant", "benign", ""]


def test_isic_levels_give_the_usual_classes(read):
    rows = read(
        "isic_id,diagnosis_1,diagnosis_2,diagnosis_3,diagnosis_4\n"
        'a,Benign,Benign melanocytic proliferations,Nevus,"Nevus, Spitz"\n'
        "b,Benign,Benign soft tissue proliferations - Vascular,,\n"
        'c,Malignant,Malignant epidermal proliferations,"Squamous cell carcinoma, NOS",\n'
        "d,Benign,Benign - Other,Scar,\n"
        "e,Benign,,,\n"
    )
    assert rows["label"].tolist() == ["nv", "vasc", "scc", "scar", "benign"]


def test_metadata_is_normalised(read):
    rows = read("image,dx,Gender,Site,Fitzpatrick,age\na,nv,F,BACK,3.0,45 y\nb,nv,unknown,n/a,Type ii,999\n")
    assert rows[["sex", "site", "skin_type"]].to_numpy().tolist() == [["female", "back", "III"], ["", "", "II"]]
    assert rows["age"].astype(float).fillna(-1).tolist() == [45, -1]


def test_metadata_that_cannot_be_read_is_missing_and_is_named(read, capsys):
    ages = read("image,dx,age\na,nv,4.5E+01\nb,nv,\uff17\nc,nv,about 50\nd,nv,n/a\n")["age"].astype(float)
    assert ages.fillna(-1).tolist() == [45, 7, -1, -1]
    assert 'age counts as missing where it is "about 50".' in capsys.readouterr().err


def test_an_accent_typed_two_ways_is_one_patient(read):
    assert read("image,dx,patient\na,nv,Ren\xe9\nb,nv,Rene\u0301\n")["patient"].tolist() == ["RENÉ", "RENÉ"]


def test_left_and_right_are_no_split(read):
    assert "side" not in read("image,dx,side\na,nv,left\n")
    assert read("image,dx,set\na,nv,Val\nb,nv,\n")["side"].tolist() == ["validation", ""]
    assert '"2"' in read("image,dx,split\na,nv,2\n")["fault"][0]
    assert "side" not in read("image,dx,split\na,nv,2\n", split_column="")


def test_lesion_ids_are_told_apart_by_patient_without_splitting_a_lesion(read):
    rows = read("image,dx,patient,lesion\na,nv,A,1\nb,nv,a,1\nc,nv,B,1\nd,nv,B,2\ne,nv,,2\nf,nv,?,unknown\n")
    assert rows["lesion"].tolist() == ["A/1", "A/1", "B/1", "2", "2", ""]


def test_only_the_tables_about_the_same_images_are_joined(read, tmp_path):
    (tmp_path / "lesions.csv").write_text("file;lesion\nphotos\\A.JPG;L1\n")
    (tmp_path / "other.csv").write_text("image,patient\nx,P1\ny,P2\n")
    rows = read("image,dx\na,nv\nb,mel\n")
    assert rows["lesion"].tolist() == ["L1", ""]
    assert "patient" not in rows


def test_a_subset_takes_only_its_ids_from_the_whole_table(read, tmp_path):
    (tmp_path / "whole.csv").write_text("image,dx,lesion,split\na,mel,L1,test\nb,nv,L2,test\nc,nv,L2,test\n")
    rows = read("image,dx\na,nv\n")
    assert rows[["label", "lesion"]].to_numpy().tolist() == [["nv", "L1"]]
    assert "side" not in rows


def test_two_second_tables_that_disagree_are_named(read, tmp_path):
    (tmp_path / "new.csv").write_text("image,lesion\na,L1\n")
    (tmp_path / "old.csv").write_text("image,lesion\na,L2\n")
    with pytest.raises(LesionlabError, match=r"new\.csv and old\.csv"):
        read("image,dx\na,nv\n")


@pytest.mark.parametrize(
    ("name", "rows", "classes", "lesions", "patients", "joined"),
    [
        ("HAM10000_metadata", 10015, HAM10000, 7470, 0, []),
        ("ISIC2018_Task3_Training_GroundTruth", 10015, HAM10000, 7470, 0, ["LesionGroupings"]),
        ("ISIC_2019_Training_GroundTruth", 25331, {"mel": 4522, "ak": 867, "scc": 628}, 11847, 0, ["Metadata"]),
        ("ISIC_2020_Training_GroundTruth", 33126, {"mel": 584, "benign": 32542}, 0, 2056, []),
        ("ISIC_Archive_metadata", 10015, {"nv": 6705, "bkl": 1099, "scc": 197, "ak": 130}, 7470, 0, []),
        ("PAD-UFES-20_metadata", 2298, {"ak": 730, "nv": 244, "bkl": 235}, 1891, 1373, []),
    ],
)
def test_each_public_table_gives_its_published_counts(
    real_data, capsys, name, rows, classes, lesions, patients, joined
):
    found = distinct_lesions(read_labels(real_data / "tables" / f"{name}.csv", ReadOptions()).rows)
    assert len(found) == rows
    assert classes.items() <= found["label"].value_counts().to_dict().items()
    assert (found["label"] != "").all()
    assert [len(set(found.get(role, [])) - {""}) for role in ("lesion", "patient")] == [lesions, patients]
    said = [line.split(".csv")[0] for line in capsys.readouterr().err.splitlines() if line.startswith("Joined")]
    assert [line.split("_")[-1] for line in said] == joined
