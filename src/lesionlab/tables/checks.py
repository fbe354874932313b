"""What the user must hear about a table's values, if the table is used."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lesionlab.tables import cells, ids, vocabularies
from lesionlab.tables.header import Grid
from lesionlab.tables.headings import OPTIONS, names_an_id, quoted, word_for
from lesionlab.tables.roles import Roles


def refusals(grid: Grid, roles: Roles) -> Iterator[str]:
    """Why the table cannot be used: a guess between two columns, or ids that are no longer whole."""
    for role, headings in roles.rivals.items():
        way_out = f"Choose one with {OPTIONS[role]}."
        yield f"each of the columns {quoted(headings)} could give the {word_for(role)}. {way_out}"
    for heading in (heading for role in ("image", *ids.IDS) for heading in roles.columns.get(role, [])):
        if example := ids.rounded(grid.distinct(heading)):
            yield (
                f'the ids under "{heading}" have lost their last digits, as in {example}: Excel rounds long numbers. '
                "Different ids may now be one, and one id two. Export them again, into a column formatted as Text."
            )


def unused_ids(grid: Grid, roles: Roles, rows: pd.DataFrame) -> Iterator[str]:
    """A remark for the columns without a role that look like ids, unless the ids in use say all that they do."""
    taken = {heading for headings in roles.columns.values() for heading in headings}
    used = rows.columns.intersection(ids.IDS)

    def matters(heading: str) -> bool:
        sample = grid.sample(heading)
        named = names_an_id(heading) and ids.could_be_ids(sample)
        if not (named or ids.look_like_ids(sample)):
            return False
        values = grid.column(heading, ids.canonical)
        repeated = values.duplicated() & (values != "")
        if used.empty:
            return named or repeated.any()
        known = [rows[[role]].assign(other=values).duplicated() & (rows[role] != "") for role in used]
        return (repeated & ~np.any(known, axis=0)).any()

    if unused := [heading for heading in grid.reached if heading not in taken and matters(heading)]:
        yield (
            f"not used, but looking like ids: {quoted(unused, 5)}. If one names the patient or the lesion, pass it as "
            "--patient-column or --lesion-column, so that their images stay on one side of the split."
        )


def unread_metadata(grid: Grid, roles: Roles, rows: pd.DataFrame) -> Iterator[str]:
    """A remark for each column of metadata that holds something else too."""
    for role in (role for role in ("age", "sex", "site", "skin_type", "skin_tone") if role in rows):
        taken, lost = ("missing", rows[role].isna()) if role == "age" else ("other", rows[role] == vocabularies.OTHER)
        if unread := sorted(set(grid.column(roles.columns[role][0], cells.text)[lost]) - {""}):
            yield f"{word_for(role)} counts as {taken} where it is {quoted(unread, 5)}."
