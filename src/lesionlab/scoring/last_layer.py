"""A new last layer on fixed features."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from lesionlab.model.graph import LastLayer

_INVERSE_PENALTIES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


def fit_last_layer(features: np.ndarray, truth: np.ndarray, training: np.ndarray) -> LastLayer:
    """Class-balanced logistic regression on the `training` rows, with the penalty that does best on the others."""
    centre, scale = features[training].mean(axis=0), features[training].std(axis=0)
    scale = np.maximum(scale, max(0.1 * scale.mean(), 1e-6))
    scaled = (features - centre) / scale
    weights = compute_sample_weight("balanced", truth[~training])
    regression = LogisticRegression(class_weight="balanced", max_iter=200, warm_start=True)
    fits = []
    for inverse_penalty in _INVERSE_PENALTIES:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.set_params(C=inverse_penalty).fit(scaled[training], truth[training])
        loss = log_loss(truth[~training], regression.predict_proba(scaled[~training]), sample_weight=weights)
        fits.append((loss, regression.coef_.T / scale[:, None], regression.intercept_.copy()))
    _, slopes, bias = min(fits, key=lambda fit: fit[0])
    if slopes.shape[1] == 1:  # for two classes scikit-learn gives the second one's log odds
        slopes, bias = slopes * [-0.5, 0.5], bias * [-0.5, 0.5]
    return LastLayer(slopes.astype(float), bias - centre @ slopes)
