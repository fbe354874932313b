"""`lesionlab train`."""

from pathlib import Path
from typing import Any

from lesionlab.commands.extras import require_training
from lesionlab.console import leads, remark
from lesionlab.datasets.data_file import Data
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import UsageError
from lesionlab.files import Place
from lesionlab.recipes.loading import RecipeSource, Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS, stored_identity
from lesionlab.runs.identity import differences, digest, identify
from lesionlab.runs.plan import planned
from lesionlab.runs.storage import Run
from lesionlab.splits.loading import load_dataset
from lesionlab.steps.calibrating import calibrate
from lesionlab.steps.saving import finish, resave, rescore, save
from lesionlab.steps.scoring import score_model
from lesionlab.steps.splitting import Folds, draw_splits
from lesionlab.tables.options import ReadOptions

_CPU_RECIPE, _GPU_RECIPE = "quick", "best"


def train(
    data: Data,
    recipe: RecipeSource | None = None,
    settings: Settings | None = None,
    *,
    test: Place | None = None,
    folds: Folds = None,
    out: Place | None = None,
    **options: Any,
) -> Run:
    """Split, train, calibrate, test and report. The same call again resumes, or returns the finished run.

    Args:
        data: A folder, a zip, a label table or a public dataset's name; a list of those; or a data file.
        recipe: A built-in recipe's name, a TOML file or a `Recipe`. The default suits the device.
        settings: Values in place of the recipe's own.
        test: Other data, to be the whole test side.
        folds: Cross-validate in this many folds or, with "source", hold each source out in turn.
        out: The run's folder. The default is under runs/.
        options: How to read the data: the fields of `ReadOptions`.

    Example:
        train("clinic/", "quick", {"epochs": 8}, out="runs/clinic").scores.balanced_accuracy
    """
    require_training("train")
    from lesionlab.steps.fitting import export, fit, with_training
    from lesionlab.steps.following import follow, in_training, release_followers

    load_recipe(recipe or _CPU_RECIPE, settings)  # a wrong setting is refused before the data is read
    if test is not None and folds is not None:
        raise UsageError("--folds draws its own test sides, so it cannot go with --test. Drop one of them.")
    dataset = load_dataset(data, ReadOptions(**options), test, out or RUNS)
    recipe = choose_recipe(recipe, settings, out, dataset)
    if not leads():
        return follow(dataset, recipe)
    splits = draw_splits(dataset, recipe, folds)
    with in_training(), planned(out, recipe.name, identify("train", recipe, folds=folds), recipe, splits) as plan:
        for folder, split in plan.unfinished():
            trained = fit(folder, recipe, split)
            exported = export(trained, split)
            model = calibrate(exported, split, trained.recipe)
            result = score_model(model, split, recipe)
            save(folder, with_training(result, recipe), model)
        for folder, split in plan.unscreened():
            resave(folder, with_training(rescore(folder, split), recipe))
        return release_followers(finish(plan))


def choose_recipe(
    recipe: RecipeSource | None, settings: Settings | None, out: Place | None, dataset: Dataset
) -> Recipe:
    """The recipe asked for; or else the default that this run began with, on whatever device; or this device's."""
    from lesionlab.training.hardware import find_hardware

    recipe = recipe or _begun_with(settings, [Path(out)] if out else sorted(RUNS.glob("*")), dataset)
    on_gpu = find_hardware().device.type != "cpu"
    chosen = load_recipe(recipe or (_GPU_RECIPE if on_gpu else _CPU_RECIPE), settings)
    why = "" if recipe else f", the default on a {'GPU' if on_gpu else 'CPU'}"
    remark(
        f"Recipe {chosen.name}{why}: {chosen.network} at {chosen.size} pixels, on {find_hardware(chosen.precision)}."
    )
    return chosen


def _begun_with(settings: Settings | None, folders: list[Path], dataset: Dataset) -> str | None:
    images = digest(dataset.rows["digest"])
    for stored in filter(None, map(stored_identity, folders)):
        for name in (_CPU_RECIPE, _GPU_RECIPE):
            if not differences(
                stored, stored | identify(stored["command"], load_recipe(name, settings), images=images)
            ):
                return name
    return None
