"""Training splits into a run folder: the part of `train`, `reproduce` and `tune` that needs PyTorch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.commands.finishing import Side, class_indices, detector_of, finish, trained_classes
from lesionlab.commands.folds import run_splits
from lesionlab.commands.saving import Run, problem_remarks, write_plan
from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError
from lesionlab.export.backbone import export
from lesionlab.files import Place, scratch, write_csv
from lesionlab.images.cache import Pixels
from lesionlab.metrics.scores import Scores
from lesionlab.networks.classifier import layer_table
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import Identity, claimed, identify
from lesionlab.runs.result import Result
from lesionlab.splits.split import PAPER_TEST
from lesionlab.training.augmentation import augmented_samples
from lesionlab.training.checkpoint import History
from lesionlab.training.cluster import from_leader, joined
from lesionlab.training.hardware import find_hardware
from lesionlab.training.loop import Examples, fit, refuse_collapse
from lesionlab.training.sampling import expected_draws

_CHECKPOINT = "checkpoint.safetensors"
_AUGMENTED_CLASSES = 7
_FAMILIAR_IMAGES = 600


def run_training(
    out: Place | None,
    name: str,
    identity: Identity,
    recipe: Recipe,
    splits: Sequence[Dataset],
    pixels: Pixels,
    amend: Callable[[Result], Result] = lambda findings: findings,
) -> Run:
    """Train each split. Under torchrun the first process writes, and the others only take their share of the steps."""

    def make(folder: Path, split: Dataset) -> tuple[Result, np.ndarray]:
        findings, augmented = _learn(folder, recipe, split, pixels)
        return amend(findings), augmented

    hardware = find_hardware()
    with joined(hardware.device):
        if hardware.rank:
            return _follow(recipe, splits, pixels)
        with claimed(out, name, identity) as folder:
            remark(f"Working in {folder}.")
            run = run_splits(folder, identity, splits, make)
        from_leader(json.dumps({"folder": str(run.folder), "scores": run.scores.model_dump(mode="json")}).encode())
        return run


def examples(split: Dataset, pixels: Pixels, side: str) -> Examples:
    chosen = (split.rows["side"] == side).to_numpy()
    rows = split.rows[chosen]
    # A patient's group holds several lesions, so the lesion id counts where there is one.
    lesions = pd.factorize(rows["lesion"].where(rows["lesion"] != "", rows["group"]) + "/" + rows["label"])[0]
    return Examples(pixels.take(chosen), class_indices(rows, trained_classes(split)), lesions)


def _learn(folder: Path, recipe: Recipe, split: Dataset, pixels: Pixels) -> tuple[Result, np.ndarray]:
    """Train or resume, and write the model. Returns what the report shows, and augmented samples for the gallery."""
    write_plan(folder, recipe, split)
    sides, checkpoint = split.rows["side"], folder / _CHECKPOINT
    checked_side = PAPER_TEST if _is_a_papers(split) else "validation"
    train, checked = examples(split, pixels, "train"), examples(split, pixels, checked_side)
    if find_hardware().processes > 1:
        from_leader(json.dumps(identify("split", split, recipe)).encode())
        from_leader(checkpoint.read_bytes() if checkpoint.exists() else b"")

    def write_history(history: History) -> None:
        write_csv(folder / "history.csv", list(history[0]), (list(row.values()) for row in history))

    sampling = _sampling(recipe, split)
    learner, history = fit(sampling, train, None if _is_a_papers(split) else checked, checkpoint, write_history)
    write_history(history)
    network, followed = learner.averaged, recipe.model_copy(update={"start_scale": learner.recipe.start_scale})
    del learner  # the optimizer's memory is needed for the export
    layers = layer_table(network, recipe.size)

    made = export(network, recipe, checked.pixels)
    held = Side(split.rows[sides == checked_side], made.embedding)
    refuse_collapse(made.layer.logits(held.embedding.features), recipe)
    test = Side(split.rows[sides == "test"], made.embed(pixels.take((sides == "test").to_numpy())))
    # A middle layer treats training images much like new ones, so they can fill out a small validation side.
    lacking = max(0, _FAMILIAR_IMAGES - len(held.rows))
    familiar = np.concatenate([np.flatnonzero(sides == checked_side), np.flatnonzero(sides == "train")[:lacking]])
    groups = split.rows["group"].to_numpy()[familiar]
    detector = detector_of(made.embed, pixels.take(familiar), groups, held.embedding)
    done = finish(folder, followed, split, made.backbone, made.layer, detector, held, test, quantised=made.quantised)

    counts = np.bincount(train.labels, expected_draws(train.labels, train.lesions, sampling)).round().astype(int)
    drawn = dict(zip(done.card.classes, counts.tolist(), strict=True))
    remarks = problem_remarks(split, folder)
    one_of_each = np.unique(train.labels, return_index=True)[1][:_AUGMENTED_CLASSES]
    findings = replace(done, history=pd.DataFrame(history), layers=layers, drawn=drawn, remarks=remarks)
    return findings, augmented_samples(train.pixels.read(one_of_each), recipe)


def _follow(recipe: Recipe, splits: Sequence[Dataset], pixels: Pixels) -> Run:
    """Train whichever split the first process names, from its checkpoint, until it sends the result."""
    own = [identify("split", split, recipe) for split in splits]
    while "scores" not in (message := json.loads(from_leader())):
        if message not in own:
            raise LesionlabError("This machine's data or recipe differs from the first machine's. Give each the same.")
        split = splits[own.index(message)]
        with scratch() as folder:
            checkpoint = Path(folder, _CHECKPOINT)
            if stored := from_leader():
                checkpoint.write_bytes(stored)
            fit(_sampling(recipe, split), examples(split, pixels, "train"), None, checkpoint)
    return Run(Path(message["folder"]), Scores.model_validate(message["scores"]))


def _is_a_papers(split: Dataset) -> bool:
    return bool((split.rows["side"] == PAPER_TEST).any())


def _sampling(recipe: Recipe, split: Dataset) -> Recipe:
    """Under a paper's protocol the rows are balanced already, before their split."""
    return recipe.model_copy(update={"per_class": 0}) if _is_a_papers(split) else recipe
