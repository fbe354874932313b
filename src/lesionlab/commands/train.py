"""`lesionlab train`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lesionlab.commands.extras import require_training
from lesionlab.commands.finishing import pixels_of
from lesionlab.commands.folds import draw_splits
from lesionlab.commands.saving import Run
from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import UsageError
from lesionlab.files import Place, refuse_inside
from lesionlab.recipes.loading import RecipeSource, Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS, identify, stored_identity
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions

_CPU_RECIPE, _GPU_RECIPE = "quick", "best"


def train(
    data: Place,
    recipe: RecipeSource | None = None,
    settings: Settings | None = None,
    *,
    test: Place | None = None,
    folds: int | None = None,
    out: Place | None = None,
    **reading: Any,
) -> Run:
    """Split, train, calibrate, test and report. The same call again resumes, or returns the finished run.

    `recipe` is a name or a TOML file, `settings` replace its values, and `reading` holds `ReadOptions`'s fields.
    """
    require_training("train")
    method = load_recipe(recipe or _CPU_RECIPE, settings)
    if test is not None and folds is not None:
        raise UsageError("--folds draws its own test sides, so it cannot go with --test. Drop one of them.")
    options = ReadOptions(**reading)
    refuse_inside(out or RUNS, (data, test, options.images))
    dataset = load_dataset(os.fspath(data), options, None if test is None else os.fspath(test))
    splits = draw_splits(dataset, folds, method.split_seed)

    from lesionlab.commands.learning import run_training

    method = choose_recipe(recipe, settings, out, splits[0])
    identity = identify("train", splits[0], method, folds=folds)
    return run_training(out, method.name, identity, method, splits, pixels_of(splits[0], method))


def choose_recipe(recipe: RecipeSource | None, settings: Settings | None, out: Place | None, split: Dataset) -> Recipe:
    """The recipe asked for; or else the default that this run began with, on whatever device; or this device's."""
    from lesionlab.training.hardware import find_hardware

    if recipe is None:
        recipe = _begun_with(settings, [Path(out)] if out else sorted(RUNS.glob("*")), split)
    on_gpu = find_hardware().device.type != "cpu"
    method = load_recipe(recipe or (_GPU_RECIPE if on_gpu else _CPU_RECIPE), settings)
    why = "" if recipe else f", the default on a {'GPU' if on_gpu else 'CPU'}"
    remark(
        f"Recipe {method.name}{why}: {method.network} at {method.size} pixels, on {find_hardware(method.precision)}."
    )
    return method


def _begun_with(settings: Settings | None, folders: Sequence[Path], split: Dataset) -> str | None:
    for stored in filter(None, map(stored_identity, folders)):
        for name in (_CPU_RECIPE, _GPU_RECIPE):
            if identify(stored["command"], split, load_recipe(name, settings)).items() <= stored.items():
                return name
    return None
