"""Whether the probability of malignancy can be taken at its word: the Brier score, calibration slope and intercept."""

import numpy as np

from lesionlab.metrics.estimates import ratio
from lesionlab.metrics.intervals import TAIL, Score, interval
from lesionlab.metrics.outcomes import Malignant

FEWEST_GROUPS = 5  # on each side, for a slope or an intercept
SUREST = 1e-6  # a probability of 0 or 1 has no log odds, so it counts as this far from there


def brier(of: Malignant) -> Score | None:
    """The mean squared gap between the probability and the truth."""
    if of.risk is None:
        return None
    known = of.positive | of.negative
    return interval(ratio(known * np.square(of.risk - of.positive), known, of.groups))


def calibration_slope(of: Malignant) -> Score | None:
    """The slope of a logistic regression of the truth on the probability's log odds.

    Slope and intercept are as in Van Calster et al., "Calibration: the Achilles heel of predictive analytics", 2019.
    """
    if (rows := _rows(of)) is None:
        return None
    log_odds, truth, groups = rows
    # Where one cut-off parts the two sides, a steeper line always fits better.
    if min(log_odds[truth].max(), log_odds[~truth].max()) <= max(log_odds[truth].min(), log_odds[~truth].min()):
        return None
    standard = (log_odds - log_odds.mean()) / log_odds.std()
    found = _coefficient(np.column_stack([standard, np.ones(len(truth))]), np.zeros(len(truth)), truth, groups)
    return found and Score(**{key: number / log_odds.std() for key, number in found})


def calibration_intercept(of: Malignant) -> Score | None:
    """That regression's intercept with the slope held at 1: calibration in the large."""
    if (rows := _rows(of)) is None:
        return None
    log_odds, truth, groups = rows
    return _coefficient(np.ones((len(truth), 1)), log_odds, truth, groups)


def _rows(of: Malignant) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The log odds, truth and group of each image whose malignancy is known."""
    if of.risk is None or min(len(np.unique(of.groups[side])) for side in (of.positive, of.negative)) < FEWEST_GROUPS:
        return None
    known = of.positive | of.negative
    risk = of.risk[known].clip(SUREST, 1 - SUREST)
    return np.log(risk / (1 - risk)), of.positive[known], np.unique(of.groups[known], return_inverse=True)[1]


def _coefficient(columns: np.ndarray, offset: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> Score | None:
    """The first coefficient of a logistic regression. Its variance is from leaving out each group in turn.

    That is the corrected sandwich of Mancl and DeRouen (Biometrics 57, 2001). The degrees of freedom are ours.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit, stdtrit

    sign = np.where(truth, 1, -1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = sign * (columns @ weights + offset)
        return -log_expit(margins).mean(), -(sign * expit(-margins)) @ columns / len(truth)

    weights = minimize(loss, np.zeros(columns.shape[1]), jac=True, tol=1e-10).x
    fitted, size = expit(columns @ weights + offset), (groups.max() + 1, columns.shape[1])
    pull, curvature = np.zeros(size), np.zeros((*size, size[1]))
    np.add.at(pull, groups, columns * (truth - fitted)[:, None])
    np.add.at(curvature, groups, np.einsum("n,ni,nj->nij", fitted * (1 - fitted), columns, columns))
    others = curvature.sum(axis=0) - curvature
    if np.linalg.det(others).min() < 1e-9 * np.linalg.det(curvature.sum(axis=0)):
        return None  # one group decides it
    # One Newton step stands for each fit without a group.
    moves = np.square(np.linalg.solve(others, pull[..., None])[:, 0, 0])
    # A good model's fit rests on its few errors, so the degrees of freedom count the groups that move it.
    freedom = moves.sum() ** 2 / np.square(moves).sum()
    value, reach = weights[0], stdtrit(freedom, 1 - TAIL) * np.sqrt(moves.sum())
    return Score(value=value, low=value - reach, high=value + reach)
