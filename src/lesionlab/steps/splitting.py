"""The first steps: loading the data, splitting it, and preparing its pixels."""

import os
from collections.abc import Collection, Mapping
from typing import Any

from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.dataset import Dataset
from lesionlab.files import Place, refuse_inside
from lesionlab.images.cache import Pixels, cached_pixels
from lesionlab.recipes.schema import Recipe
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split, split_dataset, split_folds
from lesionlab.steps.matching import matched
from lesionlab.tables.options import ReadOptions


def load(data: Place, options: Mapping[str, Any], out: Place | None, test: Place | None = None) -> Dataset:
    """The data in groups, once it is clear that results in `out` would not land inside it."""
    reading = ReadOptions(**options)
    if out is not None:
        refuse_inside(out, (data, test, reading.images))
    return load_dataset(os.fspath(data), reading, None if test is None else os.fspath(test))


def draw_splits(
    dataset: Dataset, recipe: Recipe, folds: int | None = None, train_only: Collection[str] = ()
) -> list[Split]:
    """The one split, or one for each fold. Test images that the user brought are labelled in the model's terms."""
    ask_for_malignancy(dataset.malignancy)
    if (tested := dataset.rows["side"] == "test").any():
        dataset, _ = matched(dataset, dataset.take(~tested).classes, tested)
    if folds is None:
        return [split_dataset(dataset, recipe.split_seed, train_only)]
    return split_folds(dataset, folds, recipe.split_seed, train_only)


def pixels_of(dataset: Dataset, recipe: Recipe) -> Pixels:
    """Every image, prepared. All splits of one dataset share this cache."""
    return cached_pixels(dataset.rows["file"].tolist(), dataset.rows["digest"].tolist(), recipe.preparation)
