"""`lesionlab adapt`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.calibration.last_layer import fit_last_layer
from lesionlab.console import remark
from lesionlab.datasets.data_file import Data
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place
from lesionlab.model.card import Card
from lesionlab.model.embedding import Embed, Exported, embedder
from lesionlab.model.graph import LastLayer, read_backbone
from lesionlab.model.screening import screened
from lesionlab.model.session import Model, load_model
from lesionlab.recipes.loading import Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS
from lesionlab.runs.identity import identify
from lesionlab.runs.plan import planned
from lesionlab.runs.seen import Seen, checks_ids, model_digest, read_seen, seen_rows
from lesionlab.runs.storage import Run
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split
from lesionlab.steps.calibrating import Calibrated, calibrate
from lesionlab.steps.saving import finish, resave, rescore, save
from lesionlab.steps.scoring import score_model
from lesionlab.steps.splitting import Folds, draw_splits, pixels_of
from lesionlab.tables.options import ReadOptions

_SETTINGS = {"split_seed", "validation_share", "test_share", "adjust_sources", "sensitivity", "coverage"}


def adapt(
    data: Data,
    model: Place | Model | None = None,
    settings: Settings | None = None,
    *,
    folds: Folds = None,
    out: Place | None = None,
    unrelated_ids: bool = False,
    **options: Any,
) -> Run:
    """Fit a new last layer, calibration and thresholds on a model's features. It needs no PyTorch and no network.

    Args:
        data, folds, out, options: As for `train`.
        model: A model file, a run folder or a `Model`. The default is the built-in model.
        settings: The split's seed and shares, `adjust_sources`, `sensitivity` and `coverage`.
        unrelated_ids: As for `evaluate`.

    Example:
        adapt("clinic.xlsx", malignant=["urgent"]).model.predict("new.jpg")
    """
    first = load_model(model)
    card, recipe = screened(first.card), _recipe(first.card, settings)
    dataset = load_dataset(data, ReadOptions(**options), out=out or RUNS)
    if (seen := seen_rows(first, dataset, unrelated_ids)).all():
        raise LesionlabError(
            "The model has seen every lesion of this data, so none is left to test on. Use new images."
        )
    remarks = []
    if seen.any():
        remarks.append(f"The first model has seen the lesions of {seen.sum():,} images, so those are only trained on.")
        remark(remarks[-1])
    seen_groups = set(dataset.rows["group"][seen])
    splits = draw_splits(dataset, recipe, folds, seen_groups)
    backbone, earlier = read_backbone(first.path), Seen(cohorts=read_seen(first).cohorts)
    embed, method = embedder(backbone), identify("adapt", recipe, folds=folds, model=model_digest(first.path))
    facts: dict[str, Any] = {
        "remarks": remarks,
        "given_model": str(first.path),
        "by_ids": checks_ids(first, unrelated_ids),
    }
    with planned(out, "adapted", method, recipe, splits) as plan:
        for folder, split in plan.unfinished():
            layer, used, out_of_fold = _fit_layer(embed, split, recipe, seen_groups)
            exported = Exported(backbone, layer, embed, card.quantised)
            adapted = _inheriting(calibrate(exported, split, recipe, used, out_of_fold), card)
            result = score_model(adapted, split, recipe)
            save(folder, replace(result, **facts), adapted, earlier)
        for folder, split in plan.unscreened():
            resave(folder, replace(rescore(folder, split), **facts), earlier)
        return finish(plan)


def _recipe(card: Card, settings: Settings | None) -> Recipe:
    """The first model's, as far as this release knows its settings, with the usual shares for the new data."""
    kept = Recipe.model_fields.keys() - {"calibrate", "validation_share", "test_share", "adjust_sources"}
    original = load_recipe(Recipe(), {key: value for key, value in card.recipe.items() if key in kept})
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
    rows = pd.concat([split.rows("train"), split.rows("validation")]).sort_index()
    rows = rows[rows["label"].isin(split.classes)]
    used, training = rows.index.to_numpy(), rows.index.isin(split.sides["train"])
    features = embed(pixels_of(split.dataset, recipe).take(used)).features
    truth = pd.Index(split.classes).get_indexer(rows["label"])
    sources = split.training_sources[used] if recipe.adjust_sources else None
    layer, logits = fit_last_layer(features, truth, training, rows["group"].to_numpy(), sources)
    return layer, used, pd.DataFrame(logits, used[training])[~rows["group"][training].isin(seen_groups)].dropna()


def _inheriting(model: Calibrated, first: Card) -> Calibrated:
    """The new model has also seen what the first one saw, and keeps its terms."""
    licence = " ".join(dict.fromkeys(filter(None, (first.licence, model.card.licence)))) or None
    fingerprints = sorted({*first.fingerprints, *model.card.fingerprints})
    datasets = sorted({*first.datasets, *model.card.datasets})
    inherited = {"adapted": True, "datasets": datasets, "licence": licence, "fingerprints": fingerprints}
    return replace(model, card=model.card.model_copy(update=inherited))
