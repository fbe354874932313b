"""`lesionlab evaluate`."""

import hashlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from lesionlab.console import remark
from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError
from lesionlab.files import Place
from lesionlab.images.fingerprints import find_copies
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import Scores, score
from lesionlab.model.card import Card
from lesionlab.model.session import Model, load_model
from lesionlab.runs.folders import claimed
from lesionlab.runs.identity import contents, identify
from lesionlab.runs.result import Result
from lesionlab.steps.matching import matched
from lesionlab.steps.splitting import load


def evaluate(data: Place, model: Place | Model | None = None, *, out: Place | None = None, **options: Any) -> Scores:
    """Score a model on labelled images, leaving out those that it has seen and the rest of their groups.

    Args:
        data, options: As for `train`.
        model: A model file, a run folder or a `Model`. The default is the built-in model.
        out: A folder for the answers, scores and report, which `compare` accepts.

    >>> lesionlab.evaluate("new-cases.xlsx", "runs/clinic").referral.sensitivity
    """
    classifier = load_model(model)
    card, dataset = classifier.card, load(data, options, out)
    seen = seen_by(card, dataset)
    if seen.all():
        raise LesionlabError(
            f"No image is left to score: the model was trained or calibrated on all {len(seen):,} images of {data}, or "
            "on others of their lesions. Use images that it has not seen."
        )
    unseen, remarks = matched(dataset.take(~seen), card.classes, relabel=card.relabel)
    if seen.any():
        remarks.append(f"Left out {seen.sum():,} images that the model has seen, or that share a group with one.")
        remark(remarks[-1])
    if dataset.image_kind and card.image_kind and dataset.image_kind != card.image_kind:
        remarks.append(f"These images are {dataset.image_kind}, but the model's were {card.image_kind}.")
        remark(remarks[-1])
    known = {code: flag for code, flag in dataset.malignancy.items() if flag is not None}
    malignancy = {**dataset.malignancy, **card.malignancy, **known}
    if not any(label in card.classes or malignancy.get(label) is not None for label in unseen.classes):
        raise LesionlabError(
            f"None of the data's classes ({', '.join(unseen.classes)}) is one of the model's "
            f"({', '.join(card.classes)}). Match them with --relabel OLD=NEW, or use `lesionlab adapt`."
        )
    ask_for_malignancy({label: malignancy.get(label) for label in unseen.classes})

    remark(card.notice)
    identity = identify("evaluate", model=digest_of(classifier.path)) | contents(unseen.rows, malignancy)
    with nullcontext() if out is None else claimed(out, "", identity) as folder:
        outcomes = Outcomes(unseen.rows, classifier.answers(unseen.rows["file"].tolist()), malignancy, card.class_mix)
        scores = score(outcomes, excluded=int(seen.sum()))
        if folder:
            from lesionlab.steps.saving import save  # Matplotlib is slow to import

            save(folder, Result(card, scores, outcomes, unseen, remarks=remarks))
    return scores


def seen_by(card: Card, dataset: Dataset) -> pd.Series:
    """Which rows are in a group with an image that the model was trained or calibrated on."""
    groups = dataset.rows["group"]
    copies = find_copies(dataset.rows["fingerprint"].tolist(), card.seen)
    return groups.isin(groups.iloc[copies[:, 0]])


def digest_of(model: Path) -> str:
    with model.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
