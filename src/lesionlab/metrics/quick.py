"""The scores of an epoch or of a search's trial, which need no intervals."""

import numpy as np
from scipy.special import log_softmax

from lesionlab.metrics.estimates import Binary, auc, f1, precision, sensitivity


def quick_scores(truth: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    """Scores without intervals, from class positions (N,) and logits (N, K).

    `precision`, `recall`, `f1`, `auc` and `log_loss` are plain (macro) means over the classes in `truth`, so `recall`
    equals `balanced_accuracy`. A class that is never answered has precision 0. With one class, `auc` is NaN.
    """
    logs, one_group = log_softmax(np.asarray(logits, float), axis=1), np.zeros(len(truth), int)
    diagnosis = logs.argmax(axis=1)
    by_class = []
    for index in np.unique(truth):
        one = Binary(logs[:, index], diagnosis == index, truth == index, truth != index, one_group)
        shares = [found.value if found else 0.0 for found in (precision(one), sensitivity(one), f1(one))]
        by_class.append([*shares, area.value if (area := auc(one)) else np.nan, -one.scores[one.positive].mean()])
    means = dict(zip(("precision", "recall", "f1", "auc", "log_loss"), np.mean(by_class, axis=0).tolist(), strict=True))
    return {"accuracy": float((diagnosis == truth).mean()), "balanced_accuracy": means["recall"], **means}
