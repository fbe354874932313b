"""The second decision about a table: which column has which role."""

from typing import NamedTuple

import numpy as np

from lesionlab.diagnoses import code_for, is_class_heading
from lesionlab.images.sources import IMAGE_SUFFIXES
from lesionlab.tables import cells, ids
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import OPTIONS, SYNONYMS, UNSURE_FROM, asked_for, fitting, form_of, has_role, key, plain
from lesionlab.tables.options import ReadOptions


class Roles(NamedTuple):
    columns: dict[str, list[str]]  # a role has one heading; only the label may have several
    one_hot: bool
    rivals: dict[str, list[str]]  # the roles that several columns could have


def find_roles(grid: Grid, options: ReadOptions) -> Roles:
    """Options come first, then synonyms."""
    asked = asked_for(options)
    columns = {role: found for role, heading in asked.items() if (found := _named(grid, heading))}
    one_hot, rivals = False, {}
    for role in SYNONYMS:
        if role in columns or asked.get(role) == "":
            continue
        free = [heading for heading in grid.headings if not any(heading in taken for taken in columns.values())]
        tiers = fitting(role, free)
        if role == "image":
            tiers.insert(1, [] if tiers[0] else [heading for heading in free if _holds_file_names(grid, heading)])
        elif role == "side":  # "Side" is as often left or right
            tiers[1] = [heading for heading in tiers[1] if grid.column(heading, cells.side).any()]
        elif role in ids.IDS:
            tiers[UNSURE_FROM[role] :] = [_fullest_ids(grid, tier) for tier in tiers[UNSURE_FROM[role] :]]
        elif role == "label":
            if form := form_of(grid.headings):
                columns[role] = [one for name in form.label_columns for one in grid.headings if key(one) == name]
                continue
            if not tiers[0] and (classes := _one_hot_columns(grid, free)):
                columns[role], one_hot = classes, True
                continue
        candidates = next(filter(None, tiers), [])
        if len(candidates) > 1 and role in OPTIONS:
            rivals[role] = candidates
        if candidates:
            columns[role] = candidates[:1]
    return Roles({role: columns[role] for role in SYNONYMS if role in columns}, one_hot, rivals)


def _named(grid: Grid, heading: str) -> list[str]:
    if heading in grid.headings:
        return [heading]
    return [found for found in grid.headings if plain(heading) and plain(found) == plain(heading)][:1]


def _holds_file_names(grid: Grid, heading: str) -> bool:
    sample = grid.sample(heading)
    return sum(cell.lower().endswith(IMAGE_SUFFIXES) for cell in sample) > len(sample) / 2


def _holds_flags(grid: Grid, heading: str) -> bool:
    sample = grid.sample(heading)
    return sum(cells.flag(cell) is not None for cell in sample) >= 0.75 * len(sample)


def _fullest_ids(grid: Grid, headings: list[str]) -> list[str]:
    """Of the columns that could hold ids, the one that joins most rows. A bare "ID" that joins none is the row's."""
    samples = {heading: grid.sample(heading) for heading in headings if ids.could_be_ids(grid.sample(heading))}
    joined = {heading: len(sample) - len(set(sample)) for heading, sample in samples.items()}
    return sorted((one for one in joined if joined[one] or key(one) != "id"), key=lambda one: -joined[one])[:1]


def _one_hot_columns(grid: Grid, headings: list[str]) -> list[str]:
    """The columns of ticks that are named after diagnoses, and the others that are never ticked beside them."""
    named = [heading for heading in headings if is_class_heading(heading)]
    if any(code_for(heading) not in ("benign", "malignant") for heading in named):
        named = [heading for heading in named if code_for(heading) != "malignant"]
    free = set(headings) - set(named)
    others = [heading for heading in grid.reached if heading in free and not has_role(heading)]
    named, others = ([heading for heading in kind if _holds_flags(grid, heading)] for kind in (named, others))
    ticks = {heading: grid.column(heading, cells.flag).to_numpy(bool) for heading in named + others}
    if not named:
        return others if len(others) > 1 and (np.sum(list(ticks.values()), axis=0) == 1).all() else []
    ticked = np.any([ticks[heading] for heading in named], axis=0)
    others = [heading for heading in others if ticks[heading].any() and not ticks[heading][ticked].any()]
    return named + others if len(named + others) > 1 else []
