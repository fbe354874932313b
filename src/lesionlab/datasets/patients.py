"""Whose each image is, where no table says: from its folder's name, or from its DICOM header."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import pandas as pd

from lesionlab.console import remark, some, track
from lesionlab.errors import UnreadableImageError
from lesionlab.images.sources import IMAGE_SUFFIXES, Source
from lesionlab.parallel import in_parallel
from lesionlab.tables.ids import canonical

_DICOM_SUFFIXES = (".dcm", ".dicom")
# What anonymisers and cameras write in place of an id.
_PLACEHOLDER = re.compile(
    r"(ANON(YM(OUS|I[SZ]ED)?)?|DE.?ID(ENTIFIED)?|REMOVED|REDACTED|DUMMY|DEFAULT|TEST|NO|UNKNOWN|PATIENT|ID|X|[\W_])+"
)
_LAZY_NUMBER = re.compile(r"0|1|9{4,}|12345(6|67|678|6789)?")  # may also be a real id, if it has few images
_MOST_BIRTH_DATES = 2  # under one id; the second may be a slip of the finger


def find_patients(rows: pd.DataFrame, folders: pd.Series, files: Sequence[Source]) -> pd.Series:
    """Each row's patient: the table's own or, where that is blank, that of its folder (`folders`) or its header.

    Ids that join no images, such as a number for each row, give way to ids that do.
    """
    patients = rows["patient"].astype(object)
    if _joins(patients) and (patients != "").all():
        return patients
    sources = {"": patients, "the folders' names": _from_folders(rows, folders)}
    sources["the DICOM headers"] = _from_headers(files).set_axis(rows.index)
    patients = pd.Series("", index=rows.index, dtype=object)
    for source, ids in sorted(sources.items(), key=lambda source: not _joins(source[1])):
        # A row without an id takes that of another row in its folder, or with its header's id.
        known = dict(sorted((own, patient) for own, patient in zip(ids, patients, strict=True) if patient))
        found = ids[(patients == "") & (ids != "")].map(lambda own, known=known: known.get(own, own))
        patients.loc[found.index] = found
        if source and len(found):
            remark(f'Patients from {source}, such as {found.min()}. If they are none, pass --patient-column "".')
    return patients


def _joins(ids: pd.Series) -> bool:
    return bool(ids[ids != ""].duplicated().any())


def _from_folders(rows: pd.DataFrame, folders: pd.Series) -> pd.Series:
    """Nothing, if the folders are really named after the images, the lesions or the classes."""
    named = folders != ""
    if not named.any():
        return folders
    stems = [canonical(PurePosixPath(image).stem) for image in rows["image"]]
    others = ((folders == stems) | (folders == rows["lesion"]))[named].all()
    pairs = rows.loc[named, ["label"]].assign(folder=folders).drop_duplicates()
    classes = pairs["label"].is_unique and pairs["folder"].is_unique and folders[named].str.fullmatch(r"\d\d?").all()
    return folders.mask(named, "") if others or classes or folders.nunique() < 2 else folders


def _from_headers(files: Sequence[Source]) -> pd.Series:
    """PatientID or, where that only holds a place, the study: the images of one visit."""
    ids = pd.Series("", index=range(len(files)), dtype=object)
    dicom = [place for place, file in enumerate(files) if _may_be_dicom(file.name.lower())]
    if not dicom:
        return ids
    from lesionlab.images.dicom import Identity, read_identity  # pydicom is slow to import

    def read(place: int) -> Identity:
        try:
            return read_identity(files[place].read())
        except UnreadableImageError:
            return Identity()

    headers = pd.DataFrame(track(in_parallel(read, dicom), "Reading DICOM headers", len(dicom)), dicom, dtype=object)
    patients, studies = headers["patient"].map(canonical), headers["study"]
    false = _placeholders(patients, headers["birth_date"])
    if false:
        remark(f"The DICOM PatientID {some(false)} is taken for an anonymiser's, and joins no images.")
    visits = studies.where(studies.duplicated(keep=False) & (studies.nunique() > 1), "")
    ids.loc[dicom] = patients.mask(patients.isin([*false, ""]), visits)
    return ids


def _placeholders(patients: pd.Series, birth_dates: pd.Series) -> list[str]:
    """The ids that stand for nobody: stock words, one id on every file, or one on people born on different days."""
    sizes = patients[patients != ""].value_counts()
    births = birth_dates.replace("", None).groupby(patients).nunique()
    return [
        patient
        for patient, size in sizes.items()
        if _PLACEHOLDER.fullmatch(patient)
        or (_LAZY_NUMBER.fullmatch(patient) and size > len(patients) / 2 > 5)
        or (len(sizes) == 1 and size > max(1, len(patients) / 2))
        or births[patient] > _MOST_BIRTH_DATES
    ]


def _may_be_dicom(name: str) -> bool:
    return name.endswith(_DICOM_SUFFIXES) or not name.endswith(IMAGE_SUFFIXES)
