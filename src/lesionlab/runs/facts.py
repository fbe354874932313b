"""facts.json and images.csv: what a run's pages need beyond its model, answers and scores. Both are private."""

import datetime
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import METADATA, Dataset
from lesionlab.errors import LesionlabError
from lesionlab.files import read_csv, write_csv, write_text
from lesionlab.metrics.outcomes import pool
from lesionlab.metrics.scores import Scores
from lesionlab.model.card import Card
from lesionlab.model.file import read_card
from lesionlab.model.session import MODEL_FILE
from lesionlab.runs.result import PAPER_TEST, Paper, Result
from lesionlab.runs.storage import read_answers
from lesionlab.splits.split import Split

FACTS = "facts.json"

_IMAGES = "images.csv"
_COLUMNS = ("image", "label", "data_label", "group", "digest", "lesion", "patient", "side", "kind", *METADATA)
_OF_DATASET = ("malignancy", "relabel", "public", "licence", "source_key", "test_given", "searched", "given")
_OF_RESULT = ("layers", "drawn", "remarks", "given_model", "by_ids")


def write_facts(folder: Path, result: Result) -> None:
    dataset, split, paper = result.dataset, result.split, result.paper
    facts = {
        "date": result.date,
        **{key: getattr(result, key) for key in _OF_RESULT},
        "dataset": {key: getattr(dataset, key) for key in _OF_DATASET},
        "left_out": dataset.left_out,
        "paper": paper and {"name": paper.name, "claimed": paper.claimed, "copied_share": paper.copied_share},
        # A run that has a split has its model's file, and the card in that.
        "card": None if split else result.card.model_dump(mode="json", exclude={"fingerprints"}),
        "split": split and {"classes": split.classes, "brought": split.brought, "by_source": split.by_source},
        "sides": split and {side: positions.tolist() for side, positions in split.sides.items()},
    }
    rows = dataset.rows.reindex(columns=_COLUMNS).astype(object).fillna("")
    write_csv(folder / _IMAGES, _COLUMNS, rows.itertuples(index=False))
    write_text(folder / FACTS, json.dumps(facts, default=str))


def read_recorded(folder: Path, scores: Scores, folds: list[Result]) -> Result:
    """The result whose facts were written here. Its dataset has no files."""
    try:
        return _result(folder, json.loads((folder / FACTS).read_bytes()), scores, folds)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise LesionlabError(
            f"{folder / FACTS} or {_IMAGES} beside it is damaged. Delete {FACTS} to go on without what they hold."
        ) from error


def _result(folder: Path, facts: dict[str, Any], scores: Scores, folds: list[Result]) -> Result:
    rows = pd.DataFrame(read_csv(folder / _IMAGES))
    rows["age"] = pd.to_numeric(rows["age"])
    dataset = Dataset(rows, left_out=Counter(facts["left_out"]), **facts["dataset"])
    card, split = Card.model_validate(facts["card"]) if facts["card"] else read_card(folder / MODEL_FILE), None
    if facts["split"]:
        split = Split(dataset, {side: np.array(own) for side, own in facts["sides"].items()}, **facts["split"])
    scored = split.rows("test") if split else rows
    return Result(
        card,
        scores,
        pool([fold.outcomes for fold in folds]) if folds else read_answers(folder, card, scored, dataset.malignancy),
        dataset,
        split,
        paper=facts["paper"] and Paper(protocol=Scores.model_validate(card.scores[PAPER_TEST]), **facts["paper"]),
        date=datetime.date.fromisoformat(facts["date"]),
        **{key: facts[key] for key in _OF_RESULT},
    )
