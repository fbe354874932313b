"""What a run found: all that its files and pages are made from."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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
_AUGMENTATIONS = (
    "rotation",
    "flips",
    "stretch",
    "shift",
    "colour",
    "tint",
    "noise",
    "border",
    "gamma",
    "blur",
    "vignette",
    "jpeg",
)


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
    given_model: str | None = None  # the path of the model that was evaluated or adapted; private
    by_ids: bool = False  # whether the lesions that that model had seen were also looked for by their ids
    date: datetime.date = field(default_factory=datetime.date.today)
    # The rest is filled in when a run is read back.
    fold_cards: Sequence[Card] = ()
    fold_splits: Sequence[Split] = ()
    digests: Mapping[str, str] = field(default_factory=dict)  # of the "images", the "given model" and the "model" made
    recorded: bool = True  # False for a run from before facts.json: its ids, options and layers are not known
    knows_model: bool = True  # False for such an evaluation whose model is gone: `card` has only what its answers show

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

    @property
    def cards(self) -> Sequence[Card]:
        """Those of every model whose answers were scored."""
        return self.fold_cards or [self.card]

    @property
    def splits(self) -> Sequence[Split]:
        """The run's one split, or each fold's. An evaluation has none."""
        return [self.split] if self.split else self.fold_splits

    @property
    def is_augmented(self) -> bool:
        """Whether training changed its images at random."""
        recipe = self.card.recipe
        return any(map(recipe.get, _AUGMENTATIONS)) or len(set(recipe.get("zoom", ()))) > 1

    def name(self, code: str) -> str:
        """The full name of a class of the model or of the data."""
        return self.card.names.get(code) or name_of(code)
