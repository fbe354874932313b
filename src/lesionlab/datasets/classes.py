"""A dataset's classes as the user wants them: merged, dropped, and marked as malignant."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from lesionlab.console import remark, some
from lesionlab.diagnoses import code_for, malignancy_of
from lesionlab.errors import UsageError
from lesionlab.tables.options import ReadOptions


def relabel(rows: pd.DataFrame, reading: ReadOptions) -> tuple[pd.DataFrame, dict[str, str | None]]:
    """The rows after `--relabel`, and the option in codes. All changes are made at once, so two classes can swap."""
    changes = {code_for(old): code_for(new or "") or None for old, new in reading.relabel.items()}
    _check("--relabel", reading.relabel, set(rows["label"].unique()) - {""})
    rows = rows[~rows["label"].isin([old for old, new in changes.items() if new is None])]
    return rows.assign(label=rows["label"].replace({old: new for old, new in changes.items() if new})), changes


def malignancy(classes: Collection[str], reading: ReadOptions) -> dict[str, bool | None]:
    """Each class's malignancy. An unknown class has none until `--malignant` is given; then it is named or benign."""
    if reading.malignant is None:
        return {code: malignancy_of(code) for code in sorted(classes)}
    named = set(map(code_for, reading.malignant)) - {""}
    _check("--malignant", filter(str.strip, reading.malignant), classes)
    return {code: code in named or bool(malignancy_of(code)) for code in sorted(classes)}


def ask_for_malignancy(known: Mapping[str, bool | None]) -> None:
    if unknown := [code for code, malignant in known.items() if malignant is None]:
        remark(f"Not known to be malignant or benign: {some(unknown, 50)}. Name the malignant ones with --malignant.")


def _check(option: str, named: Iterable[str], classes: Collection[str]) -> None:
    if absent := sorted({name for name in named if code_for(name) not in classes}):
        raise UsageError(f"{option}: there is no class {some(absent)}. The classes are {some(sorted(classes), 50)}.")
