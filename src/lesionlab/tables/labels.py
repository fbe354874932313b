"""Among a dataset's tables, the one with its labels, and the rows that it and its second tables give."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from lesionlab.console import remark
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.images.sources import Source
from lesionlab.tables.files import TEXT_SUFFIXES, WORKBOOK_SUFFIXES, read_grids
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import OPTIONS, asked_for, key, plain, quoted
from lesionlab.tables.joining import join_tables, name_images
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.roles import find_roles
from lesionlab.tables.sides import side_of, sides_by_number
from lesionlab.tables.values import Table, read_values

_NO_LABELS = re.compile(
    r"hmnist_.*|sample_?submission.*|(licen[cs]es?|readme|attribution)(\..*)?|.*interaction_benefit.*"
)
_BARE_TABLE = re.compile(r"[^.]*(metadata|groundtruth|labels)[^.]*")  # Dataverse gives its tables no extension
_RUN_FILES = ("recipe.toml", "metrics.json")


class Labels(NamedTuple):
    """`rows` have `name` (the image as written), `label`, `fault`, `table`, `row`, and each role that a table gave."""

    rows: pd.DataFrame
    headings: frozenset[str]  # the headings of the tables in use, as keys


def read_labels(path: Path, options: ReadOptions, below: Sequence[Source] = ()) -> Labels:
    """The rows of the label table at `path`, joined with its second tables. No image is looked for.

    Those lie beside it or, if they are named as metadata, among the files `below`: ISIC puts them with the images.
    """
    own = [read_values(grid, find_roles(grid, options)) for grid in read_grids(Source(path.name, path), options)]
    if not own:
        raise LesionlabError(f"{path} is empty. It needs a header, and a row for each image.")
    beside = [Source(file.name, file) for file in sorted(path.parent.iterdir()) if file.name != path.name]
    below = [file for file in below if "metadata" in PurePosixPath(file.name).name.lower()]
    below = [file for file in below if file.member or not file.path.parent.samefile(path.parent)]
    found = list(own)
    for source in filter(_is_table, beside + below):
        try:
            found += read_tables([source], options) if source.path.is_file() else []
        except LesionlabError as error:
            remark(f"Not joined: {error}")
    found = name_images(found)
    chosen = choose_tables(found[: len(own)], options)
    if not chosen:
        raise not_understood(max(own, key=lambda table: len(table.columns)), options)
    return join_labels(stack_rows(chosen, found, options), chosen, found, options)


def read_tables(files: Sequence[Source], options: ReadOptions) -> list[Table]:
    """The tables among `files`, without repeats and without lesionlab's own results."""
    runs = {PurePosixPath(file.name).parent for file in files if file.name.endswith(_RUN_FILES)}
    sources = [file for file in files if _is_table(file) and PurePosixPath(file.name).parent not in runs]
    grids: list[Grid] = []
    for source in sources:
        filled = [grid for grid in read_grids(source, options) if grid.rows]
        if not filled and not source.name.lower().endswith(".txt"):
            remark(f"Not read: {source.name} has no rows.")
        for grid in filled:
            predictions = {"status", "refer"} <= set(map(key, grid.headings))
            if not predictions and not any((grid.positions, grid.rows) == (old.positions, old.rows) for old in grids):
                grids.append(grid)
    return [read_values(grid, find_roles(grid, options)) for grid in grids]


def choose_tables(found: list[Table], options: ReadOptions) -> list[Table]:
    """The one table with images and labels, or one for each side of a split."""
    if options.sheet is not None:
        sheets = [table.sheet for table in found if table.sheet]
        found = [table for table in found if plain(table.sheet or "") == plain(options.sheet)]
        if not found:
            there = f"The sheets are {quoted(sheets)}" if sheets else "There is no workbook"
            raise UsageError(f'--sheet: no filled sheet is named "{options.sheet}". {there}.')
    chosen = _preferred([table for table in found if table.labels_images], options)
    names = [table.name for table in chosen]
    official = [name for name in names if "ISIC2018_Task3_Test" in name]
    whole = [table for table in chosen if "HAM10000" in PurePosixPath(table.name).name]
    if len(chosen) == 2 and official and whole:  # all that Dataverse offers, in one folder
        remark(f"{official[0]} is the challenge's test set, and is not read. To score on it, give it as --test.")
        return whole
    sides = list(map(side_of, chosen))
    if len(chosen) > 1 and ("" in sides or len(set(sides)) < len(sides)):
        raise LesionlabError(
            f"Several tables hold labels: {'; '.join(names)}. "
            "Give the one to use as DATA, or choose a sheet with --sheet."
        )
    return chosen


