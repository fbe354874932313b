"""Patient and lesion ids: their one spelling, and the columns that hold them."""

import re
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from lesionlab.tables import cells

IDS = ("lesion", "patient")

_LEADING_ZEROS = re.compile(r"(?<!\d)(?<!\d[.,])0+(?=\d)")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?E\+\d{1,2}", re.IGNORECASE)
# A whole number as a spreadsheet may show it: 12,345 or 943 476 5919.
_FORMATTED = re.compile(r"\d{1,3}(?:([,' ])\d{3})(?:\1\d{3})*(?:\.00?)?|\d{3} \d{3} \d{4}")
_SHOWN_DIGITS, _KEPT_DIGITS = 6, 15  # what Excel writes of a long number into a CSV file, and into a workbook
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d]|\D*\d{4})[^\W_]+(?:[ _/-][^\W_]+){0,4}")
_MEASURE = re.compile(r"[\d.,]+ ?(mm|cm|kg|%|y\w*|m\w+|d\w*|w\w*|px)|\d+ ?x ?\d+( ?\w+)?|(19|20)\d\d", re.IGNORECASE)
_DAY, _MONTH, _YEAR = r"(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2]|[a-z]{3,9})", r"(199|20[0-3])\d"
_DATE = re.compile(
    rf"{_YEAR}((0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])|[ _./-]{_MONTH}([ _./-]{_DAY})?)?([ _T-][\d:_.-]+)?"
    rf"|{_DAY}[ _./-]({_DAY}|{_MONTH})[ _./-](\d\d)?\d\d( .*)?"
    rf"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ _-]?{_YEAR}",
    re.IGNORECASE,
)


def canonical(cell: str) -> str:
    """An id as every table gives it: in upper case, and without what a spreadsheet adds to or takes from a number.

    >>> canonical("00012"), canonical("1.2E+01"), canonical("mrn-0120"), canonical("n/a")
    ('12', '12', 'MRN-120', '')
    """
    text = cells.text(cell).removeprefix("'")
    if _SCIENTIFIC.fullmatch(text) and _exact(text):
        text = f"{_number(text).normalize():f}"
    elif _FORMATTED.fullmatch(text):
        text = re.sub(r"[.,]00?$|\D", "", text)
    return _LEADING_ZEROS.sub("", text.casefold().upper())


def rounded(written: Collection[str]) -> str | None:
    """One of a column's different ids that shows that a spreadsheet rounded them, if there is one."""
    if lost := next(
        (cell for cell in written if "+" in cell and _SCIENTIFIC.fullmatch(cell) and not _exact(cell)), None
    ):
        return lost
    # Formatted as a number again, a rounded id ends in zeros. So may one id by chance, but not all.
    numbers = [cell for cell in written if len(cell) >= 2 * _SHOWN_DIGITS and cell.isdecimal() and cell[0] != "0"]
    for digits in (_SHOWN_DIGITS, _KEPT_DIGITS):
        tails = [number[digits:] for number in numbers if len(number) > digits]
        if len(tails) > 1 and len("".join(tails)) > 3 and not "".join(tails).strip("0"):
            return max(numbers, key=len)
    return None


def distinct_lesions(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with `patient/lesion` for a lesion id that several patients use."""
    if "lesion" not in rows or "patient" not in rows:
        return rows
    pairs = rows.loc[(rows["lesion"] != "") & (rows["patient"] != ""), ["lesion", "patient"]].drop_duplicates()
    reused = rows["lesion"].isin(set(pairs.loc[pairs["lesion"].duplicated(), "lesion"]))
    # Without its patient such an id says nothing, so the search for second photographs must take over.
    qualified = (rows["patient"].astype(object) + "/" + rows["lesion"].astype(object)).where(rows["patient"] != "", "")
    return rows.assign(lesion=rows["lesion"].mask(reused, qualified))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def could_be_ids(sample: Sequence[str]) -> bool:
    """Whether these cells could be ids at all: not ticks, a few words, dates, or the rows' own numbers."""
    distinct = set(map(canonical, sample)) - {""}
    if len(distinct) < 2:
        return bool(distinct) and any(map(str.isdigit, min(distinct))) and cells.flag(min(distinct)) is None
    numbers = sorted(int(cell) for cell in map(canonical, sample) if re.fullmatch("[0-9]{1,9}", cell))
    counting = len(numbers) > len(sample) / 2 and numbers[0] < 2 and set(np.diff(numbers)) == {1}
    numbered = _mostly(any(map(str.isdigit, cell)) for cell in distinct)
    ticks = all(cells.flag(cell) is not None for cell in distinct)
    return (numbered or len(distinct) > 5) and not (counting or ticks or _mostly(map(is_date, sample)))


def look_like_ids(sample: Sequence[str]) -> bool:
    """Whether these cells are codes such as `H-1042`, going by themselves alone."""
    codes = (bool(_CODE.fullmatch(cell)) and not _MEASURE.fullmatch(cell) for cell in sample)
    return len(set(sample)) > 2 and _mostly(codes) and could_be_ids(sample)


def _mostly(verdicts: Iterator[bool]) -> bool:
    return sum(1 if verdict else -1 for verdict in verdicts) > 0


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))


def _exact(text: str) -> bool:
    """Whether a number such as 1.2E+01 has all of its digits."""
    number = _number(text)
    return number.adjusted() < min(len(number.as_tuple().digits), _KEPT_DIGITS)
