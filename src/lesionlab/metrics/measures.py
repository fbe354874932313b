"""Which images each score is about. `score` and `compare` both take their definitions from here.

Class scores use the images whose label the model knows. Referral scores use those whose malignancy is known.
"""

from collections.abc import Callable

import numpy as np

from lesionlab.metrics import estimates
from lesionlab.metrics.estimates import Estimate, mean, share
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.model.answers import reweight


def sides(outcomes: Outcomes, index: int) -> tuple[np.ndarray, np.ndarray]:
    """The images of one class, and those of the model's other classes."""
    positive = outcomes.truth == index
    return positive, (outcomes.truth >= 0) & ~positive


def sensitivity(outcomes: Outcomes, index: int) -> Estimate | None:
    return share(outcomes.diagnosis == index, outcomes.truth == index, outcomes.groups)


def specificity(outcomes: Outcomes, index: int) -> Estimate | None:
    return share(outcomes.diagnosis != index, sides(outcomes, index)[1], outcomes.groups)


def precision(outcomes: Outcomes, index: int) -> Estimate | None:
    return share(outcomes.truth == index, (outcomes.diagnosis == index) & (outcomes.truth >= 0), outcomes.groups)


def f1(outcomes: Outcomes, index: int) -> Estimate | None:
    return estimates.f1(outcomes.diagnosis == index, *sides(outcomes, index), outcomes.groups)


def class_auc(outcomes: Outcomes, index: int) -> Estimate | None:
    return estimates.auc(outcomes.answers.probabilities[:, index], *sides(outcomes, index), outcomes.groups)


def average_precision(outcomes: Outcomes, index: int) -> Estimate | None:
    probability = outcomes.answers.probabilities[:, index]
    return estimates.average_precision(probability, *sides(outcomes, index), outcomes.groups)


def class_coverage(outcomes: Outcomes, index: int) -> Estimate | None:
    return share(outcomes.answers.candidates[:, index], outcomes.truth == index, outcomes.groups)


def balanced_accuracy(outcomes: Outcomes) -> Estimate | None:
    return _over_classes(sensitivity, outcomes)


def macro_f1(outcomes: Outcomes) -> Estimate | None:
    return _over_classes(f1, outcomes)


def auc(outcomes: Outcomes) -> Estimate | None:
    return _over_classes(class_auc, outcomes)


def accuracy(outcomes: Outcomes) -> Estimate | None:
    return share(outcomes.diagnosis == outcomes.truth, outcomes.truth >= 0, outcomes.groups)


def accuracy_at_mix(outcomes: Outcomes) -> Estimate | None:
    """Accuracy once the probabilities are re-weighted for the training data's class mix."""
    if not outcomes.class_mix:
        return None
    mix = [outcomes.class_mix[code] for code in outcomes.answers.classes]
    diagnosis = reweight(outcomes.answers.probabilities, mix, outcomes.answers.mix).argmax(axis=1)
    return share(diagnosis == outcomes.truth, outcomes.truth >= 0, outcomes.groups)


def coverage(outcomes: Outcomes) -> Estimate | None:
    covered = outcomes.answers.candidates[np.arange(len(outcomes)), outcomes.truth]
    return share(covered, outcomes.truth >= 0, outcomes.groups)


def unfamiliar(outcomes: Outcomes) -> Estimate | None:
    return share(outcomes.answers.unfamiliar, np.ones(len(outcomes)), outcomes.groups)


def referral_sensitivity(outcomes: Outcomes) -> Estimate | None:
    referred = outcomes.referred
    return None if referred is None else share(referred, outcomes.is_malignant, outcomes.groups)


def referral_specificity(outcomes: Outcomes) -> Estimate | None:
    referred = outcomes.referred
    return None if referred is None else share(~referred, outcomes.is_benign, outcomes.groups)


def referral_auc(outcomes: Outcomes) -> Estimate | None:
    if outcomes.answers.malignant is None:
        return None
    return estimates.auc(outcomes.answers.malignant, outcomes.is_malignant, outcomes.is_benign, outcomes.groups)


def headline(outcomes: Outcomes) -> str | None:
    """The key of the score that sums up a result, and decides a comparison. None if no score can.

    A model can do well on some classes by never naming the others. So balanced accuracy needs two classes, which hold
    at least half of all the images, half of the malignant ones and half of the benign ones.
    """
    classified = outcomes.truth >= 0
    kinds = (np.ones_like(classified), outcomes.is_malignant, outcomes.is_benign)
    if len(set(outcomes.truth[classified])) > 1 and all(2 * classified[kind].sum() >= kind.sum() for kind in kinds):
        return "balanced_accuracy"
    return "referral_auc" if referral_auc(outcomes) else None


def _over_classes(measure: Callable[[Outcomes, int], Estimate | None], outcomes: Outcomes) -> Estimate | None:
    # In the order of their codes, so that two models' terms pair up however each orders its classes.
    return mean(measure(outcomes, index) for index in np.argsort(outcomes.answers.classes).tolist())
