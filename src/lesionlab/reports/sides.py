"""How a run's images were split: in words."""

from collections.abc import Iterator

import pandas as pd

from lesionlab.datasets.dataset import SIDES
from lesionlab.reports.wording import counted, listed, percent
from lesionlab.runs.result import PAPER_TEST, Result
from lesionlab.splits.split import HOME_TEST, LEFT_OUT, Split

HEADINGS = {
    "train": "Training",
    "validation": "Validation",
    PAPER_TEST: "Paper's test (leaky)",
    HOME_TEST: "Home test",
    "test": "Test",
    LEFT_OUT: "Left out",
}


def is_evaluation(result: Result) -> bool:
    """Whether the run only scored a model, and made none."""
    return result.split is None and not result.folds


def split_heading(result: Result) -> str:
    return "Which images were scored" if is_evaluation(result) else "How the split was made"


def split_sentences(result: Result) -> Iterator[str]:
    """What a reviewer asks about the split, from the split itself."""
    split, seed = result.split, result.card.recipe.get("split_seed")
    if split is None:
        yield from _without_sides(result, seed)
        return
    ids = [f"{column} id" for column in ("lesion", "patient") if (split.table[column] != "").any()]
    ids = ids if result.recorded else ["any lesion and patient ids"]
    yield f"Images were joined into groups by {listed([*ids, 'a search for repeated pictures'])}."
    if result.paper:
        yield f"A test side of {counted(len(split.sides['test']), 'image')} was first set aside."
        yield from _origins(result, split, ["test"])
        yield f"The rest was split by image, as in the {result.paper.name} paper, so the paper's own test is leaky."
    else:
        yield from _held_out(result, split)
    if result.recorded and (split.table["patient"] == "").all():
        yield "The data has no patient ids, so different lesions of one patient may be on different sides."


def _held_out(result: Result, split: Split) -> Iterator[str]:
    rows, images = split.table, split.table["side"].value_counts()
    sides = [side for side in SIDES if side in images]
    sizes = [
        f"{HEADINGS[side].lower()} ({counted(images[side], 'image')}, {percent(images[side] / len(rows), 0)})"
        for side in sides
    ]
    yield f"The sides were {listed(sizes)}."
    yield from _origins(result, split, sides[1:])
    if LEFT_OUT in images:
        yield f"For sharing a group with a held-out side, {counted(images[LEFT_OUT], 'image')} had to be left out."
    crossing = (rows[rows["side"] != LEFT_OUT].groupby("group")["side"].nunique() > 1).sum()
    yield f"{counted(crossing, 'group')} had images on two sides." if crossing else "No group was on two sides."


def _origins(result: Result, split: Split, sides: list[str]) -> Iterator[str]:
    seed = result.card.recipe.get("split_seed")
    if not result.recorded:
        yield f"Any held-out side that was not given with the data was drawn by group (split seed {seed})."
        return
    if brought := [side for side in sides if side in split.brought]:
        yield f"The {listed(brought)} images were given with the data."
    drawn = [side for side in sides if side not in brought]
    if (
        "test" in drawn
        and len(tested := _sources(split.rows("test"))) == 1
        and not tested & _sources(split.rows("train"))
    ):
        drawn.remove("test")
        yield "The test images were of one source, which was not trained on."
    if drawn:
        strata = _strata(split.rows("train"))
        yield f"The {listed(drawn)} images were drawn by group, stratified by {strata} (split seed {seed})."


def _without_sides(result: Result, seed: object) -> Iterator[str]:
    scores = result.scores
    images = f"{counted(scores.images, 'image')} in {counted(scores.groups, 'group')}"
    grouping = "Images were joined into groups by any lesion and patient ids and a search for repeated pictures."
    if scores.sources:
        yield (
            f"{grouping} Each of {len(scores.sources)} sources was held out in turn, and scored by a model fitted and "
            f"calibrated on the others, which were split by group (split seed {seed}). The answers for the {images} "
            "were pooled. Each model was also scored on a test side of the sources that it learnt from."
        )
        return
    if result.folds:
        yield (
            f"{grouping} The {images} were scored by {len(result.folds)}-fold cross-validation, by group and "
            f"stratified by {_strata(result.outcomes.rows)} (split seed {seed}), and the out-of-fold answers were "
            "pooled. Each fold's model was fitted and calibrated without its test images."
        )
        return
    yield (
        f"An existing model was scored on {images}. {grouping} Images recognised as showing a lesion or patient that "
        f"it was trained or calibrated on were left out with their groups ({counted(scores.excluded, 'image')}); "
        "other photographs of those lesions may have gone unrecognised."
    )


def trained_sources(result: Result) -> int:
    """How many sources the model, or each fold's, learnt from. It is 0 for an evaluation, which cannot tell."""
    if result.split:
        return len(_sources(result.split.rows("train")))
    return len(_sources(result.outcomes.rows)) - bool(result.scores.sources) if result.folds else 0


def _sources(rows: pd.DataFrame) -> set[str]:
    return set(rows.get("source", ()))


def _strata(rows: pd.DataFrame) -> str:
    return "source and class" if len(_sources(rows)) > 1 else "class"
