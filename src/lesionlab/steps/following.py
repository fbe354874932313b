"""Under torchrun, the first process runs the command and writes. The others only take their share of the steps."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError
from lesionlab.files import scratch
from lesionlab.metrics.scores import Scores
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.storage import CHECKPOINT, Run
from lesionlab.steps.splitting import pixels_of
from lesionlab.training.cluster import from_leader, joined, place
from lesionlab.training.hardware import find_hardware, training_settings
from lesionlab.training.loop import train_network
from lesionlab.training.loss import Examples


@contextmanager
def in_training() -> Iterator[None]:
    """Set up for training, and in touch with the other processes if there are any."""
    with training_settings(), joined(find_hardware().device):
        yield


def call_followers(recipe: Recipe, digests: pd.Series, train: Examples, checkpoint: Path) -> None:
    """Tell the other processes, if there are any, what to train on and from which weights."""
    if place()[1] > 1:
        arrays = {name: array.tolist() for name, array in vars(train).items() if name != "pixels"}
        from_leader(json.dumps([recipe.model_dump(mode="json"), digests.tolist(), arrays]).encode())
        from_leader(checkpoint.read_bytes() if checkpoint.exists() else b"")


def release_followers(run: Run) -> Run:
    from_leader(json.dumps({"folder": str(run.folder), "scores": run.scores.model_dump(mode="json")}).encode())
    return run


def follow(dataset: Dataset, recipe: Recipe) -> Run:
    """Train whatever the first process calls for, until it sends the finished run."""
    pixels, own = pixels_of(dataset, recipe), {digest: row for row, digest in enumerate(dataset.rows["digest"])}
    with in_training():
        while isinstance(message := json.loads(from_leader()), list):
            settings, digests, arrays = message
            if Recipe(**settings) != recipe or not own.keys() >= set(digests):
                raise LesionlabError(
                    "This machine's data or recipe differs from the first machine's. Give each the same."
                )
            chosen = pixels.take(np.array([own[digest] for digest in digests]))
            train = Examples(chosen, **{name: np.array(values) for name, values in arrays.items()})
            with scratch() as folder:
                if stored := from_leader():
                    (folder / CHECKPOINT).write_bytes(stored)
                train_network(recipe, train, None, folder / CHECKPOINT)
    return Run(Path(message["folder"]), Scores.model_validate(message["scores"]))
