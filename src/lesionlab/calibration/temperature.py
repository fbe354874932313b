"""The two numbers that calibrate a network: t and a in `logits × t − a × log(class mix)`."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

_RAREST = 1e-12  # keeps the logarithm of an empty class finite


def calibrated(logits: np.ndarray, t: float, a: float, class_mix: np.ndarray) -> np.ndarray:
    """Probabilities (N, K) for equally likely classes."""
    return softmax(np.asarray(logits, float) * t - a * _log(class_mix), axis=1)


def fit_calibration(logits: np.ndarray, truth: np.ndarray, class_mix: np.ndarray) -> tuple[float, float]:
    """The t and a that give validation logits (N, K) and class positions (N,) the least class-balanced log loss.

    The less data there is, the nearer they stay to 1 and 0, which change nothing. t is always positive.
    """
    logits, log_mix = log_softmax(np.asarray(logits, float), axis=1), _log(class_mix)
    weights = 1 / np.bincount(truth)[truth]
    weights *= weights.sum() / np.square(weights).sum()  # they now sum to the effective number of images
    # Laplace's rule: N right answers show an error rate of 1 / (N + 2), not of 0.
    doubt = 1 / (len(truth) + 2)
    targets = np.where(np.arange(len(log_mix)) == truth[:, None], 1 - doubt, doubt / max(len(log_mix) - 1, 1))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        t, a = np.exp(point[0]), point[1]
        logs = log_softmax(logits * t - a * log_mix, axis=1)
        excess = weights[:, None] * (np.exp(logs) - targets)
        slope = np.array([t * (excess * logits).sum(), -(excess * log_mix).sum()])
        # The last terms are a standard normal prior on log t and a.
        return -weights @ (targets * logs).sum(axis=1) + point @ point / 2, slope + point

    best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-12, 6), (-10, 10)]).x
    return float(np.exp(best[0])), float(best[1])


def _log(class_mix: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.asarray(class_mix, float), _RAREST))
