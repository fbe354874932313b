"""How a run's images were split: in words, and class by class."""

from collections.abc import Iterator

import pandas as pd

from lesionlab.report.findings import Findings
from lesionlab.report.wording import counted, listed
from lesionlab.scoring.tables import Table

_HEADINGS = {
    "train": "Training",
    "validation": "Validation",
    "paper test": "Paper's test (leaky)",
    "test": "Test",
    "left out": "Left out",
}


def side_counts(findings: Findings, split: pd.DataFrame) -> Table:
    """Images and groups, with a row for each class and a column for each side."""

    def cell(rows: pd.DataFrame) -> str:
        return f"{len(rows):,} ({rows['group'].nunique():,})"

    sides = [side for side in _HEADINGS if (split["side"] == side).any()]
    parts = [*((findings.name(code), rows) for code, rows in split.groupby("label")), ("All", split)]
    body = ([name, *(cell(rows[rows["side"] == side]) for side in sides)] for name, rows in parts)
    return [["Images (groups)", *(_HEADINGS[side] for side in sides)], *body]


def balance_counts(findings: Findings) -> pd.DataFrame:
    """Each class's different training images, and how many an epoch draws, as far as either is known."""
    columns = {}
    if (split := findings.split) is not None:
        columns["Before: different training images"] = (
            split[split["side"] == "train"].groupby("label")["image"].nunique()
        )
    if findings.drawn:
        columns["After: drawn in an epoch"] = pd.Series(findings.drawn)
    return pd.DataFrame(columns).fillna(0).sort_index().rename(index=findings.name)


def split_sentences(findings: Findings) -> Iterator[str]:
    """What a reviewer asks about the split, from the split itself."""
    split, seed = findings.split, findings.card.recipe.get("split_seed")
    if split is None:
        yield from _without_sides(findings)
        return
    images = split["side"].value_counts()
    ids = [f"{column} id" for column in ("lesion", "patient") if (split[column] != "").any()]
    yield f"Images were joined into groups by {listed([*ids, 'a search for repeated pictures'])}."
    if findings.paper:
        yield (
            f"A test side of {counted(images['test'], 'image')} was first set aside by group, stratified by class "
            f"(split seed {seed}). The rest followed the {findings.paper.name} paper's protocol, which splits by image, "
            "so its own test is leaky."
        )
    else:
        yield from _held_out(split, "" if findings.card.adapted else f" (split seed {seed})")
    if (split["patient"] == "").all():
        yield "The data has no patient ids, so different lesions of one patient may be on different sides."


def _held_out(split: pd.DataFrame, seed: str) -> Iterator[str]:
    images = split["side"].value_counts()
    sides = [side for side in ("train", "validation", "test") if side in images]
    sizes = [f"{_HEADINGS[side].lower()} ({counted(images[side], 'image')})" for side in sides]
    yield f"The sides were {listed(sizes)}."
    brought = [side for side in sides[1:] if side in split.attrs.get("brought", ())]
    drawn = [side for side in sides[1:] if side not in brought]
    if brought:
        yield f"The {listed(brought)} images were given with the data."
    if drawn:
        yield f"The {listed(drawn)} images were drawn by group, stratified by class{seed}."
    if "left out" in images:
        yield f"For sharing a group with a held-out side, {counted(images['left out'], 'image')} had to be left out."
    crossing = (split[split["side"] != "left out"].groupby("group")["side"].nunique() > 1).sum()
    yield f"{counted(crossing, 'group')} had images on two sides." if crossing else "No group was on two sides."


def _without_sides(findings: Findings) -> Iterator[str]:
    scores = findings.scores
    images = f"{counted(scores.images, 'image')} in {counted(scores.groups, 'group')}"
    grouping = "Images were joined into groups by any lesion and patient ids and a search for repeated pictures."
    if findings.folds:
        yield (
            f"{grouping} The {images} were scored by {len(findings.folds)}-fold cross-validation with whole groups, "
            "and the out-of-fold answers were pooled. Each fold's model was fitted and calibrated without its test images."
        )
        return
    yield (
        f"An existing model was scored on {images}. {grouping} Copies of the images that the model was trained or "
        f"calibrated on were searched for and left out with their groups ({counted(scores.excluded, 'image')}); "
        "other photographs of those lesions cannot be recognised."
    )
