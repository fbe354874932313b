"""`lesionlab adapt`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.calibration.last_layer import fit_last_layer
from lesionlab.commands.evaluate import digest_of, seen_by
from lesionlab.console import remark
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place
from lesionlab.model.card import Card
from lesionlab.model.embedding import Embed, Exported, embedder
from lesionlab.model.graph import LastLayer, read_backbone
from lesionlab.model.session import Model, load_model
from lesionlab.recipes.loading import Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS
from lesionlab.runs.identity import identify
from lesionlab.runs.plan import planned
from lesionlab.runs.storage import Run
from lesionlab.splits.split import Split
from lesionlab.steps.calibrating import Calibrated, calibrate
from lesionlab.steps.saving import finish, save
from lesionlab.steps.scoring import score_model
from lesionlab.steps.splitting import draw_splits, load, pixels_of

_SETTINGS = {"split_seed", "sensitivity", "coverage"}


def adapt(
    data: Place,
    model: Place | Model | None = None,
    settings: Settings | None = None,
    *,
    folds: int | None = None,
    out: Place | None = None,
    **options: Any,
) -> Run:
    """Fit a new last layer, calibration and thresholds on a model's features. It needs no PyTorch and no network.

    Args:
        data, folds, out, options: As for `train`.
        model: A model file, a run folder or a `Model`. The default is the built-in model.
        settings: Any of `split_seed`, `sensitivity` and `coverage`.

    >>> lesionlab.adapt("clinic.xlsx", malignant=["urgent"]).model.predict("new.jpg")
    """
    first = load_model(model)
    recipe = _recipe(first.card, settings)
    dataset = load(data, options, out or RUNS)
    seen = seen_by(first.card, dataset)
    if seen.all():
        raise LesionlabError(f"The model has seen every lesion in {data}, so none is left to test on. Use new images.")
    remarks = []
    if seen.any():
        remarks.append(f"The first model has seen the lesions of {seen.sum():,} images, so those are only trained on.")
        remark(remarks[-1])
    seen_groups = set(dataset.rows["group"][seen])
    splits = draw_splits(dataset, recipe, folds, seen_groups)
    backbone = read_backbone(first.path)
    embed, method = embedder(backbone), identify("adapt", recipe, folds=folds, model=digest_of(first.path))
    with planned(out, "adapted", method, recipe, splits) as plan:
        for folder, split in plan.unfinished():
            layer, used, out_of_fold = _fit_layer(embed, split, recipe, seen_groups)
            exported = Exported(backbone, layer, embed, first.card.quantised)
            adapted = _inheriting(calibrate(exported, split, recipe, used, out_of_fold), first.card)
            result = score_model(adapted, split, recipe)
            save(folder, replace(result, remarks=remarks), adapted)
        return finish(plan)


def _recipe(card: Card, settings: Settings | None) -> Recipe:
    original = Recipe.model_validate(card.recipe | {"calibrate": True})
    recipe = load_recipe(original, settings)
    if fixed := {key for key, value in recipe if value != getattr(original, key)} - _SETTINGS:
        raise UsageError(f"`adapt` cannot change {', '.join(sorted(fixed))}, only {', '.join(sorted(_SETTINGS))}.")
    return recipe


def _fit_layer(
    embed: Embed, split: Split, recipe: Recipe, seen_groups: Collection[str]
) -> tuple[LastLayer, np.ndarray, pd.DataFrame]:
    """The new layer, the positions that it drew on, and out-of-fold logits for the training images among them.

    A clinic's validation side is seldom enough for thresholds, and images that are new to the backbone can help.
    """
    used = np.union1d(split.sides["train"], split.sides["validation"])
    rows, training = split.dataset.rows.iloc[used], np.isin(used, split.sides["train"])
    features = embed(pixels_of(split.dataset, recipe).take(used)).features
    truth = pd.Index(split.classes).get_indexer(rows["label"])
    layer, logits = fit_last_layer(features, truth, training, rows["group"].to_numpy())
    return layer, used, pd.DataFrame(logits, used[training])[~rows["group"][training].isin(seen_groups)].dropna()


def _inheriting(model: Calibrated, first: Card) -> Calibrated:
    """The new model has also seen what the first one saw, and keeps its terms."""
    licence = " ".join(dict.fromkeys(filter(None, (first.licence, model.card.licence)))) or None
    fingerprints = sorted({*first.fingerprints, *model.card.fingerprints})
    inherited = {"adapted": True, "licence": licence, "fingerprints": fingerprints}
    return replace(model, card=model.card.model_copy(update=inherited))
