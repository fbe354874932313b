"""The loss: cross-entropy, with what it does about class mixes, sources and labels that span several classes."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from lesionlab.datasets.sources import source_mixes
from lesionlab.images.cache import Pixels
from lesionlab.recipes.schema import Recipe
from lesionlab.training.sampling import expected_draws


@dataclass(frozen=True)
class Examples:
    """One side's N images, for a model of K classes."""

    pixels: Pixels
    labels: np.ndarray  # (N,) a class's position or, from K on, a label that spans several
    spans: np.ndarray  # (labels, K) bool: the classes that each label allows
    lesions: np.ndarray  # (N,)
    sources: np.ndarray  # (N,) numbered from 0
    clinical: np.ndarray  # (N,) bool: a clinical photograph

    def draws(self, recipe: Recipe) -> np.ndarray:
        """How often, on average, an epoch draws each image."""
        sizes = np.bincount(self.sources, expected_draws(self.labels, self.lesions, recipe))[self.sources]
        emphasis = np.where(self.clinical, recipe.clinical_weight, 1) / sizes**recipe.balance_sources
        return expected_draws(self.labels, self.lesions, recipe, emphasis)

    @property
    def cells(self) -> np.ndarray:
        """Each image's row in `loss_terms`."""
        return self.sources * len(self.spans) + self.labels


def loss_terms(train: Examples, expected: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair of a source and a label: offsets to the logits (K,), the log of its span (K,), and its weight.

    The adjusted loss adds the log of the drawn class mix (Menon et al., "Long-tail learning via logit adjustment",
    2021), so that the bare logits suit equally likely classes. With each source's own mix, a network gains nothing by
    recognising the camera. `expected` is how often an epoch draws each image.
    """
    (labels, classes), sources = train.spans.shape, train.sources.max() + 1
    drawn = np.bincount(train.cells, expected, sources * labels).reshape(sources, labels)
    label_mix = drawn.sum(axis=0) / drawn.sum()
    # A label that spans classes counts toward them as they are common.
    parts = train.spans * label_mix[:classes]
    parts /= parts.sum(axis=1, keepdims=True)
    mixes = source_mixes(drawn @ parts) if recipe.adjust_sources else np.tile(label_mix @ parts, (sources, 1))
    offsets = np.log(mixes) * (recipe.loss == "adjusted")
    weights = 1 / (2 * label_mix) if recipe.loss == "weighted" else np.ones(labels)
    return (
        offsets.repeat(labels, axis=0),
        np.tile(np.where(train.spans, 0, -np.inf), (sources, 1)),
        np.tile(weights, sources),
    )


def cross_entropy(logits: Tensor, offsets: Tensor, spans: Tensor, weights: Tensor) -> Tensor:
    """The mean of each image's weighted loss: minus the log of the summed probability of the classes in its span."""
    return (-((logits.float() + offsets).log_softmax(dim=1) + spans).logsumexp(dim=1) * weights).mean()
