"""A run from before facts.json: all that its files can tell, with today's scores and without its private text."""

import datetime
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import malignancy_of, match_class, name_of
from lesionlab.errors import LesionlabError
from lesionlab.files import read_csv
from lesionlab.images.preparation import Preparation
from lesionlab.metrics.outcomes import Outcomes, pool, read_outcomes
from lesionlab.metrics.scores import Scores, score
from lesionlab.model.card import Card, Thresholds
from lesionlab.model.file import read_card
from lesionlab.model.screening import screened, screened_scores
from lesionlab.model.session import BUILT_IN, MODEL_FILE
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import RUNS, stored_identity
from lesionlab.runs.papers import TEST_SHARES, paper_facts
from lesionlab.runs.result import PAPER_TEST, Paper, Result
from lesionlab.runs.seen import SEEN_BY_MODEL, model_digest
from lesionlab.runs.storage import METRICS, PREDICTIONS, SPLIT
from lesionlab.splits.split import Split


def read_older(folder: Path, stored: Scores, folds: list[Result]) -> Result:
    identity, outcomes = stored_identity(folder) or {}, read_outcomes(folder / PREDICTIONS)
    evaluated = identity.get("command") == "evaluate"
    path = _find_model(folder, identity["model"]) if evaluated else folder / MODEL_FILE
    card = folds[0].card if folds else screened(read_card(path)) if path else _card_from_answers(folder, outcomes)
    rows = outcomes.rows if evaluated or folds else _split_rows(folder / SPLIT, outcomes)
    numbers = _numbers({*rows["label"], *outcomes.rows["label"]}, card)
    rows = rows.assign(label=rows["label"].replace(numbers), lesion="", patient="", source="")
    malignancy = card.malignancy | {numbers.get(label, label): flag for label, flag in outcomes.malignancy.items()}
    answers = replace(outcomes.answers, mix=card.carried_mix)
    outcomes = Outcomes(outcomes.rows.replace({"label": numbers}), answers, malignancy, card.class_mix)
    if folds:
        outcomes = pool([fold.outcomes for fold in folds])

    scores = _rescored(stored, outcomes)
    sources = zip(scores.subgroups.get("source", ()), stored.subgroups.get("source", ()), strict=True)
    dataset = Dataset(
        rows.drop_duplicates("image", ignore_index=True),
        malignancy,
        source_key={number: own for number, own in sources if number != own},
        left_out=+Counter({SEEN_BY_MODEL: stored.excluded}),
    )
    split = None
    if "side" in rows:
        positions = pd.Series(pd.Index(dataset.rows["image"]).get_indexer(rows["image"]))
        split = Split(dataset, {side: own.to_numpy() for side, own in positions.groupby(rows["side"])}, card.classes)
    return Result(
        card,
        scores,
        outcomes,
        dataset,
        split,
        paper=_paper(card, split) if split and PAPER_TEST in split.sides else None,
        date=datetime.date.fromtimestamp((folder / METRICS).stat().st_mtime),
        recorded=False,
        knows_model=path is not None,
    )


def _rescored(stored: Scores, outcomes: Outcomes) -> Scores:
    """Today's scores of the stored answers. Those hold no traits, so the subgroups are the stored ones."""
    today = score(outcomes, excluded=stored.excluded, subgroups=False).model_dump(exclude={"subgroups"})
    if not outcomes.class_mix:
        del today["accuracy_at_mix"]
    return Scores.model_validate(screened_scores(stored.model_dump()) | today)


def _split_rows(path: Path, outcomes: Outcomes) -> pd.DataFrame:
    """split.csv, with its labels in the terms of the answers."""
    rows = pd.DataFrame(read_csv(path) if path.exists() else None)
    if not {"image", "group", "label", "side"} <= set(rows):
        raise LesionlabError(f"{path} is missing or damaged. Put back the file that the run wrote.")
    terms = {label: match_class(label, outcomes.answers.classes) or label for label in set(rows["label"])}
    terms |= dict(zip(outcomes.rows["data_label"], outcomes.rows["label"], strict=True))
    return rows.assign(data_label=rows["label"], label=rows["label"].map(terms))


def _numbers(labels: set[str], card: Card) -> dict[str, str]:
    private = sorted(label for label in labels if label not in card.classes and malignancy_of(label) is None)
    return {label: f"unknown label {number}" for number, label in enumerate(private, 1)}


def _find_model(folder: Path, digest: str) -> Path | None:
    """An evaluation stored only its model's digest. The file may be the built-in one, or a nearby run's."""
    homes = dict.fromkeys([folder.resolve().parent, RUNS.resolve()])
    nearby = (path for home in homes for depth in ("", "*/", "*/*/") for path in sorted(home.glob(f"{depth}*.onnx")))
    return next((path for paths in ([BUILT_IN], nearby) for path in paths if model_digest(path) == digest), None)


def _card_from_answers(folder: Path, outcomes: Outcomes) -> Card:
    """What the answers show of a model that is gone. Its cut-offs and their aims are NaN."""
    answers, message, nan = outcomes.answers, read_csv(folder / PREDICTIONS)[0].get("message", ""), float("nan")
    classes = list(answers.classes)
    return Card(
        classes=classes,
        names={code: name_of(code) for code in classes},
        malignancy={code: outcomes.malignancy.get(code, malignancy_of(code)) for code in classes},
        class_mix={},
        preparation=Preparation(0),
        crop=nan,
        calibrated="not calibrated" not in message,
        temperature=nan,
        prior=nan,
        thresholds=Thresholds(
            refer=None if answers.refer is None else nan, candidates={}, sensitivity=nan, coverage=nan
        ),
        recipe={"loss": None},
        images={"validation": 1},
        image_kind="generated" if "generated lesions" in message else None,
        screened=True,
        versions={},
    )


def _paper(card: Card, split: Split) -> Paper:
    """Which paper was followed is not stored, but each tests on another share."""
    tested, trained = (len(split.sides[side]) for side in (PAPER_TEST, "train"))
    paper = min(TEST_SHARES, key=lambda name: abs(TEST_SHARES[name] - tested / (tested + trained)))
    named = card.recipe["name"] if card.recipe["name"] in TEST_SHARES else paper
    return paper_facts(named, Recipe.model_construct(**card.recipe), card, split)
