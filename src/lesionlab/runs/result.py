"""What a run found: all that its files and pages are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import name_of
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import Scores
from lesionlab.model.card import Card
from lesionlab.splits.split import Split

PAPER_TEST = "paper test"  # the leaky side that only `reproduce` makes


@dataclass(frozen=True)
class Paper:
    """A paper's claimed accuracy, and the scores on its own leaky test."""

    name: str
    claimed: float | None
    protocol: Scores
    copied_share: float  # of the paper's test images, those with a copy or another photograph in training

    @property
    def claimant(self) -> str:
        """LCNet's paper gives no score."""
        return "LCNet's notebook" if self.name == "LCNet" else f"the {self.name} paper"


@dataclass(frozen=True)
class Result:
    """A model's scores on unseen images and, where a run made the model, how it did so."""

    card: Card  # with `folds`, the first fold's
    scores: Scores  # with `folds`, pooled out of fold
    outcomes: Outcomes
    dataset: Dataset
    split: Split | None = None
    history: pd.DataFrame | None = None  # as history.csv
    layers: Sequence[Mapping[str, Any]] = ()  # name, kind, shape (channels first) and parameters
    drawn: Mapping[str, int] | None = None  # each class's images in an epoch, after balancing
    augmented: np.ndarray | None = None  # (images, 1 + variants, S, S, 3) uint8; the first column is unchanged
    folds: Sequence[Scores] = ()
    paper: Paper | None = None
    remarks: Sequence[str] = ()  # sentences that hold no file name

    @property
    def title(self) -> str:
        if self.scores.sources:
            return f"Each of {len(self.folds)} sources held out"
        if self.folds:
            return f"Cross-validation in {len(self.folds)} folds"
        if self.paper:
            return f"The {self.paper.name} paper, reproduced"
        if self.split is None:
            return "Evaluation"
        return "Adapted model" if self.card.adapted else f"Run of the {self.card.recipe['name']} recipe"

    @property
    def has_thresholds(self) -> bool:
        """A paper's model has no validation side, so it refers everything and lists every class."""
        return self.paper is None and bool(self.card.images.get("validation"))

    def name(self, code: str) -> str:
        """The full name of a class of the model or of the data."""
        return self.card.names.get(code) or name_of(code)
