"""A stored run keeps its own split, though the searches or the reading of labels may have changed since."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.model_terms import in_models_terms
from lesionlab.diagnoses import code_for, malignancy_of, names_cancer, spanned
from lesionlab.files import read_csv
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import stored_identity
from lesionlab.runs.identity import Identity, contents
from lesionlab.runs.storage import SPLIT
from lesionlab.splits.folds import split_folds
from lesionlab.splits.groups import grouped
from lesionlab.splits.split import Split, split_dataset

CROSSING = "crosses the split"


def stored_splits(folder: Path, drawn: Sequence[Split], recipe: Recipe) -> list[Split] | None:
    """The splits of the run in `folder`, if it is of the same data as those just `drawn`."""
    places = [folder] if len(drawn) == 1 else [folder / f"fold-{number}" for number in range(1, len(drawn) + 1)]
    kept = []
    for place, split in zip(places, drawn, strict=True):
        if (stored := stored_identity(place)) is None:
            break
        if (own := _stored_split(place, stored, split, recipe)) is None:
            return None
        kept.append(own)
    if not kept:
        return None
    if len(kept) == len(drawn) or kept[0].by_source:
        return [*kept, *drawn[len(kept) :]]
    # The folds that an older run had not reached share out the groups that it has not tested.
    dataset = replace(drawn[0].dataset, rows=drawn[0].dataset.rows.assign(group=kept[0].dataset.rows["group"]))
    tested = dataset.rows.index.isin([position for split in drawn for position in split.sides["test"]])
    return split_folds(
        _as_read(dataset), len(drawn), recipe.split_seed, recipe.shares, set(dataset.rows["group"][~tested]), kept
    )


def _stored_split(folder: Path, stored: Identity, drawn: Split, recipe: Recipe) -> Split | None:
    today, older = contents(drawn), "ids" not in stored
    if not older and any(stored[key] != today[key] for key in ("ids", "malignancy")):
        return None
    if not older and stored["split"] == today["split"]:
        return drawn
    if (folder / SPLIT).exists() and (split := _read(folder, stored, drawn)):
        return split
    if not older or any(stored.get(key) != today[key] for key in ("images", "labels", "malignancy")):
        return None
    # A search stored no split, and renamed files are not in one. Drawn as it was then, the split may come out the same.
    dataset = _as_read(drawn.dataset)
    plain = grouped(replace(dataset, rows=dataset.rows.assign(source="")), second_photographs=False)
    for split in (drawn, split_dataset(plain, recipe.split_seed)):
        if contents(split)["split"] == stored["split"]:
            rows = split.dataset.rows.assign(source=dataset.rows["source"])
            return replace(split, dataset=replace(split.dataset, rows=rows), by_source=False)
    if stored["command"] != "tune":
        return None
    message = (
        "The search's first trials were scored on a validation side that can no longer be drawn, so later ones differ."
    )
    return _with_problem(drawn, message)


def _read(folder: Path, stored: Identity, drawn: Split) -> Split | None:
    """split.csv, laid over today's rows. It counts only if it then has the digests that the run recorded."""
    table, dataset = pd.DataFrame(read_csv(folder / SPLIT)), _as_read(drawn.dataset)
    if not {"image", "group", "label", "side"} <= set(table):
        return None
    rows, positions = dataset.rows.copy(), pd.Index(dataset.rows["image"]).get_indexer(table["image"])
    resampled = "validation" not in drawn.sides
    if (positions < 0).any() or (len(table) != len(rows) and not resampled):
        return None
    table = table.set_index(positions).sort_index(kind="stable")
    given, tested = rows["side"] == "test", table.index[table["side"] == "test"]
    if given.any() and not given[tested].all():
        return None
    for then, now in set(zip(table["label"], rows["label"][table.index], strict=True)):
        if not _reads_as(then, now, stored["malignancy"].get(then), dataset.malignancy.get(now)):
            return None
    rows.loc[table.index, ["group", "label", "written"]] = table[["group", "label", "label"]].to_numpy()
    older = "ids" not in stored
    classes = sorted(set(table["label"][table["side"] == "train"])) if older else drawn.classes
    dataset = in_models_terms(
        replace(dataset, rows=rows, malignancy={**dataset.malignancy, **stored["malignancy"]}), classes
    )
    sides = {side: own.index.to_numpy() for side, own in table.groupby("side")}
    split = Split(dataset, sides, classes, drawn.brought, by_source=not older)
    if any(contents(split)[key] != stored[key] for key in ("images", "labels", "split")):
        return None
    groups = drawn.dataset.rows["group"]
    if count := groups[tested].isin(groups[sides["train"]]).sum():
        message = (
            f"This run keeps the split that it began with. Today's ids and searches find that {count:,} of its test "
            "images share a lesion or patient with training; a run in a new folder would keep them apart."
        )
        return _with_problem(split, message)
    return split


def _reads_as(then: str, now: str, was_malignant: bool | None, is_malignant: bool | None) -> bool:
    """Whether a stored label is today's: the same, or as words were read before, when `scc` and `akiec` were wider."""
    users_own = malignancy_of(now) is None and not names_cancer(now)
    same = now in (then, code_for(then)) or (then in ("scc", "akiec") and bool(spanned(now, ["ak", "scc"])))
    return same and not (users_own and was_malignant != is_malignant)


def _as_read(dataset: Dataset) -> Dataset:
    return replace(dataset, rows=dataset.rows.assign(label=dataset.rows["data_label"]))


def _with_problem(split: Split, message: str) -> Split:
    problem = Problem(CROSSING, SPLIT, message, bad=False)
    return replace(split, dataset=replace(split.dataset, problems=(*split.dataset.problems, problem)))
