"""95% intervals that count groups. docs/scores.md gives the method and its measured coverage."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from lesionlab.metrics.estimates import Estimate

TAIL = 0.025


class Score(BaseModel):
    """A value and its 95% interval."""

    model_config = ConfigDict(frozen=True)

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.text(3)

    def text(self, digits: int) -> str:
        return f"{self.value:z.{digits}f} ({self.span(digits)})".replace("-", "−")

    def span(self, digits: int) -> str:
        """The interval alone. A dash beside a minus sign would be hard to read."""
        return f"{self.low:z.{digits}f}{' to ' if self.low < 0 else '–'}{self.high:z.{digits}f}".replace("-", "−")


def interval(estimate: Estimate | None) -> Score | None:
    """The estimate with its interval, from a Bayesian bootstrap of the groups (Rubin, "The Bayesian bootstrap", 1981).

    The closed form and the added group are ours. For a share of single images they give the exact interval of Clopper
    and Pearson (Biometrika 26, 1934).
    """
    if estimate is None:
        return None
    value, shares = estimate.value, estimate.shares.mean(axis=0)
    variance = float(np.square(estimate.influence.mean(axis=0)).sum())
    # A class of few groups hides part of its variance, and one of a single group hides all. That part is put back.
    hidden = np.square(np.square(estimate.shares).sum(axis=1) / len(estimate.terms)).sum() - (shares @ shares) ** 2
    variance += value * (1 - value) * max(float(hidden), 0)
    # The share of a typical group, where groups count by what they can add to the variance.
    unseen = float((shares**3).sum() / (shares**2).sum())
    return Score(value=value, low=_floor(value, variance, unseen), high=1 - _floor(1 - value, variance, unseen))


def _floor(value: float, variance: float, unseen: float) -> float:
    """The lower limit, from a Bayesian bootstrap of the groups and of one more that is wholly wrong.

    That group, whose share is `unseen`, stands for the errors that a small sample happened to miss. The bootstrap's
    mean and variance are known, so the beta distribution that has them takes the place of random draws.
    """
    from scipy.special import betaincinv

    if value < 1e-12:
        return 0.0
    kept, kept_squared = 1 / (1 + unseen), 1 / (1 + 2 * unseen)  # the moments of the real groups' total weight
    centre = value * kept
    spread = kept_squared * (variance * kept + value**2) - centre**2
    count = centre * (1 - centre) / spread - 1
    return min(float(betaincinv(centre * count, (1 - centre) * count, TAIL)), value) if count > 0 else 0.0
