"""The label's role, which may lie in several columns: words, levels of a diagnosis, or a tick for each class."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lesionlab.diagnoses import code_for, is_class_heading, malignancy_of
from lesionlab.tables import cells
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import fitting, has_role, key

_PRECURSORS = ("ak", "akiec")  # worth a referral here, but often filed as benign
_AGREEING = 0.8  # of the known diagnoses, for a column to be about the same malignancy


@dataclass(frozen=True)
class LabelColumns:
    """A row's label is the heading that it ticks or, in words, the first known diagnosis, else the first filled."""

    headings: list[str]
    one_hot: bool = False
    meanings: Mapping[str, str] = field(default_factory=dict)  # of the cells; "" is a row without a tick
    rivals: list[str] = field(default_factory=list)  # the columns that the user must choose among
    passed_over: str = ""  # a surer heading, whose column is mostly blank


# The public tables whose labels are numbers that only their documents explain: headings, label column, meanings.
_CODED = (
    ("imagename benignmalignant target", "target", {"1": "mel", "0": "benign"}),  # ISIC 2020
    ("isicid iddx1 target", "target", {"1": "malignant", "0": "benign"}),  # ISIC 2024, from Kaggle
    ("name histologicaldiagnosis clinicaldiagnosis asymmetry", "clinicaldiagnosis",  # PH2's text file
     {"0": "Common nevus", "1": "Atypical nevus", "2": "Melanoma"}),
)  # fmt: skip
_ISIC_2017 = {"melanoma", "seborrheickeratosis"}  # its only class columns: a row with neither is a nevus


def find_label_columns(grid: Grid, free: list[str]) -> LabelColumns:
    """By the surest heading, unless its column is mostly blank and another is not."""
    keys = {key(heading): heading for heading in reversed(free)}
    for headings, column, meanings in _CODED:
        if set(headings.split()) <= set(map(key, grid.headings)) and column in keys:
            return LabelColumns([keys[column]], meanings=meanings)
    if levels := _levels(grid, keys):
        return LabelColumns(levels)
    tiers = [[LabelColumns([heading]) for heading in tier] for tier in fitting("label", free)]
    if not tiers[0] or not _is_full(grid, tiers[0][0]):
        ticks = _one_hot_columns(grid, free)
        meanings = {"": "nevus"} if set(map(key, ticks)) == _ISIC_2017 and "imageid" in map(key, grid.headings) else {}
        tiers.insert(1, [LabelColumns(ticks, True, meanings)] if ticks else [])
    surest = next(filter(None, tiers), [LabelColumns([])])
    first = surest[0]
    if len(surest) > 1:
        return replace(first, rivals=[rival.headings[0] for rival in surest])
    if not first.headings or _is_full(grid, first):
        return first
    # Beside diagnoses, a column of malignancy is no rival: it fills their gaps.
    named = [other for tier in tiers[: -1 if _holds_diagnoses(grid, first) else None] for other in tier]
    named = [other for other in named if _is_full(grid, other)]
    if better := next((other for other in named if _holds_diagnoses(grid, other)), None):
        return replace(better, passed_over=first.headings[0])
    unnamed = (LabelColumns([heading]) for heading in free if not has_role(heading) and heading in grid.reached)
    rivals = [other for other in named if not other.one_hot]
    rivals += [other for other in unnamed if _holds_diagnoses(grid, other) and _is_full(grid, other)]
    return replace(first, rivals=[other.headings[0] for other in (first, *rivals)])


def find_malignancy_column(grid: Grid, label: LabelColumns) -> list[str]:
    """The column that says whether each lesion is malignant, and not, say, whether its patient has had a cancer."""
    if not label.headings:
        return []
    headings = [one for one in fitting("malignancy", grid.headings)[0] if _holds_malignancy(grid, one)]
    if label.one_hot:
        return [heading for heading in headings if heading not in label.headings][:1]
    truths = grid.column(label.headings[0], _truth)

    def agrees(heading: str) -> bool:
        said = grid.column(heading, cells.malignancy)
        both = (truths != "") & said.isin(["benign", "malignant"])
        return bool((said == truths)[both].sum() >= _AGREEING * both.sum())

    return [heading for heading in headings if heading != label.headings[0] and agrees(heading)][:1]


def _truth(cell: str) -> str:
    code = cells.label(cell)
    return "" if code in _PRECURSORS else {True: "malignant", False: "benign", None: ""}[malignancy_of(code)]


def _levels(grid: Grid, keys: dict[str, str]) -> list[str]:
    """The ISIC Archive's five, from the third, which is that of the usual classes, to the first: benign or not."""
    for stem in ("diagnosis", "iddx"):
        if f"{stem}1" in keys and _holds_malignancy(grid, keys[f"{stem}1"]):
            return [keys[name] for name in (stem, f"{stem}3", f"{stem}2", f"{stem}1") if name in keys]
    return []


def _is_full(grid: Grid, label: LabelColumns) -> bool:
    if label.one_hot:
        return bool(label.meanings) or bool(_ticks(grid, label.headings).any(axis=0).mean() > 0.5)
    return bool((grid.column(label.headings[0], cells.text) != "").mean() > 0.5)


def _holds_diagnoses(grid: Grid, label: LabelColumns) -> bool:
    if label.one_hot:
        return any(map(is_class_heading, label.headings))
    words = list(filter(cells.text, grid.sample(label.headings[0])))
    known = sum(malignancy_of(code_for(word)) is not None for word in words)
    return known >= len(words) / 2 > 0 or _holds_malignancy(grid, label.headings[0], empty=False)


def _holds_malignancy(grid: Grid, heading: str, empty: bool = True) -> bool:
    """Ticks count only under a heading that asks "malignant?"."""
    words = list(filter(cells.text, grid.sample(heading)))
    asks = re.fullmatch(cells.MALIGNANCY_HEADING, key(heading))
    told = [bool(cells.malignancy(word)) and bool(asks or cells.flag(word) is None) for word in words]
    return sum(told) >= 0.75 * len(told) if told else empty


def _holds_flags(grid: Grid, heading: str) -> bool:
    sample = grid.sample(heading)
    return sum(cells.flag(cell) is not None for cell in sample) >= 0.6 * len(sample)


def _one_hot_columns(grid: Grid, headings: list[str]) -> list[str]:
    """The columns of ticks that are named after diagnoses, and the others that are never ticked beside them."""
    named = list(filter(is_class_heading, headings))
    if any(code_for(heading) not in ("benign", "malignant") for heading in named):
        named = [heading for heading in named if code_for(heading) != "malignant"]
    free = set(headings) - set(named)
    others = [heading for heading in grid.reached if heading in free and not has_role(heading)]
    named, others = ([heading for heading in kind if _holds_flags(grid, heading)] for kind in (named, others))
    if not named:
        return others if len(others) > 1 and (_ticks(grid, others).sum(axis=0) == 1).all() else []
    ticked = _ticks(grid, named).any(axis=0)
    apart = [one for one, own in zip(others, _ticks(grid, others), strict=True) if own.any() and not own[ticked].any()]
    return named + apart if len(named + apart) > 1 else []


def _ticks(grid: Grid, headings: Sequence[str]) -> np.ndarray:
    """(columns, rows) booleans."""
    return np.array([grid.column(heading, cells.flag).to_numpy(bool) for heading in headings], dtype=bool)
