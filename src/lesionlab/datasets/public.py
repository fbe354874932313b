"""The public datasets: how they are recognised, and the terms that go with them."""

import re
from collections.abc import Iterable

import pandas as pd

from lesionlab.tables.vocabularies import OTHER

HAM10000_TERMS = (
    "HAM10000 and ISIC 2018, CC BY-NC 4.0 (non-commercial use only): © ViDIR Group, Department of Dermatology, "
    "Medical University of Vienna; Tschandl, Rosendahl and Kittler, Scientific Data 5, 180161 (2018)."
)
_ISIC_2019_TERMS = (
    "ISIC 2019, CC BY-NC 4.0 (non-commercial use only): © Hospital Clínic de Barcelona, the ViDIR Group "
    "and the authors of the MSK dataset."
)
_ISIC_2020_TERMS = "ISIC 2020, CC BY-NC 4.0 (non-commercial use only): © the International Skin Imaging Collaboration."
_ARCHIVE_TERMS = "Images from the ISIC Archive: each has its own licence there, and many allow only non-commercial use."
_PAD_TERMS = "PAD-UFES-20, CC BY 4.0: Pacheco et al., Data in Brief 32, 106221 (2020)."

NOT_A_LESION = "ISIC_0035068"  # in the challenge's test labels, but never scored
_ISIC_2018_NUMBERS = range(24306, 36065)  # HAM10000, then the challenge's validation and test images
_ISIC_NAME = re.compile(r"ISIC_(\d{7})", re.IGNORECASE)
_PAD_NAME = re.compile(r"PAT_\d+_\d+_\d+", re.IGNORECASE)


def provenance(rows: pd.DataFrame, headings: frozenset[str]) -> tuple[str | None, str | None]:
    """The kind of image and the licence, from the columns that tell or else from image names and headings."""
    kind, terms = _recognise(rows["image"], headings)
    if kinds := _distinct(rows, "image_kind"):
        kind = kinds[0] if len(kinds) == 1 else None
    if licences := _distinct(rows, "licence"):
        named = ", ".join("terms in the data's licence column" if name == OTHER else name for name in licences)
        credits = ["see the data's attribution column" if name == OTHER else name for name in _distinct(rows, "credit")]
        terms = f"Images under {named}." + (f" Credit: {'; '.join(credits)}." if credits else "")
    return kind, terms


def _recognise(names: Iterable[str], headings: frozenset[str]) -> tuple[str | None, str | None]:
    names = list(names)
    numbers = [int(found[1]) for found in map(_ISIC_NAME.search, names) if found]
    vienna = sum(number in _ISIC_2018_NUMBERS for number in numbers)
    pad = sum(1 for found in map(_PAD_NAME.search, names) if found)
    if numbers and {"imagename", "target", "benignmalignant"} <= headings:
        parts = [(len(numbers), "dermoscopic", _ISIC_2020_TERMS)]
    elif numbers and {"ak", "scc", "unk"} <= headings:
        parts = [(len(numbers), "dermoscopic", _ISIC_2019_TERMS)]
    else:
        parts = [(vienna, "dermoscopic", HAM10000_TERMS), (len(numbers) - vienna, "", _ARCHIVE_TERMS)]
    parts.append((pad, "clinical", _PAD_TERMS))
    # One borrowed image brings its terms along, but only the whole set tells the kind.
    kind = next((kind for count, kind, _ in parts if count == len(names) > 0), "")
    return kind or None, " ".join(terms for count, _, terms in parts if count) or None


def _distinct(rows: pd.DataFrame, role: str) -> list[str]:
    return sorted(set(rows[role].unique()) - {""}) if role in rows else []
