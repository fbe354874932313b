"""`lesionlab adapt`."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.calibration.last_layer import fit_last_layer
from lesionlab.commands.evaluate import digest_of, seen_by
from lesionlab.commands.finishing import Side, class_indices, detector_of, finish, pixels_of, trained_classes
from lesionlab.commands.folds import draw_splits, run_splits
from lesionlab.commands.saving import Run, problem_remarks, write_plan
from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place, refuse_inside
from lesionlab.model.embedding import embedder
from lesionlab.model.graph import Embedding, read_backbone
from lesionlab.model.session import Model, load_model
from lesionlab.recipes.loading import Settings, load_recipe
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS, claimed, identify
from lesionlab.runs.result import Result
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions

_SETTINGS = {"split_seed", "sensitivity", "coverage"}


def adapt(
    data: Place,
    model: Place | Model | None = None,
    settings: Settings | None = None,
    *,
    folds: int | None = None,
    out: Place | None = None,
    **reading: Any,
) -> Run:
    """Fit a new last layer, calibration and thresholds on a model's features. It needs no PyTorch and no network.

    `settings` may give `split_seed`, `sensitivity` and `coverage`.
    """
    first, options = load_model(model), ReadOptions(**reading)
    original = Recipe.model_validate(first.card.recipe | {"calibrate": True})
    recipe = load_recipe(original, settings)
    if fixed := {key for key, value in recipe if value != getattr(original, key)} - _SETTINGS:
        raise UsageError(f"`adapt` cannot change {', '.join(sorted(fixed))}, only {', '.join(sorted(_SETTINGS))}.")
    refuse_inside(out or RUNS, (data, options.images))
    dataset = load_dataset(os.fspath(data), options)
    seen = seen_by(first.card, dataset)
    if seen.all():
        raise LesionlabError(f"The model has seen every lesion in {data}, so none is left to test on. Use new images.")
    remarks = []
    if seen.any():
        remarks.append(f"The first model has seen the lesions of {seen.sum():,} images, so those are only trained on.")
        remark(remarks[-1])
    seen_groups = set(dataset.rows["group"][seen])
    splits = draw_splits(dataset, folds, recipe.split_seed, seen_groups)
    backbone = read_backbone(first.path)
    embed, pixels = embedder(backbone), pixels_of(splits[0], recipe)

    @cache
    def embedding() -> Embedding:
        return embed(pixels)

    def make(folder: Path, split: Dataset) -> tuple[Result, None]:
        write_plan(folder, recipe, split)
        rows = split.rows
        validation, test, both = (
            Side(rows[chosen], embedding().take(chosen.to_numpy()))
            for chosen in (rows["side"].isin(sides) for sides in (["validation"], ["test"], ["train", "validation"]))
        )
        truth = class_indices(both.rows, trained_classes(split))
        training, groups = np.asarray(both.rows["side"] == "train"), both.rows["group"].to_numpy()
        layer, logits = fit_last_layer(both.embedding.features, truth, training, groups)
        # A clinic's validation side is seldom enough for thresholds. Images new to the backbone can help.
        usable = ~np.isin(groups[training], list(seen_groups)) & np.isfinite(logits).all(axis=1)
        detector = detector_of(embed, pixels.take(both.rows.index.to_numpy()), groups, both.embedding)
        done = finish(
            folder,
            recipe,
            split,
            backbone,
            layer,
            detector,
            validation,
            test,
            quantised=first.card.quantised,
            first=first.card,
            out_of_fold=(both.rows[training][usable], logits[usable]),
        )
        return replace(done, title="Adapted model", remarks=[*remarks, *problem_remarks(split, folder)]), None

    identity = identify("adapt", splits[0], recipe, folds=folds, model=digest_of(first.path))
    with claimed(out, "adapted", identity) as folder:
        return run_splits(folder, identity, splits, make)
