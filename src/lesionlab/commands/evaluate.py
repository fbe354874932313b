"""`lesionlab evaluate`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from lesionlab.console import remark
from lesionlab.datasets.classes import ask_for_malignancy
from lesionlab.datasets.data_file import Data
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.model_terms import explain_terms, in_models_terms
from lesionlab.errors import LesionlabError
from lesionlab.files import Place, read_csv
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import Scores, score
from lesionlab.model.card import Card
from lesionlab.model.screening import screened
from lesionlab.model.session import Model, load_model
from lesionlab.runs.folders import claimed, stored_identity
from lesionlab.runs.identity import Identity, contents, identify
from lesionlab.runs.result import Result
from lesionlab.runs.seen import SEEN_BY_MODEL, checks_ids, model_digest, read_seen, seen_rows
from lesionlab.runs.storage import PREDICTIONS
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split
from lesionlab.tables.options import ReadOptions


def evaluate(
    data: Data,
    model: Place | Model | None = None,
    *,
    out: Place | None = None,
    all_sides: bool = False,
    unrelated_ids: bool = False,
    **options: Any,
) -> Scores:
    """Score a model on labelled images, leaving out the pictures, lesions and patients that it has seen.

    Args:
        data, options: As for `train`.
        model: A model file, a run folder or a `Model`. The default is the built-in model.
        out: A folder for the answers, scores and report, which `compare` accepts.
        all_sides: Score every image of data that brings a split, and not only its test side.
        unrelated_ids: The same ids as in the model's run mean other people here.

    Example:
        evaluate("new-cases.xlsx", "runs/clinic").referral.sensitivity
    """
    classifier = load_model(model)
    card, dataset = screened(classifier.card), load_dataset(data, ReadOptions(**options), out=out)
    rows, seen = dataset.rows, seen_rows(classifier, dataset, unrelated_ids)
    tested = rows["side"] == "test"
    chosen = tested | ~tested.groupby(rows["dataset"]).transform("any") | all_sides
    if seen[chosen].all():
        raise LesionlabError(
            f"No image is left to score: the model was trained or calibrated on all {chosen.sum():,} images, or on "
            "others of their lesions or patients. Use images that it has not seen."
        )
    unseen = dataset.take(chosen, "Not on the data's own test side").take(~seen[chosen], SEEN_BY_MODEL)
    unseen = _for_model(unseen, card, read_seen(classifier).relabel)
    excluded = int((seen & chosen).sum())
    cautions = {
        f"Of data that brings a split, only the test side is scored, and not the {(~chosen).sum():,} other images. "
        "To score them all, pass --all-sides.": not chosen.all(),
        f"Left out {excluded:,} images that the model has seen, or that share a group with one.": excluded,
        f"These images are {' and '.join(unseen.kinds)}, but the model's were {' and '.join(card.image_kinds)}.": (
            card.image_kinds and set(unseen.kinds) - set(card.image_kinds)
        ),
    }
    remarks = [sentence for sentence, true in cautions.items() if true]
    for sentence in (*remarks, card.notice):
        remark(sentence)
    remarks += explain_terms(unseen, card.classes)
    if not any(label in card.classes or unseen.malignancy.get(label) is not None for label in unseen.classes):
        raise LesionlabError(
            f"None of the data's classes ({', '.join(dataset.classes)}) is one of the model's "
            f"({', '.join(card.classes)}). Match them with --relabel OLD=NEW, or use `lesionlab adapt`."
        )
    ask_for_malignancy(
        {own: unseen.malignancy[label] for own, label in unseen.rows[["data_label", "label"]].to_numpy()}
    )

    with claimed(out, "", _identity(Path(out), classifier, dataset, unseen)) if out else nullcontext() as folder:
        answers = classifier.answers(unseen.rows["file"].tolist())
        outcomes = Outcomes(unseen.rows, answers, unseen.malignancy, card.class_mix)
        scores = score(outcomes, excluded=excluded)
        if folder:
            from lesionlab.steps.saving import save  # Matplotlib is slow to import

            result = Result(card, scores, outcomes, unseen, remarks=remarks, given_model=str(classifier.path))
            save(folder, replace(result, by_ids=checks_ids(classifier, unrelated_ids)))
    return scores


def _for_model(dataset: Dataset, card: Card, relabel: dict[str, str | None]) -> Dataset:
    """The data in the model's terms. Where the data does not know a class's malignancy, the card may."""
    dataset = in_models_terms(dataset, card.classes, relabel)
    known = {code: flag for code, flag in dataset.malignancy.items() if flag is not None}
    return replace(dataset, malignancy={**dataset.malignancy, **card.malignancy, **known})


def _identity(folder: Path, model: Model, dataset: Dataset, scored: Dataset) -> Identity:
    """An older evaluation, by this model and of these images and maybe more of this data, is the same one."""
    method = identify("evaluate", model=model_digest(model.path))
    stored, answers = stored_identity(folder.expanduser()), folder.expanduser() / PREDICTIONS
    if stored and "ids" not in stored and answers.exists():
        digests = {row.get("digest") for row in read_csv(answers)}
        if set(scored.rows["digest"]) <= digests <= set(dataset.rows["digest"]):
            return stored | method
    return method | contents(Split(scored, {"test": scored.rows.index.to_numpy()}, model.card.classes))
