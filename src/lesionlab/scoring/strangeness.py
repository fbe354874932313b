"""Fitting what a familiar image looks like."""

import numpy as np

from lesionlab.model.graph import Embedding, Familiarity

_AXES = 128
_FOLDS = 5
_MOST_IMAGES = 4000
_REFUSED = 0.005
_BLUR_SHARE = 0.5


def fit_familiarity(embedding: Embedding, groups: np.ndarray) -> Familiarity:
    """A Gaussian over the features of images that the network was not trained on, and a floor for sharpness.

    The limit on distance comes from groups left out of the fit, so that about 0.5% of new lesions pass it.
    """
    step = -(-len(groups) // _MOST_IMAGES)
    features = embedding.features[::step].astype(float)
    unit = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-9)
    folds = np.unique(groups[::step], return_inverse=True)[1] % _FOLDS
    if folds.max() == 0:
        folds = np.arange(len(unit)) % _FOLDS
    held_out = np.concatenate(
        [_distances(unit[folds == fold], *_gaussian(unit[folds != fold])) for fold in np.unique(folds)]
    )
    # The largest of a few distances understates the tail, so the margin grows as the images get fewer.
    limit = max(np.quantile(held_out, 1 - _REFUSED) * (1 + 50 / len(held_out)), 1e-9)
    centre, axes, spread = _gaussian(unit)
    blur = _BLUR_SHARE * float(np.quantile(embedding.sharpness, _REFUSED))
    return Familiarity(centre, axes / np.sqrt(limit), spread / limit, blur)


def _gaussian(unit: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Probabilistic PCA, in the terms of `Familiarity`: the main axes keep their variances, and the rest share one."""
    from sklearn.utils.extmath import randomized_svd

    centre = unit.mean(axis=0)
    count, width = unit.shape
    kept = max(1, min(_AXES, count // 8, width // 2))
    _, singular, directions = randomized_svd(unit - centre, kept, random_state=0)
    variances = singular**2 / count
    rest = max((unit.var(axis=0).sum() - variances.sum()) / max(width - kept, 1), 1e-3 * variances.mean(), 1e-9)
    return centre, directions.T * np.sqrt(1 / rest - 1 / np.maximum(variances, rest)), 1 / rest


def _distances(unit: np.ndarray, centre: np.ndarray, axes: np.ndarray, spread: float) -> np.ndarray:
    offsets = unit - centre
    return np.square(offsets).sum(axis=1) * spread - np.square(offsets @ axes).sum(axis=1)
