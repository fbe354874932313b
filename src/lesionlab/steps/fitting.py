"""The steps that need PyTorch: training a split's network, exporting it, and describing how it was trained."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.diagnoses import spanned
from lesionlab.export.backbone import export_network
from lesionlab.files import write_csv
from lesionlab.model.embedding import Exported
from lesionlab.networks.classifier import Classifier, build_network, layer_table
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.runs.storage import CHECKPOINT, HISTORY
from lesionlab.splits.groups import lesion_numbers
from lesionlab.splits.split import Split
from lesionlab.steps.following import call_followers
from lesionlab.steps.splitting import pixels_of
from lesionlab.training.augmentation import augmented_samples
from lesionlab.training.checkpoint import History
from lesionlab.training.loop import refuse_collapse, train_network
from lesionlab.training.loss import Examples

_AUGMENTED_CLASSES = 7


@dataclass(frozen=True)
class Trained:
    network: Classifier
    recipe: Recipe  # as it was followed


def fit(folder: Path, recipe: Recipe, split: Split) -> Trained:
    """Train on the split's training side, or go on from the folder's checkpoint."""
    train = examples(split, recipe, "train")
    validation = examples(split, recipe, "validation") if "validation" in split.sides else None
    call_followers(recipe, split.rows("train")["digest"], train, folder / CHECKPOINT)

    def write_history(history: History) -> None:
        write_csv(folder / HISTORY, list(history[0]), (list(row.values()) for row in history))

    learner, history = train_network(recipe, train, validation, folder / CHECKPOINT, write_history)
    write_history(history)
    return Trained(learner.averaged, learner.recipe)


def export(trained: Trained, split: Split, checked_on: str = "validation") -> Exported:
    """The network in ONNX, once one side's images show that it gives PyTorch's answers, and more than one class."""
    sample = pixels_of(split.dataset, trained.recipe).take(split.sides[checked_on])
    exported = export_network(trained.network, trained.recipe, sample)
    refuse_collapse(exported.logits(sample), trained.recipe)
    return replace(exported, licence=trained.network.licence)


def with_training(result: Result, recipe: Recipe) -> Result:
    """The result, with what its pages show of the training. None of that needs the weights."""
    assert result.split
    train, classes = examples(result.split, recipe, "train"), result.split.classes
    drawn = np.bincount(train.labels, train.draws(recipe)).round().astype(int)
    one_of_each = np.unique(train.labels, return_index=True)[1][:_AUGMENTED_CLASSES]
    return replace(
        result,
        layers=layer_table(build_network(recipe, len(classes), load_weights=False), recipe.size),
        drawn=dict(zip(_labels(result.split), drawn.tolist(), strict=True)),
        augmented=augmented_samples(train.pixels.read(one_of_each), recipe),
    )


def _labels(split: Split) -> list[str]:
    """The classes, and then the training side's labels that span several."""
    return [*split.classes, *sorted(set(split.rows("train")["label"]) - set(split.classes))]


def examples(split: Split, recipe: Recipe, side: str) -> Examples:
    """One side, as the training loop takes it. Only training can use a label that spans several classes."""
    rows, classes = split.rows(side), split.classes
    labels = _labels(split) if side == "train" else classes
    rows = rows[rows["label"].isin(labels)]
    sources = split.training_sources if side == "train" else split.sources
    return Examples(
        pixels_of(split.dataset, recipe).take(rows.index.to_numpy()),
        pd.Index(labels).get_indexer(rows["label"]),
        np.array([np.isin(classes, spanned(label, classes)) for label in labels]),
        rows.groupby([lesion_numbers(split.dataset)[rows.index], "label"]).ngroup().to_numpy(),
        np.unique(sources[rows.index], return_inverse=True)[1],
        (rows["kind"] == "clinical").to_numpy(),
    )
