import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import draw
from sklearn import metrics

from lesionlab.metrics.quick import quick_scores


@given(st.integers(0, 1000))
def test_quick_scores_equal_scikit_learns(seed):
    truth, _, (logits,) = draw(np.random.default_rng(seed), 3, (1.0,))
    probabilities, called = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), logits.argmax(axis=1)
    macro = metrics.precision_recall_fscore_support(truth, called, average="macro", zero_division=0)
    assert quick_scores(truth, logits) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, called),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, called),
            **dict(zip(("precision", "recall", "f1"), macro[:3], strict=True)),
            "auc": metrics.roc_auc_score(truth, probabilities, multi_class="ovr"),
            "log_loss": metrics.log_loss(truth, probabilities, sample_weight=1 / np.bincount(truth)[truth]),
        }
    )
