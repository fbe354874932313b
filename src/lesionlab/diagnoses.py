"""Class codes, with their names, synonyms and malignancy."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

ISIC_CLASSES = ("mel", "nv", "bcc", "akiec", "bkl", "df", "vasc")  # the challenge's column order


class _Diagnosis(NamedTuple):
    name: str
    malignant: bool  # for referral, so the precancerous keratoses count
    synonyms: str = ""  # separated by semicolons


_DIAGNOSES = {
    "mel": _Diagnosis(
        "Melanoma",
        True,
        "melanomas; malignant melanoma; melanoma in situ; melanoma invasive; invasive melanoma; nodular melanoma;"
        "superficial spreading melanoma; lentigo maligna; lentigo maligna melanoma; acral lentiginous melanoma",
    ),
    "nv": _Diagnosis(
        "Melanocytic nevus",
        False,
        "nev; nevus; nevi; mole; moles; melanocytic nevi; common nevus; benign nevus; atypical nevus; dysplastic nevus",
    ),
    "bcc": _Diagnosis("Basal cell carcinoma", True, "basal cell carcinomas; basalioma"),
    "akiec": _Diagnosis(
        "Actinic keratosis or intraepithelial carcinoma",
        True,
        "actinic keratosis intraepithelial carcinoma; actinic keratosis Bowen's disease;"
        "actinic keratosis intraepithelial carcinoma Bowen's disease",
    ),
    "ak": _Diagnosis("Actinic keratosis", True, "ack; solar keratosis; solar or actinic keratosis"),
    "scc": _Diagnosis(
        "Squamous cell carcinoma",
        True,
        "squamous cell carcinomas; squamous cell carcinoma in situ; squamous cell carcinoma invasive;"
        "invasive squamous cell carcinoma; Bowen's disease; Bowen disease; intraepithelial carcinoma",
    ),
    "bkl": _Diagnosis(
        "Benign keratosis",
        False,
        "sek; sk; benign keratosis-like lesion; benign keratosis-like lesions; pigmented benign keratosis;"
        "seborrheic keratosis; solar lentigo; lichenoid keratosis; lichen planus-like keratosis; lplk",
    ),
    "df": _Diagnosis("Dermatofibroma", False, "dermatofibromas"),
    "vasc": _Diagnosis(
        "Vascular lesion",
        False,
        "vascular; vascular lesions; angioma; cherry angioma; hemangioma; angiokeratoma; pyogenic granuloma;"
        "benign soft tissue proliferations - vascular",
    ),
    "benign": _Diagnosis("Benign", False),
    "malignant": _Diagnosis("Malignant", True),
}
_SPELLINGS = {"naev": "nev", "nævus": "nevus", "haem": "hem", "rrhoeic": "rrheic", "keratoses": "keratosis"}
_FILLERS = {"and", "or", "nos"}


def _key(label: str) -> str:
    """What two spellings of one diagnosis share. A question mark stays: "melanoma?" is no diagnosis of melanoma."""
    text = label.casefold()
    for spelling, usual in _SPELLINGS.items():
        text = text.replace(spelling, usual)
    return "".join(word for word in re.split(r"[\s_\-–,./()'’&]+", text) if word not in _FILLERS)


_CODES = {
    _key(label): code
    for code, diagnosis in _DIAGNOSES.items()
    for label in (code, diagnosis.name, *filter(None, diagnosis.synonyms.split(";")))
}


def code_for(label: str) -> str:
    """The lower-case code of a diagnosis as people write it. An unknown label is tidied into a class of its own."""
    tidy = " ".join(unicodedata.normalize("NFKC", label).lower().replace("_", " ").split()) or label.strip()
    if _key(tidy) in _CODES:
        return _CODES[_key(tidy)]
    halves = {_CODES.get(_key(half)) for half in tidy.split("(")}  # "Melanoma (MEL)"
    return (halves.pop() or tidy) if len(halves) == 1 else tidy


def name_of(code: str) -> str:
    """The full English name. An unknown class is its own name."""
    return _DIAGNOSES[code].name if code in _DIAGNOSES else code


def malignancy_of(code: str) -> bool | None:
    """Whether the class counts as malignant for referral; None for an unknown class."""
    return _DIAGNOSES[code].malignant if code in _DIAGNOSES else None


def match_class(code: str, classes: Collection[str]) -> str | None:
    """The one of a model's `classes` that is the right answer for this truth, if there is one."""
    if code in classes:
        return code
    return "akiec" if code in ("ak", "scc") and "akiec" in classes else None
