"""Strict reading: a text that is one of the table's names, and nothing more."""

import re
import unicodedata

from lesionlab.diagnoses.table import DIAGNOSES, HEADINGS, read_data

WORDS = read_data("words.toml")
_FILLERS = {"and", "or", "nos"}
_DENIED = re.compile(r"[-–−][\s)]*$")  # "melanoma (-)"


def tidy(label: str) -> str:
    """The label in lower case with single spaces: the name of its class, if it is no known diagnosis."""
    return " ".join(unicodedata.normalize("NFKC", label).lower().replace("_", " ").split()) or label.strip()


def respelt(label: str) -> str:
    """The tidy label in American spelling, without accents."""
    text = "".join(sign for sign in unicodedata.normalize("NFD", tidy(label)) if not unicodedata.combining(sign))
    for spelling, usual in WORDS["spellings"].items():
        text = text.replace(spelling, usual)
    return _DENIED.sub(" negative", text)


def _key(label: str) -> str:
    """What two spellings of one name share. A question mark stays: "melanoma?" is no diagnosis of melanoma."""
    return "".join(word for word in re.split(r"[\s\-–,./()'’&]+", respelt(label)) if word not in _FILLERS)


_SYNONYMS = {_key(name): code for code, diagnosis in DIAGNOSES.items() for name in diagnosis.synonyms}
_NAMES = _SYNONYMS | {_key(name): code for code, diagnosis in DIAGNOSES.items() for name in diagnosis.subtypes}


def _look_up(label: str, names: dict[str, str]) -> str | None:
    halves = {names.get(_key(half)) for half in label.split("(")}  # "Melanoma (MEL)"
    return names.get(_key(label)) or (halves.pop() if len(halves) == 1 else None)


def whole_class(label: str) -> str | None:
    """The code, if the label names all of a diagnosis: "naevus" does, and "dysplastic nevus" does not."""
    return _look_up(label, _SYNONYMS)


def strict_code(label: str) -> str | None:
    """The code, if the label is the plain name of a diagnosis or of one of its usual subtypes."""
    return _look_up(label, _NAMES)


def is_class_heading(heading: str) -> bool:
    """Whether a heading or a folder's name is surely a class: "Melanoma" is; "melanoma_2" and "scar" are not."""
    return strict_code(heading) in HEADINGS
