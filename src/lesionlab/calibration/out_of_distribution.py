"""Fitting what a familiar image looks like."""

import numpy as np

from lesionlab.model.graph import Embedding, OodDetector

_AXES = 128
_FOLDS = 5
_MOST_IMAGES = 4000
_REFUSED = 0.01
_BLUR_SHARE = 0.5


def fit_ood_detector(embedding: Embedding, groups: np.ndarray) -> OodDetector:
    """A Gaussian over the images' textures, and a floor for their sharpness.

    The limit on distance comes from groups left out of the fit, so that about 1% of new lesions are past it.
    The distance is Mahalanobis's, as in Lee et al., "A simple unified framework for detecting out-of-distribution
    samples and adversarial attacks", 2018, under probabilistic PCA (Tipping and Bishop, 1999). The limit and the floor
    are ours.
    """
    step = -(-len(groups) // _MOST_IMAGES)
    textures = embedding.texture[::step].astype(float)
    folds = np.unique(groups[::step], return_inverse=True)[1] % _FOLDS
    held_out = np.concatenate(
        [_distances(textures[folds == fold], *_gaussian(textures[folds != fold])) for fold in np.unique(folds)]
    )
    # The largest of a few distances understates the tail, so the margin grows as the images get fewer.
    limit = max(np.quantile(held_out, 1 - _REFUSED) * (1 + 20 / len(held_out)), 1e-9)
    centre, scale, axes = _gaussian(textures)
    blur = _BLUR_SHARE * float(np.quantile(embedding.sharpness, _REFUSED))
    return OodDetector(centre, scale / np.sqrt(limit), axes, blur)


def _gaussian(textures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Probabilistic PCA, in the terms of `OodDetector`: the main axes keep their variances, and the rest share one."""
    from sklearn.utils.extmath import randomized_svd

    centre, spread = textures.mean(axis=0), textures.std(axis=0)
    spread = np.maximum(spread, max(0.3 * np.median(spread), 0.01 * spread.mean(), 1e-6))  # some channels are dead
    standard = (textures - centre) / spread
    count, width = standard.shape
    kept = max(1, min(_AXES, count // 8, width // 2))
    _, singular, directions = randomized_svd(standard, kept, random_state=0)
    variances = singular**2 / count
    rest = max((standard.var(axis=0).sum() - variances.sum()) / max(width - kept, 1), 1e-3)
    return centre, 1 / spread / np.sqrt(rest), directions.T * np.sqrt(1 - rest / np.maximum(variances, rest))


def _distances(textures: np.ndarray, centre: np.ndarray, scale: np.ndarray, axes: np.ndarray) -> np.ndarray:
    offsets = (textures - centre) * scale
    return np.square(offsets).sum(axis=1) - np.square(offsets @ axes).sum(axis=1)