def stack_rows(chosen: list[Table], found: list[Table], options: ReadOptions) -> pd.DataFrame:
    """The label tables' rows, in one frame. A table or a list of row numbers for each side gives the split."""
    parts = []
    for table in chosen:
        rows = table.rows.assign(table=table.name).rename_axis("row").reset_index()
        rows = rows[(rows["name"] != "") | (rows["label"] != "")]
        if rows.empty:
            raise LesionlabError(f"{table.name} has a header but no rows. It needs a row for each image.")
        shown = [role for role in table.columns if role not in ("licence", "credit")]
        remark(f"{table.name}: {rows['row'].nunique():,} rows; {table.describe(shown)}.")
        if len(chosen) > 1 and options.split_column != "":
            rows = rows.assign(side=rows["side"].replace("", side_of(table)) if "side" in rows else side_of(table))
        elif options.split_column is None and "side" not in rows:
            sides = sides_by_number(table, found)
            rows = rows if sides is None else rows.assign(side=rows["row"].map(sides))
        parts.append(rows)
    rows = pd.concat(parts, ignore_index=True)
    return rows.fillna(dict.fromkeys(rows.columns.drop("age", errors="ignore"), ""))


def join_labels(rows: pd.DataFrame, chosen: list[Table], found: list[Table], options: ReadOptions) -> Labels:
    """`rows` from the `chosen` tables, joined with the other tables. By then each column option must have been used."""
    rows, joined = join_tables(rows, [table for table in found if table not in chosen])
    used = chosen + joined
    for table in used:
        if table.refusal:
            raise LesionlabError(f"{table.name}: {table.refusal}")
        for text in table.remarks:
            remark(f"{table.name}: {text}")
    for role, asked in asked_for(options).items():
        if asked and plain(asked) not in (plain(heading) for table in used for heading in table.columns.get(role, [])):
            raise _no_such_column(role, asked, used)
    return Labels(rows, frozenset(key(heading) for table in used for heading in table.headings))


def not_understood(table: Table, options: ReadOptions) -> LesionlabError:
    """Why a table gives no labels, and the option that would make it."""
    role = "label" if "image" in table.columns else "image"
    asked = asked_for(options).get(role)
    if asked:
        return _no_such_column(role, asked, [table])
    return LesionlabError(
        f"{table.name} has no column that is known to give the {role}. Its header has "
        f"{quoted(table.headings)}. Name the column with {OPTIONS[role]}, or add a header if there is none."
    )


def _is_table(file: Source) -> bool:
    *folders, name = file.name.lower().split("/")
    named_so = name.endswith(TEXT_SUFFIXES + WORKBOOK_SUFFIXES) or bool(_BARE_TABLE.fullmatch(name))
    return named_so and not name.startswith((".", "~$")) and not any(map(_NO_LABELS.fullmatch, [name, *folders[-1:]]))


def _preferred(tables: list[Table], options: ReadOptions) -> list[Table]:
    """Of the label tables, those that have the column that was asked for, and then those of the first rank."""
    asked = plain(options.label_column or "")
    kept = [table for table in tables if plain(table.columns["label"][0]) == asked] or tables
    kept = [table for table in kept if table.rank == min(table.rank for table in kept)]
    if others := [table.name for table in tables if table not in kept]:
        remark(f"Labels not read: {'; '.join(others)}. To use such a table, give it as DATA.")
    return kept


def _no_such_column(role: str, asked: str, tables: list[Table]) -> UsageError:
    there = "; ".join(f"{table.name} has {quoted(table.headings)}" for table in tables)
    return UsageError(f'{OPTIONS[role]}: no column is named "{asked}". {there or "No table is in use"}.')
