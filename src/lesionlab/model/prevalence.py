"""The class mix that a user asks probabilities to be re-weighted for."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from lesionlab.diagnoses import class_named
from lesionlab.errors import UsageError
from lesionlab.model.card import Card

Prevalence = str | Mapping[str, float] | None


def class_shares(card: Card, prevalence: Prevalence) -> np.ndarray | None:
    """Shares in the order of `card.classes`, from "training", "mel=0.1,nv=0.6,…" or a mapping; counts will do."""
    if prevalence is None:
        return None
    how = f'Give "training", or a number above 0 for each class: {",".join(f"{code}=…" for code in card.classes)}.'
    if isinstance(prevalence, str) and prevalence.strip().lower() == "training":
        prevalence = card.class_mix
    pairs = [part.split("=") for part in prevalence.split(",")] if isinstance(prevalence, str) else prevalence.items()
    try:
        named = [(class_named(name, card.classes), float(share)) for name, share in pairs]
    except ValueError as error:
        raise UsageError(f"Cannot read --prevalence {prevalence}. {how}") from error
    if twice := [code for code, count in Counter(code for code, _ in named).items() if count > 1]:
        raise UsageError(f"--prevalence gives {', '.join(twice)} twice. Give each class once.")
    given = dict(named)
    if set(given) != set(card.classes) or not all(0 < share < np.inf for share in given.values()):
        raise UsageError(f"--prevalence does not fit this model. {how}")
    shares = np.array([given[code] for code in card.classes])
    return shares / shares.sum()
