"""What the text in a cell means. Each function takes stripped text; "" stands for a missing value."""

import math
import re

from lesionlab.diagnoses import code_for

MALIGNANCY_HEADING = "benign(or)?malignant|malignancy|(is)?malignant"  # as a heading's key

_MISSING = re.compile(
    r"[\W_]*|unk|unknown|unbekannt|n[./]?a\.?|n/?k|nan|none|null|nil|<na>|missing|tb[acd]|unlabell?ed"
    r"|(\w+ )?pending|(pending|awaiting) .*"
    r"|not[ _](known|available|recorded|applicable)|#(n/a|ref!|value!|name\?|null!|num!|div/0!)",
    re.IGNORECASE,
)
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]00?")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e[+-]0?\d", re.IGNORECASE)
_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "✔"), True),
    **dict.fromkeys(("0", "false", "no", "n", "-", ""), False),
}
_SIDES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}
_KINDS = {
    "total-body": r"\btbp\b|(total|whole).?body",
    "confocal": r"\brcm\b|confocal",
    "dermoscopic": r"derm(at)?os[ck]op|\bderm(o|a)?\b|\b(dsc|dms)\b",
    "clinical": r"clinic|klinisch|macro|close.?up|overview",
    "generated": "generated",
}
_OLDEST = 120


def text(cell: str) -> str:
    """The cell, unless it only says that nothing is known. pandas saves the id 12 as "12.0" once one is blank."""
    if _MISSING.fullmatch(cell):
        return ""
    return _whole(cell) or " ".join(cell.split())


def _whole(cell: str) -> str:
    """The digits of a whole number that is written as 12.0 or 1.2E+01; "" for anything else."""
    if _SCIENTIFIC.fullmatch(cell):
        cell = str(float(cell.replace(",", ".")))
    whole = _WHOLE_NUMBER.fullmatch(cell)
    return whole[1] if whole else ""


def label(cell: str) -> str:
    return code_for(text(cell))


def flag(cell: str) -> bool | None:
    """A tick, a cross or, as None, anything else."""
    return _FLAGS.get(_whole(cell) or cell.lower())


def malignancy(cell: str) -> str:
    """`benign`, `malignant` or `indeterminate`, from the word or from a tick or a cross."""
    if cell not in ("", "-") and flag(cell) is not None:
        return "malignant" if flag(cell) else "benign"
    word = re.fullmatch(r"(benign|malignant)\W*|(indeterminate).*", cell.lower())
    return (word[1] or word[2]) if word else ""


def side(cell: str) -> str:
    """One of the SIDES for "val", "Test set", "train_images" and the like."""
    return _SIDES.get(re.sub(r"[\W_]|(data)?set|data|images?|dir|split", "", cell.lower()), "")


def age(cell: str) -> float:
    """Years, or NaN."""
    number = re.fullmatch(r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)\s*(\+|y|yo|y/o|yrs?|years?( old)?)?", cell.lower())
    years = float(number[1].replace(",", ".")) if number else math.nan
    return years if years <= _OLDEST else math.nan


def image_kind(cell: str) -> str:
    """The kind of image that a cell or a heading names: "TBP tile: close-up" is `total-body`."""
    return next((kind for kind, words in _KINDS.items() if re.search(words, cell.lower().replace("_", " "))), "")
