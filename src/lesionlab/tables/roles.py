"""The second decision about a table: which column has which role."""

import re
from typing import NamedTuple

from lesionlab.images.sources import IMAGE_SUFFIXES
from lesionlab.tables import cells, ids
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import OPTIONS, SYNONYMS, UNSURE_FROM, asked_for, fitting, key, plain
from lesionlab.tables.label_columns import LabelColumns, find_label_columns, find_malignancy_column
from lesionlab.tables.options import ReadOptions


class Roles(NamedTuple):
    columns: dict[str, list[str]]  # a role has one heading; only the image and the label may have several
    label: LabelColumns
    rivals: dict[str, list[str]]  # the roles that several columns could have


def find_roles(grid: Grid, options: ReadOptions) -> Roles:
    """Options come first, then synonyms, in the order of SYNONYMS."""
    asked = asked_for(options)
    columns = {role: found for role, heading in asked.items() if (found := _named(grid, heading))}
    label, rivals = LabelColumns(columns.get("label", [])), {}
    for role in (role for role in SYNONYMS if role not in columns and asked.get(role) != ""):
        taken = {heading for headings in columns.values() for heading in headings}
        free = [heading for heading in grid.headings if heading not in taken]
        if role == "label":
            label = find_label_columns(grid, free)
            found, rivals[role] = label.headings, label.rivals
        elif role == "malignancy":
            found = find_malignancy_column(grid, label)
        else:
            found = next(filter(None, _tiers(grid, role, free)), [])
            if not (role == "image" and _are_photographs(grid, found)):
                found, rivals[role] = found[:1], found
        if found:
            columns[role] = found
    return Roles(
        {role: columns[role] for role in SYNONYMS if role in columns},
        label,
        {
            role: headings
            for role, headings in rivals.items()
            if len(headings) > 1 and role in OPTIONS.keys() - {"source"}
        },
    )


def _named(grid: Grid, heading: str) -> list[str]:
    if heading in grid.headings:
        return [heading]
    return [found for found in grid.headings if plain(heading) and plain(found) == plain(heading)][:1]


def _tiers(grid: Grid, role: str, free: list[str]) -> list[list[str]]:
    """The columns that could have the role, the surest first. Where a heading is unsure, its cells must agree."""
    tiers = fitting(role, free)
    if role == "image":
        files = [heading for heading in free if _holds_file_names(grid, heading)]
        photographs = [one for one in free if one in tiers[0] or (one in files and cells.image_kind(one))]
        return [photographs if _are_photographs(grid, photographs) else [], tiers[0], files, tiers[1]]
    if role == "side":  # "Side" is as often left or right
        return [tiers[0], [heading for heading in tiers[1] if grid.column(heading, cells.side).any()]]
    if role in ids.IDS:
        return tiers[: UNSURE_FROM[role]] + [_fullest_ids(grid, tier) for tier in tiers[UNSURE_FROM[role] :]]
    if role == "row_number":
        return tiers if free == grid.headings else []
    return [[heading for heading in tier if not _holds_file_names(grid, heading)] for tier in tiers]


def _holds_file_names(grid: Grid, heading: str) -> bool:
    sample = grid.sample(heading)
    return sum(cell.lower().endswith(IMAGE_SUFFIXES) for cell in sample) > len(sample) / 2


def _are_photographs(grid: Grid, headings: list[str]) -> bool:
    """Whether the columns name several photographs of one lesion: they differ in kind, or only in a number."""
    if len(headings) < 2:
        return False
    stems = {re.sub(r"\d+$", "", key(heading)) for heading in headings}
    numbered = len(stems) == 1 and len(set(map(key, headings))) > 1
    kindless = [heading for heading in headings if not cells.image_kind(heading)]
    of_kinds = len(set(map(cells.image_kind, headings))) > 1 and len(kindless) < 2
    if kindless and any(fitting("source", headings)):  # "Clinic" names a photograph beside "Derm", not beside "Photo"
        return False
    return numbered or (of_kinds and all(_holds_file_names(grid, heading) for heading in kindless))


def _fullest_ids(grid: Grid, headings: list[str]) -> list[str]:
    """Of the columns that could hold ids, the one that joins most rows. A bare "ID" that joins none is the row's."""
    samples = {heading: grid.sample(heading) for heading in headings}
    most = max(map(len, samples.values()), default=0)  # beside a full "Case no.", a sparse "Case id" is something else
    samples = {heading: sample for heading, sample in samples.items() if len(sample) > most / 2}
    samples = {heading: sample for heading, sample in samples.items() if ids.could_be_ids(sample)}
    joined = {heading: len(sample) - len(set(sample)) for heading, sample in samples.items()}
    return sorted((one for one in joined if joined[one] or key(one) != "id"), key=lambda one: -joined[one])[:1]
