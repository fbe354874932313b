"""How a run's images were split, in words. A sentence says only what the run's own splits bear out."""

from collections.abc import Iterator, Sequence

from lesionlab.datasets.overlaps import overlapping_pairs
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


def told_sources_apart(splits: Sequence[Split], side: str) -> bool:
    """Whether training and calibration took any of these splits to have several sources on this side."""
    sources = (split.training_sources if side == "train" else split.sources for split in splits)
    return any(len(set(own[split.sides.get(side, [])])) > 1 for own, split in zip(sources, splits, strict=True))


def split_sentences(result: Result) -> Iterator[str]:
    """What a reviewer asks about the split."""
    yield _grouping(result)
    if is_evaluation(result):
        yield from _evaluated(result)
        return
    if not (split := result.split):
        yield from _pooled(result)
    elif result.paper:
        yield f"A test side of {counted(len(split.sides['test']), 'image')} was first set aside."
        yield from _origins(result, split, ["test"])
        yield (
            f"The rest was split by image, as in the {result.paper.name} paper, so a lesion could be both trained on "
            "and in the paper's own test."
        )
    else:
        yield from _held_out(result, split)
    if result.card.adapted:
        yield f"Images that the existing model was known to have seen{_signs(result)} were never held out."
    nameless = result.dataset.rows["patient"] == ""
    if result.recorded and nameless.any():
        lacks = (
            "The data has no patient ids" if nameless.all() else f"{counted(nameless.sum(), 'image')} had no patient id"
        )
        yield f"{lacks}, so different lesions of one patient may be on different sides."


def _grouping(result: Result) -> str:
    if not result.recorded:
        return "Images were joined into groups by any lesion and patient ids and a search for repeated pictures."
    rows = result.dataset.rows
    means = [f"{column} id" for column in ("lesion", "patient") if (rows[column] != "").any()]
    # A split from before sources were told apart keeps its groups, which no other search or list had joined.
    recent = all(split.by_source for split in result.splits)
    if recent and len(overlapping_pairs(rows)):
        means.append("a list of the lesions that public datasets share")
    photographs = " and for second photographs of a lesion" * (recent and result.dataset.searched)
    return f"Images were joined into groups by {listed([*means, f'a search for repeated pictures{photographs}'])}."


def _held_out(result: Result, split: Split) -> Iterator[str]:
    rows, images = split.table, split.table["side"].value_counts()
    sides = [side for side in HEADINGS if side in images and side != LEFT_OUT]
    sizes = [
        f"{HEADINGS[side].lower()} ({counted(images[side], 'image')}, {percent(images[side] / len(rows), 0)})"
        for side in sides
    ]
    yield f"The sides were {listed(sizes)}."
    if HOME_TEST in sides:
        sides.remove("test")
        yield "The test images were of one source, which was held out, and the home test images were of the others."
    yield from _origins(result, split, sides[1:])
    if LEFT_OUT in images:
        yield f"For sharing a group with a held-out side, {counted(images[LEFT_OUT], 'image')} had to be left out."
    crossing = (rows[rows["side"] != LEFT_OUT].groupby("group")["side"].nunique() > 1).sum()
    yield f"{counted(crossing, 'group')} had images on two sides." if crossing else "No group was on two sides."


def _origins(result: Result, split: Split, sides: list[str]) -> Iterator[str]:
    """Which of these sides came with the data, and how the rest were drawn."""
    if not result.recorded:
        yield f"Any side that did not come with the data was drawn {_drawing(result, set())}."
        return
    given, drawn, sources = [], [], set()
    for side in sides:
        came = (split.rows(side)["side"] == ("test" if side == HOME_TEST else side)).to_numpy()
        sources |= set(split.sources[split.sides[side][~came]])
        if came.all():
            given.append(f"the {side} images")
        elif came.any():
            given.append(f"{came.sum():,} of the {side} images")
            drawn.append(f"the other {side} images")
        else:
            drawn.append(f"the {side} images")
    if given:
        yield f"{listed(given).capitalize()} were given as such with the data."
    if drawn:
        yield f"{listed(drawn).capitalize()} were drawn {_drawing(result, sources)}."


def _drawing(result: Result, sources: set[str]) -> str:
    strata = "source and class" if len(sources) > 1 else "class"
    return f"by group, stratified by {strata} (split seed {result.card.recipe.get('split_seed')})"


def _pooled(result: Result) -> Iterator[str]:
    if result.scores.sources:
        yield (
            f"Each of {len(result.folds)} sources was held out in turn, and scored by a model fitted on the others. "
            f"The answers for the {_images(result)} were pooled. Each model was also scored on a test side of the "
            "sources that it learnt from. Any side of those that did not come with the data was drawn by group "
            f"(split seed {result.card.recipe.get('split_seed')})."
        )
        return
    sources = {source for split in result.splits for source in split.sources[split.sides["test"]]}
    yield (
        f"The {_images(result)} were scored by {len(result.folds)}-fold cross-validation, {_drawing(result, sources)}, "
        "and the out-of-fold answers were pooled. Each fold's model and cut-offs were fitted without its test images."
    )


def _evaluated(result: Result) -> Iterator[str]:
    yield f"An existing model was scored on {_images(result)}."
    known = f"known{_signs(result)} to be among those that it was trained or calibrated on"
    if excluded := result.scores.excluded:
        yield f"Groups {known} were left out ({counted(excluded, 'image')})."
    else:
        yield f"No group was {known}."
    yield "Other photographs of its lesions or patients may have gone unrecognised."


def _signs(result: Result) -> str:
    """By what the lesions that an existing model had seen were looked for."""
    if not result.recorded:
        return ""
    signs = {
        "their pictures": True,
        "their lesion or patient ids": result.by_ids,
        "the known overlaps of public datasets": result.card.datasets,
    }
    return f", from {listed(sign for sign, used in signs.items() if used)},"


def _images(result: Result) -> str:
    return f"{counted(result.scores.images, 'image')} in {counted(result.scores.groups, 'group')}"
