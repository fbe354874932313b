"""From a dataset to its splits, and to its pixels."""

from collections.abc import Collection
from typing import Literal

from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.model_terms import explain_terms
from lesionlab.errors import UsageError
from lesionlab.images.cache import Pixels, cached_pixels
from lesionlab.recipes.schema import Recipe
from lesionlab.splits.folds import split_folds, split_sources
from lesionlab.splits.split import Split, split_dataset

type Folds = int | Literal["source"] | None


def draw_splits(dataset: Dataset, recipe: Recipe, folds: Folds = None, train_only: Collection[str] = ()) -> list[Split]:
    """The one split, or one for each fold or source. The `train_only` groups are never held out."""
    ask_for_malignancy(dataset.malignancy)
    if folds is None:
        splits = [split_dataset(dataset, recipe.split_seed, recipe.shares, train_only)]
    elif folds == "source":
        splits = split_sources(dataset, recipe.split_seed, recipe.shares, train_only)
    elif isinstance(folds, int):
        splits = split_folds(dataset, folds, recipe.split_seed, recipe.shares, train_only)
    else:
        raise UsageError(f'--folds takes a number or "source", not "{folds}".')
    if folds != "source":  # there each model has classes of its own, and its report names those that it lacks
        explain_terms(splits[0].dataset, splits[0].classes)
    return splits


def pixels_of(dataset: Dataset, recipe: Recipe) -> Pixels:
    """Every image, prepared. All splits of one dataset share this cache."""
    return cached_pixels(dataset.rows["file"].tolist(), dataset.rows["digest"].tolist(), recipe.preparation)
