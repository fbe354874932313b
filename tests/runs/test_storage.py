from dataclasses import replace
from pathlib import Path

import pytest
from results import result_of

from lesionlab.runs.storage import Run


@pytest.mark.parametrize(
    ("labels", "heading"),
    [
        (None, "The 2 folds have a mean balanced accuracy of"),
        (["mel", "benign"], "The 2 folds have a mean referral AUC of"),
        (["benign"], "Pooled out of 2 folds:"),
    ],
)
def test_a_run_in_folds_is_headed_by_the_score_that_leads(labels, heading):
    fold = Run(Path("run"), result_of(labels=labels).scores)
    assert str(replace(fold, folds=(fold, fold))).startswith(heading)
