"""Patients that no table names: in the folders' names, and in DICOM headers."""

import pydicom
import pytest
from pydicom import uid

from lesionlab.datasets.listing import list_dataset
from lesionlab.tables.options import ReadOptions


def patients_in(root, **options):
    """By the number in each image's name."""
    rows = list_dataset(root, ReadOptions(**options)).rows
    return rows.assign(number=rows["image"].str.extract(r"n(\d+)[.\w]*$")[0].astype(int)).sort_values("number")


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)
    return root


def write_dicom(root, patients, suffix=".dcm", **tags):
    for number, patient in enumerate(patients):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = uid.DermoscopicPhotographyImageStorage, f"2.25.{number}"
        dataset.PatientID = patient
        dataset.update({tag: values[number] for tag, values in tags.items()})
        path = root / ("mel", "nv")[number % 2] / f"n{number}{suffix}"
        path.parent.mkdir(exist_ok=True)
        dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return root


@pytest.mark.parametrize(
    "layout",
    [
        "{label}/MRN00{patient}",
        "{label}/{patient}",
        "H-{patient}/{label}",
        "study/{label}/Smith_{patient}/2024-03-0{visit}",
        "202{visit}/{label}/batch_{visit}/K{patient}/images",
    ],
)
@pytest.mark.parametrize("labels", [("mel", "nv"), ("cat", "dog")])
def test_a_level_of_record_numbers_gives_the_patients(tmp_path, layout, labels):
    folders = [layout.format(label=labels[n % 2], patient=120 + n // 4, visit=1 + n % 3) for n in range(12)]
    rows = patients_in(touch(tmp_path, [f"{folder}/n{n}.jpg" for n, folder in enumerate(folders)]))
    assert rows["patient"].factorize()[0].tolist() == [n // 4 for n in range(12)]
    if not layout.startswith("202"):
        assert rows["label"].tolist() == list(labels) * 6
    assert set(patients_in(tmp_path, patient_column="")["patient"]) == {""}


@pytest.mark.parametrize("folder", ["202{}", "2024-03-1{}", "2024031{}", "batch_00{}", "10{}CANON", "fold{}", "{}"])
def test_dates_batches_and_class_numbers_are_no_patients(tmp_path, folder):
    touch(tmp_path, [f"{folder.format(n % 5)}/n{n}.jpg" for n in range(10)])
    (tmp_path / "t.csv").write_text("image,dx\n" + "".join(f"n{n},c{n % 5}\n" for n in range(10)))
    assert set(patients_in(tmp_path)["patient"]) == {""}


def test_numbered_folders_are_the_classes_when_nothing_else_is(tmp_path):
    rows = patients_in(touch(tmp_path, [f"00{n % 3}/n{n}.jpg" for n in range(6)]))
    assert (rows["label"].tolist(), set(rows["patient"])) == (["000", "001", "002"] * 2, {""})


def test_folders_fill_a_tables_gaps_and_outrank_a_number_for_each_row(tmp_path):
    touch(tmp_path, [f"K{100 + n // 3}/n{n}.jpg" for n in range(6)])
    (tmp_path / "t.csv").write_text("image,dx,patient\nn0,nv,A\nn1,nv,A\nn2,nv,\nn3,nv,\nn4,nv,\nn5,nv,\n")
    assert patients_in(tmp_path)["patient"].tolist() == ["A"] * 3 + ["K101"] * 3
    (tmp_path / "t.csv").write_text("image,dx,record\n" + "".join(f"n{n},nv,R{n}\n" for n in range(6)))
    assert patients_in(tmp_path)["patient"].tolist() == ["K100"] * 3 + ["K101"] * 3


@pytest.mark.parametrize("suffix", [".dcm", ""])
def test_dicom_files_give_their_patient_ids(tmp_path, suffix):
    write_dicom(tmp_path, ["007", "7", "0", "0", "anon12", "ANON12", ""], suffix)
    (tmp_path / "mel/n7.dcm").write_bytes(b"cut short")
    assert patients_in(tmp_path)["patient"].tolist() == ["7", "7", "0", "0", "ANON12", "ANON12", "", ""]


@pytest.mark.parametrize(
    ("patients", "tags", "expected"),
    [
        (["K1"] * 4, {}, [""] * 4),
        (["Anonymous", "ANONYMOUS", "K1", "K1"], {}, ["", "", "K1", "K1"]),
        (["000000"] * 10 + ["K1"] * 2, {}, [""] * 10 + ["K1"] * 2),
        (["K1", "K1", "K1", "K2"], {"PatientBirthDate": [f"195{n}0101" for n in range(4)]}, ["", "", "", "K2"]),
        (["anon"] * 4, {"StudyInstanceUID": ["1.2", "1.2", "1.3", "1.4"]}, ["1.2", "1.2", "", ""]),
    ],
)
def test_an_anonymisers_id_joins_no_images(tmp_path, capsys, patients, tags, expected):
    assert patients_in(write_dicom(tmp_path, patients, **tags))["patient"].tolist() == expected
    assert "anonymiser" in capsys.readouterr().err
