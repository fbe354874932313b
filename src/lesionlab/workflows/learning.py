"""Training one split into a run folder: the part of `train`, `reproduce` and `tune` that needs PyTorch."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import Dataset
from lesionlab.files import write_csv
from lesionlab.images.cache import Pixels
from lesionlab.networks.classifier import layer_table
from lesionlab.recipes.schema import Recipe
from lesionlab.report.run_report import Findings
from lesionlab.scoring.strangeness import fit_familiarity
from lesionlab.training.augmentation import augmented_samples
from lesionlab.training.export import export
from lesionlab.training.loop import Examples, History, fit, refuse_collapse
from lesionlab.training.sampling import expected_draws
from lesionlab.workflows.finishing import Side, class_indices, finish, trained_classes
from lesionlab.workflows.runs import problem_remarks, write_plan


def examples(split: Dataset, pixels: Pixels, side: str) -> Examples:
    chosen = (split.rows["side"] == side).to_numpy()
    rows = split.rows[chosen]
    # A patient's group holds several lesions, so the lesion id counts where there is one.
    lesions = pd.factorize(rows["lesion"].where(rows["lesion"] != "", rows["group"]) + "/" + rows["label"])[0]
    return Examples(pixels.take(chosen), class_indices(rows, trained_classes(split)), lesions)


def learn(
    folder: Path, recipe: Recipe, split: Dataset, pixels: Pixels, checked_side: str = "validation"
) -> tuple[Findings, np.ndarray]:
    """Train or resume, and write the model. Returns what the report shows, and augmented samples for the gallery."""
    write_plan(folder, recipe, split)
    train, checked = examples(split, pixels, "train"), examples(split, pixels, checked_side)

    def write_history(history: History) -> None:
        write_csv(folder / "history.csv", list(history[0]), (list(row.values()) for row in history))

    validation = checked if checked_side == "validation" else None
    # Under a paper's protocol the rows are balanced already, before their split.
    sampling = recipe if validation else recipe.model_copy(update={"per_class": 0})
    learner, history = fit(sampling, train, validation, folder / "checkpoint.safetensors", write_history)
    write_history(history)
    network = learner.averaged
    del learner  # the optimizer's memory is needed for the export
    layers = layer_table(network, recipe.size)

    exported = export(network, recipe, checked.pixels)
    sides = split.rows["side"]
    held = Side(split.rows[sides == checked_side], exported.embedding)
    refuse_collapse(exported.layer.logits(held.embedding.features), recipe)
    test = Side(split.rows[sides == "test"], exported.embed(pixels.take((sides == "test").to_numpy())))
    familiarity = fit_familiarity(held.embedding, held.rows["group"].to_numpy())
    done = finish(
        folder, recipe, split, exported.body, exported.layer, familiarity, held, test, quantised=exported.quantised
    )

    drawn = np.bincount(train.labels, expected_draws(train.labels, train.lesions, sampling)).round().astype(int)
    findings = replace(
        done,
        history=pd.DataFrame(history),
        layers=layers,
        drawn=dict(zip(done.card.classes, drawn.tolist(), strict=True)),
        remarks=problem_remarks(split, folder),
    )
    one_of_each = np.unique(train.labels, return_index=True)[1][:7]
    return findings, augmented_samples(train.pixels.read(one_of_each), recipe)
