"""From the graph's outputs to answers: the one place where diagnosis, candidates and referral are decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lesionlab.model.card import Card

type Mix = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Answers:
    """The answers for N images and K classes, unfamiliar images included."""

    classes: Sequence[str]
    probabilities: np.ndarray  # (N, K), for classes in the shares `mix`
    candidates: np.ndarray  # (N, K) bool
    unfamiliar: np.ndarray  # (N,) bool
    malignant: np.ndarray | None  # (N,); None if a class has unknown malignancy
    refer: np.ndarray | None  # (N,) bool
    mix: Mix | None = None  # (K,); None for equally likely classes


def reweight(probabilities: np.ndarray, mix: Mix, carried: Mix | None) -> np.ndarray:
    """Probabilities for classes in the shares `carried` (None: equally likely), turned into those for `mix`."""
    weighted = probabilities * np.asarray(mix)
    if carried is not None:
        weighted /= np.maximum(carried, 1e-12)
    return weighted / np.maximum(weighted.sum(axis=1, keepdims=True), np.finfo(float).tiny)


def malignant_share(
    probabilities: np.ndarray, classes: Sequence[str], malignancy: Mapping[str, bool | None]
) -> np.ndarray | None:
    """The summed probability of the malignant classes, or None if any class's malignancy is unknown."""
    flags = [malignancy.get(code) for code in classes]
    return None if None in flags else probabilities[:, np.array(flags)].sum(axis=1).clip(max=1)


def decide(card: Card, probabilities: np.ndarray, ood_scores: np.ndarray, mix: np.ndarray | None = None) -> Answers:
    """Answers from the graph's outputs. `mix` re-weights the probabilities; it never moves the referral."""
    probabilities = probabilities.astype(float)
    shown = probabilities if mix is None else reweight(probabilities, mix, card.carried_mix)
    candidates = probabilities >= np.array([card.thresholds.candidates[code] for code in card.classes])
    for ranking in (probabilities, shown):
        candidates[np.arange(len(ranking)), ranking.argmax(axis=1)] = True
    malignant = malignant_share(probabilities, card.classes, card.malignancy)
    cut_off = card.thresholds.refer
    return Answers(
        classes=card.classes,
        probabilities=shown,
        candidates=candidates,
        unfamiliar=~(ood_scores <= 1),  # NaN is unfamiliar too
        malignant=malignant_share(shown, card.classes, card.malignancy),
        refer=None if malignant is None or cut_off is None else malignant >= cut_off,
        mix=card.carried_mix if mix is None else mix,
    )
