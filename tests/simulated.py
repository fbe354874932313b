"""Simulated test sides, in which a lesion's images are correlated, and so are a patient's lesions."""

import numpy as np
import pandas as pd

from lesionlab.metrics.outcomes import Outcomes
from lesionlab.model.answers import Answers, malignant_share

CLASSES = ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]
MALIGNANCY = {code: code in ("akiec", "bcc", "mel") for code in CLASSES}


def outcomes_of(labels, probabilities, groups=None, classes=CLASSES, malignancy=MALIGNANCY, unfamiliar=None, **traits):
    """Outcomes that refer at 0.3 and list candidates at 0.1."""
    probabilities = np.asarray(probabilities, float)
    numbers = np.arange(len(labels)).astype(str)
    rows = {"image": np.char.add("image", numbers), "label": labels, "digest": np.char.add("d", numbers)}
    malignant = malignant_share(probabilities, classes, malignancy)
    answers = Answers(
        classes=classes,
        probabilities=probabilities,
        candidates=probabilities >= np.minimum(0.1, probabilities.max(axis=1, keepdims=True)),
        unfamiliar=np.zeros(len(labels), bool) if unfamiliar is None else np.array(unfamiliar),
        malignant=malignant,
        refer=None if malignant is None else malignant >= 0.3,
    )
    table = pd.DataFrame({**rows, "group": numbers if groups is None else np.asarray(groups).astype(str), **traits})
    return Outcomes(table, answers, malignancy, dict.fromkeys(classes, 1 / len(classes)))


def draw(random, lesions, skills=(2.0,), patients=False, correlation=0.7):
    """Truth, groups, and the logits of a model of each skill, for `lesions` lesions in each class.

    A lesion has one to four images. With `patients`, a group is three lesions of any classes. The logits are
    calibrated for equally likely classes.
    """
    of_lesion = random.permutation(np.repeat(np.arange(len(CLASSES)), lesions))
    lesion = np.repeat(np.arange(len(of_lesion)), random.choice([1, 2, 3, 4], len(of_lesion), p=[0.5, 0.3, 0.1, 0.1]))
    truth, groups = of_lesion[lesion], lesion // 3 if patients else lesion

    def noise():
        of_group, own, of_image = random.normal(size=(3, len(truth), len(CLASSES)))
        return correlation**0.5 * (of_group[groups] + own[lesion]) / 2**0.5 + (1 - correlation) ** 0.5 * of_image

    common = noise()  # models tend to fail on the same images
    signal = np.eye(len(CLASSES))[truth]
    return truth, groups, [skill * (skill * signal + 0.8 * common + 0.6 * noise()) for skill in skills]


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def simulate(random, lesions, skills=(2.0,), **options):
    """The outcomes of a model of each skill on one simulated test side."""
    truth, groups, logits = draw(random, lesions, skills, **options)
    return [outcomes_of(np.array(CLASSES)[truth], softmax(each), groups) for each in logits]
