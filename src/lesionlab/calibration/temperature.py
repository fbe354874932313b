"""The two numbers that calibrate a network: t and a in `logits × t − a × log(class mix)`."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

_RAREST = 1e-12  # keeps the logarithm of an empty class finite
_IMPOSSIBLE = -1e12  # a logit; -inf times a target of 0 would be NaN
_HALF_SAY = 50  # a source of this many effective images counts half as much as a very large one


def calibrated(logits: np.ndarray, t: float, a: float, class_mix: np.ndarray) -> np.ndarray:
    """Probabilities (N, K) for equally likely classes."""
    return softmax(np.asarray(logits, float) * t - a * _log(class_mix), axis=1)


def fit_calibration(
    logits: np.ndarray, truth: np.ndarray, class_mix: np.ndarray, sources: np.ndarray | None = None
) -> tuple[float, float]:
    """The t and a that give validation logits (N, K) and class positions (N,) the least class-balanced log loss.

    t is temperature scaling (Guo et al., "On calibration of modern neural networks", 2017), and a is post-hoc logit
    adjustment (Menon et al., "Long-tail learning via logit adjustment", 2021). The rest is ours: the less data there
    is, the nearer they stay to 1 and 0, which change nothing. Classes are balanced within each of the `sources` (N,).
    Rows whose truth is -1 are passed over. t is always positive.
    """
    known = truth >= 0
    if not known.any():
        return 1.0, 0.0
    logits, truth, log_mix = log_softmax(np.asarray(logits, float)[known], axis=1), truth[known], _log(class_mix)
    source = np.zeros_like(truth) if sources is None else np.unique(np.asarray(sources)[known], return_inverse=True)[1]
    counts = np.zeros((source.max() + 1, len(log_mix)))
    np.add.at(counts, (source, truth), 1)
    weights = _weights(1 / counts[source, truth], source)
    # A source that lacks a class would teach that the class is rare. So its images choose among the others only.
    rivals = ((counts > 0) | ~counts.any(axis=0))[source]
    ruled_out = np.where(rivals, 0, _IMPOSSIBLE)
    # Laplace's rule: N right answers show an error rate of 1 / (N + 2), not of 0.
    doubt, others = 1 / (len(truth) + 2), rivals.sum(axis=1, keepdims=True) - 1
    right = np.arange(len(log_mix)) == truth[:, None]
    targets = np.where(right, 1 - doubt * (others > 0), rivals * doubt / np.maximum(others, 1))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        t, a = np.exp(point[0]), point[1]
        logs = log_softmax(logits * t - a * log_mix + ruled_out, axis=1)
        excess = weights[:, None] * (np.exp(logs) - targets)
        slope = np.array([t * (excess * logits).sum(), -(excess * log_mix).sum()])
        # The last terms are a standard normal prior on log t and a.
        return -weights @ (targets * logs).sum(axis=1) + point @ point / 2, slope + point

    best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[(-12, 6), (-10, 10)]).x
    return float(np.exp(best[0])), float(best[1])


def _weights(balanced: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Class-balancing weights, scaled so that large sources count alike, and so that they sum to their effective size.

    The effective size of weights w is (Σw)² / Σw² (Kish, "Survey sampling", 1965).
    """
    totals = np.bincount(source, balanced)
    sizes = totals**2 / np.bincount(source, balanced**2)
    scales = sizes / (sizes + _HALF_SAY) / totals
    weights = balanced * (scales / scales.max())[source]
    return weights * (weights.sum() / np.square(weights).sum())


def _log(class_mix: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.asarray(class_mix, float), _RAREST))
