"""What a run found: all that its files and pages are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lesionlab.diagnoses import name_of
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import Scores
from lesionlab.model.card import Card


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

    title: str
    card: Card  # with `folds`, the first fold's
    scores: Scores  # with `folds`, pooled out of fold
    outcomes: Outcomes
    split: pd.DataFrame | None = None  # a Dataset's rows with `side`; `attrs["brought"]` lists the sides the user gave
    history: pd.DataFrame | None = None  # as history.csv
    layers: Sequence[Mapping[str, Any]] = ()  # name, kind, shape (channels first) and parameters
    drawn: Mapping[str, int] | None = None  # each class's images in an epoch, after balancing
    folds: Sequence[Scores] = ()
    paper: Paper | None = None
    remarks: Sequence[str] = ()  # sentences that hold no file name

    @property
    def has_thresholds(self) -> bool:
        """A paper's model has no validation side, so it refers everything and lists every class."""
        return self.paper is None and bool(self.card.images.get("validation"))

    def name(self, code: str) -> str:
        """The full name of a class of the model or of the data."""
        return self.card.names.get(code) or name_of(code)
