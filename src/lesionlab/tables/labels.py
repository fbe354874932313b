"""Among a dataset's tables, the one with its labels, and the rows that it and its second tables give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pandas as pd

from lesionlab.console import remark
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.images.sources import Source
from lesionlab.tables import cells
from lesionlab.tables.columns import OPTIONS, asked_for, key, plain
from lesionlab.tables.joining import distinct_ids, join_tables
from lesionlab.tables.options import ReadOptions
from lesionlab.tables.roles import Roles, find_roles, quoted, read_rows, unread_metadata
from lesionlab.tables.tables import TEXT_SUFFIXES, WORKBOOK_SUFFIXES, read_tables

_NO_LABELS = re.compile(
    r"hmnist_.*|sample_?submission.*|(licen[cs]e|readme|attribution)(\..*)?|.*interaction_benefit.*"
)
_BARE_TABLE = re.compile(r"[^.]*(metadata|groundtruth|labels)[^.]*")  # Dataverse gives its tables no extension
_RUN_FILES = ("recipe.toml", "metrics.json")


@dataclass(frozen=True)
class Labels:
    """`rows` have `name` (the image as written), `label`, `fault`, `table`, `row`, and each role that a table gave."""

    rows: pd.DataFrame
    headings: frozenset[str] = frozenset()  # the label tables' headings, as keys


def read_labels(path: Path, options: ReadOptions) -> Labels:
    """The rows of the label table at `path`, joined with the second tables beside it. No image is looked for."""
    given = [find_roles(table, options) for table in read_tables(Source(path.name, path), options)]
    if not given:
        raise LesionlabError(f"{path} is empty. It needs a header, and a row for each image.")
    chosen = _labelling(given, options)
    if not chosen:
        raise not_understood(max(given, key=lambda roles: len(roles.columns)), options)
    beside = [Source(file.name, file) for file in sorted(path.parent.iterdir()) if file.name != path.name]
    for source in filter(_is_table, beside):
        try:
            given += understand([source], options) if source.path.is_file() else []
        except LesionlabError as error:
            remark(f"Not joined: {error}")
    return _combine(chosen, given, options)


def understand(files: Sequence[Source], options: ReadOptions) -> list[Roles]:
    """The tables among `files`, without repeats and without lesionlab's own results."""
    runs = {PurePosixPath(file.name).parent for file in files if file.name.endswith(_RUN_FILES)}
    sources = [file for file in files if _is_table(file) and PurePosixPath(file.name).parent not in runs]
    found: list[Roles] = []
    for table in (table for source in sources for table in read_tables(source, options)):
        predictions = {"status", "refer"} <= set(map(key, table.headings))
        if len(table.cells) and not predictions and not any(table.cells.equals(old.table.cells) for old in found):
            found.append(find_roles(table, options))
    return found


def choose_labels(found: list[Roles], options: ReadOptions) -> Labels | None:
    """The labels in a folder's tables, or None if none has any."""
    chosen = _labelling(found, options)
    return _combine(chosen, found, options) if chosen else None


def with_second_tables(
    rows: pd.DataFrame, chosen: list[Roles], found: list[Roles], options: ReadOptions
) -> pd.DataFrame:
    """`rows` from the `chosen` tables, joined with the other tables. By then each column option must have been used."""
    rows, joined = join_tables(rows, [roles for roles in found if roles not in chosen])
    for role, asked in asked_for(options).items():
        headings = [heading for roles in chosen + joined for heading in roles.columns.get(role, [])]
        if asked and plain(asked) not in map(plain, headings):
            raise _no_such_column(role, asked, chosen + joined)
    for text in (text for roles in chosen + joined for text in unread_metadata(roles)):
        remark(text)
    return rows


def not_understood(roles: Roles, options: ReadOptions) -> LesionlabError:
    """Why a table gives no labels, and the option that would make it."""
    role = "label" if "image" in roles.columns else "image"
    asked = asked_for(options).get(role)
    if asked:
        return _no_such_column(role, asked, [roles])
    return LesionlabError(
        f"{roles.table.name} has no column that is known to give the {role}. Its header has "
        f"{quoted(roles.table.headings)}. Name the column with {OPTIONS[role]}, or add a header if there is none."
    )


def _is_table(file: Source) -> bool:
    name = file.name.rpartition("/")[2].lower()
    named_so = name.endswith(TEXT_SUFFIXES + WORKBOOK_SUFFIXES) or bool(_BARE_TABLE.fullmatch(name))
    return named_so and not name.startswith((".", "~$")) and not _NO_LABELS.fullmatch(name)


def _labelling(found: list[Roles], options: ReadOptions) -> list[Roles]:
    """The one table with images and labels, or one for each side of a split."""
    if options.sheet is not None:
        sheets = [roles.table.sheet for roles in found if roles.table.sheet]
        found = [roles for roles in found if plain(roles.table.sheet or "") == plain(options.sheet)]
        if not found:
            there = f"The sheets are {quoted(sheets)}" if sheets else "There is no workbook"
            raise UsageError(f'--sheet: no filled sheet is named "{options.sheet}". {there}.')
    chosen = [roles for roles in found if {"image", "label"} <= roles.columns.keys()]
    names = [roles.table.name for roles in chosen]
    official = [name for name in names if "ISIC2018_Task3_Test" in name]
    whole = [roles for roles in chosen if "HAM10000" in PurePosixPath(roles.table.name).name]
    if len(chosen) == 2 and official and whole:  # all that Dataverse offers, in one folder
        remark(f"{official[0]} is the challenge's test set, and is not read. To score on it, give it as --test.")
        return whole
    sides = list(map(_side_of, chosen))
    if len(chosen) > 1 and ("" in sides or len(set(sides)) < len(sides)):
        raise LesionlabError(
            f"Several tables hold labels: {'; '.join(names)}. "
            "Give the one to use as DATA, or choose a sheet with --sheet."
        )
    return chosen


def _side_of(roles: Roles) -> str:
    sides = set(map(cells.side, re.split(r"[\W_]+", roles.table.name))) - {""}
    return sides.pop() if len(sides) == 1 else ""


def _combine(chosen: list[Roles], found: list[Roles], options: ReadOptions) -> Labels:
    parts = []
    for roles in chosen:
        roles.check()
        rows = read_rows(roles).assign(table=roles.table.name).rename_axis("row").reset_index()
        rows = rows[(rows["name"] != "") | (rows["label"] != "")]
        if rows.empty:
            raise LesionlabError(f"{roles.table.name} has a header but no rows. It needs a row for each image.")
        if len(chosen) > 1 and options.split_column != "":
            rows = rows.assign(side=rows["side"].replace("", _side_of(roles)) if "side" in rows else _side_of(roles))
        parts.append(rows)
        shown = [role for role in roles.columns if role not in ("licence", "credit")]
        remark(f"{roles.table.name}: {len(rows):,} rows; {roles.describe(shown)}.")
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.fillna(dict.fromkeys(rows.columns.drop("age", errors="ignore"), ""))
    rows = with_second_tables(rows, chosen, found, options)
    return Labels(distinct_ids(rows), frozenset(key(heading) for roles in chosen for heading in roles.table.headings))


def _no_such_column(role: str, asked: str, tables: list[Roles]) -> UsageError:
    there = "; ".join(f"{roles.table.name} has {quoted(roles.table.headings)}" for roles in tables)
    return UsageError(f'{OPTIONS[role]}: no column is named "{asked}". {there or "No table is in use"}.')
