"""A run's `Result`, from its folder alone. It needs neither the data nor PyTorch."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from lesionlab.errors import LesionlabError
from lesionlab.metrics.scores import Scores
from lesionlab.model.session import MODEL_FILE
from lesionlab.runs.facts import FACTS, read_recorded
from lesionlab.runs.folders import stored_identity
from lesionlab.runs.older import read_older
from lesionlab.runs.result import Result
from lesionlab.runs.seen import file_digest
from lesionlab.runs.storage import HISTORY, fold_folders, read_run


def read_result(folder: Path, scores: Scores | None = None) -> Result:
    """What the run in this folder found. `scores` stand in for a metrics.json that is yet to be written."""
    identity, folds = stored_identity(folder) or {}, list(map(read_result, fold_folders(folder)))
    scores = scores or read_run(folder).scores
    expected = 0 if "fold" in identity else len(scores.sources) or identity.get("folds") or 0
    if len(folds) != expected:
        raise LesionlabError(f"{folder} has {len(folds)} of its {expected} fold-N folders. Put the others back.")
    result = read_recorded(folder, scores, folds) if (folder / FACTS).exists() else read_older(folder, scores, folds)
    made = file_digest(folder / MODEL_FILE) if (folder / MODEL_FILE).exists() else None
    digests = {"images": identity.get("images"), "given model": identity.get("model"), "model": made}
    return replace(
        result,
        history=_history(folder / HISTORY),
        folds=[fold.scores for fold in folds],
        fold_cards=[fold.card for fold in folds],
        fold_splits=[fold.split for fold in folds if fold.split],
        digests={key: digest for key, digest in digests.items() if digest},
    )


def _history(path: Path) -> pd.DataFrame | None:
    try:
        return pd.read_csv(path) if path.exists() else None
    except ValueError as error:
        raise LesionlabError(f"{path} is damaged. Delete it to go on without the training curves.") from error
