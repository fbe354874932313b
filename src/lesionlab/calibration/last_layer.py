"""A new last layer on fixed features."""

import warnings

import numpy as np
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from lesionlab.datasets.sources import source_mixes
from lesionlab.model.graph import LastLayer

_PENALTIES = (10_000 / 3, 1000, 1000 / 3, 100, 100 / 3, 10, 10 / 3, 1)
_FOLDS = 5


def fit_last_layer(
    features: np.ndarray, truth: np.ndarray, training: np.ndarray, groups: np.ndarray, sources: np.ndarray | None = None
) -> tuple[LastLayer, np.ndarray]:
    """Class-balanced logistic regression on the `training` rows, with the penalty that does best on the others.

    Also each training row's logits from a layer fitted without its group: NaN where that would lack a class.
    With `sources`, rows are weighted so that each source has the pooled class mix, and its camera tells nothing.
    """
    weights = compute_sample_weight("balanced", truth[~training])

    def loss(layer: LastLayer) -> float:
        logs = log_softmax(layer.logits(features[~training]), axis=1)
        return -weights @ logs[np.arange(len(logs)), truth[~training]]

    x, y = features[training], truth[training]
    source = np.zeros_like(y) if sources is None else np.unique(sources[training], return_inverse=True)[1]
    counts = np.zeros((source.max() + 1, y.max() + 1))
    np.add.at(counts, (source, y), 1)
    evening = (counts.sum(axis=0) / len(y) / source_mixes(counts)).round(12)[source, y]
    layers = {penalty: _regression(x, y, evening, penalty) for penalty in _PENALTIES}
    best = min(layers, key=lambda penalty: loss(layers[penalty]))
    folds = np.unique(groups[training], return_inverse=True)[1] % _FOLDS
    out_of_fold = np.full((len(y), y.max() + 1), np.nan)
    for fold in np.unique(folds):
        if set(y[rest := folds != fold]) == set(y):
            out_of_fold[~rest] = _regression(x[rest], y[rest], evening[rest], best).logits(x[~rest])
    return layers[best], out_of_fold


@threadpool_limits.wrap(1)  # the products are too small to share out
def _regression(features: np.ndarray, truth: np.ndarray, weights: np.ndarray, penalty: float) -> LastLayer:
    centre, scale = features.mean(axis=0), features.std(axis=0)
    scale = np.maximum(scale, max(0.1 * scale.mean(), 1e-6))
    regression = LogisticRegression(alpha=penalty, class_weight="balanced")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        regression.fit((features - centre) / scale, truth, weights)
    slopes, bias = regression.coef_.T / scale[:, None], regression.intercept_
    if slopes.shape[1] == 1:  # for two classes scikit-learn gives the second one's log odds
        slopes, bias = slopes * [-0.5, 0.5], bias * [-0.5, 0.5]
    return LastLayer(slopes.astype(float), bias - centre @ slopes)
