"""The table of diagnoses: each code's name, leaves and phrases."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

ISIC_CLASSES = ("mel", "nv", "bcc", "akiec", "bkl", "df", "vasc")  # the challenge's column order


class Diagnosis(NamedTuple):
    """One entry of diagnoses.toml, which explains the fields."""

    name: str
    malignant: bool
    leaves: frozenset[str]
    synonyms: list[str]
    subtypes: list[str]
    words: list[str]
    kind_of: str | None
    coarse: bool


def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(";") if phrase.strip()]


def _diagnoses(entries: dict[str, dict[str, Any]]) -> dict[str, Diagnosis]:
    leaves, malignant = {}, {}
    for code, entry in entries.items():
        parts = entry.get("leaves", code).split()
        malignant[code] = entries[parts[0]]["malignant"]
        leaves[code] = frozenset([*parts, code] if entry.get("open") else parts)
    for code in ("benign", "malignant"):
        leaves[code] = frozenset().union(*(leaves[other] for other in entries if malignant[other] == malignant[code]))
    return {
        code: Diagnosis(
            entry["name"],
            malignant[code],
            leaves[code],
            synonyms=[code, entry["name"], *phrases(entry.get("synonyms", ""))],
            subtypes=phrases(entry.get("subtypes", "")),
            words=phrases(entry.get("words", "")),
            kind_of=entry.get("kind_of"),
            coarse=entry.get("coarse", False),
        )
        for code, entry in entries.items()
    }


_DATA = read_data("diagnoses.toml")
DIAGNOSES = _diagnoses(_DATA["diagnosis"])
HEADINGS = frozenset(_DATA["headings"].split())


def name_of(code: str) -> str:
    """The full English name. An unknown class is its own name."""
    return DIAGNOSES[code].name if code in DIAGNOSES else code


def malignancy_of(code: str) -> bool | None:
    """Whether the class counts as malignant for referral; None for anything but a code of the table."""
    return DIAGNOSES[code].malignant if code in DIAGNOSES else None


def kind_of(code: str) -> str | None:
    """The diagnosis whose name also means this one: `scc` for `bowen`."""
    return DIAGNOSES[code].kind_of if code in DIAGNOSES else None
