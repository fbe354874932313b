"""Every score of a model on labelled images: what `evaluate` returns, and what metrics.json holds."""

import textwrap
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from lesionlab.console import some
from lesionlab.errors import LesionlabError
from lesionlab.metrics import measures
from lesionlab.metrics.curves import calibration_error
from lesionlab.metrics.estimates import share
from lesionlab.metrics.intervals import Score, interval
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.subgroups import subgroup_masks
from lesionlab.metrics.tables import Table, as_html, as_text

SCORES_FORMAT = 1
TOO_NARROW = (
    "The class scores rest on too few of the labels to judge by: a model could excel by never naming the others."
)
_UNCALIBRATED = "are not calibrated, and favour the classes that were common in training"


class _Counted(BaseModel):
    model_config = ConfigDict(frozen=True)

    images: int
    groups: int


class ClassScores(_Counted):
    """One class against the rest. A class with no image has no scores."""

    sensitivity: Score | None = None
    specificity: Score | None = None
    precision: Score | None = None
    f1: Score | None = None
    auc: Score | None = None
    average_precision: Score | None = None
    coverage: Score | None = None


class Referral(BaseModel):
    """Malignant against benign. An unfamiliar image counts as referred."""

    model_config = ConfigDict(frozen=True)

    sensitivity: Score | None
    specificity: Score | None
    auc: Score | None
    malignant: int  # images
    benign: int


class Subgroup(_Counted):
    classes: list[str]  # those present, which balanced accuracy and AUC average over
    balanced_accuracy: Score | None
    accuracy: Score | None
    auc: Score | None
    referral: Referral


class Scores(_Counted):
    """A score is None where the data cannot give it. docs/scores.md defines each."""

    format: int = SCORES_FORMAT
    excluded: int
    balanced_accuracy: Score | None
    accuracy: Score | None
    accuracy_at_mix: Score | None
    macro_f1: Score | None
    auc: Score | None
    calibration_error: Score | None
    coverage: Score | None
    candidates: Score | None  # the mean number of them
    unfamiliar: Score | None
    referral: Referral
    classes: list[str]
    per_class: dict[str, ClassScores]
    confusion: list[list[int]]  # a row for each true class and a column for each diagnosis, in the order of `classes`
    lacking: dict[str, int]  # the images of each label that the model lacks
    subgroups: dict[str, dict[str, Subgroup]]  # by trait, then by its value
    headline: str | None = "balanced_accuracy"  # the key of the score that sums these up, if any can
    equally_likely: bool = True  # whether the probabilities take the classes to be so

    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A file from before a key was added does not gain it."""
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}

    @property
    def classified(self) -> int:
        """The images whose label the model has a class for."""
        return self.images - sum(self.lacking.values())

    @property
    def notes(self) -> list[str]:
        """The sentences that a reader of these scores needs."""
        notes = [f"{self.images:,} images in {self.groups:,} groups. The 95% intervals count groups, not images."]
        if self.excluded:
            notes.append(f"Left out, since the model has seen them or their group: {self.excluded:,} more.")
        if self.lacking:
            named = some([f"{code} ({count:,})" for code, count in self.lacking.items()], 12)
            notes.append(
                f"The model has no class for these labels: {named}. So the class scores are of "
                f"{self.classified:,} images. The others count toward referral where their malignancy is known."
            )
        if self.accuracy:
            if absent := [code for code, scores in self.per_class.items() if not scores.images]:
                notes.append(f"No image is of {some(absent, 12)}, so the means over classes are of the others.")
            if self.headline != "balanced_accuracy":
                notes.append(TOO_NARROW)
            prior = "treat all classes as equally likely beforehand" if self.equally_likely else _UNCALIBRATED
            notes.append(f"Probabilities {prior}, unless a row names a mix.")
        return notes

    def __str__(self) -> str:
        return "\n\n".join([*map(as_text, self._tables()), "\n".join(textwrap.fill(note, 110) for note in self.notes)])

    def _repr_html_(self) -> str:
        return as_html(self._tables(), self.notes)

    def _tables(self) -> list[Table]:
        overall = {
            "Balanced accuracy": self.balanced_accuracy,
            "Accuracy": self.accuracy,
            "AUC": self.auc,
            "Referral sensitivity": self.referral.sensitivity,
            "Referral specificity": self.referral.specificity,
            "Referral AUC": self.referral.auc,
            "Accuracy at the training mix": self.accuracy_at_mix,
            "Macro F1": self.macro_f1,
            "Calibration error at this data's mix": self.calibration_error,
            "Candidates hold the truth": self.coverage,
            "Candidates an image": self.candidates,
            "Unfamiliar images": self.unfamiliar,
        }
        if self.headline != "balanced_accuracy":
            overall = {name: each for name, each in overall.items() if name.startswith("Referral")} | overall
        summary = [["Score", "Value (95% interval)"], *([name, str(each)] for name, each in overall.items() if each)]
        by_class = [["Class", "Images", "Sensitivity", "Specificity", "Precision", "AUC"]]
        for code, row in self.per_class.items():
            shown = (row.sensitivity, row.specificity, row.precision, row.auc)
            by_class.append([code, f"{row.images:,}", *(str(each or "–") for each in shown)])
        return [summary, by_class] if self.accuracy else [summary]


def score(outcomes: Outcomes, *, excluded: int = 0, subgroups: bool = True) -> Scores:
    """Every score with its interval. `excluded` is the count of images left out because the model has seen them."""
    if not len(outcomes):
        raise LesionlabError("There is no image to score.")
    classes, known = list(outcomes.answers.classes), outcomes.truth >= 0
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (outcomes.truth[known], outcomes.diagnosis[known]), 1)
    masks = subgroup_masks(outcomes.rows) if subgroups else {}
    return Scores(
        **{**dict(_main_scores(outcomes)), "classes": classes},
        format=SCORES_FORMAT,
        excluded=excluded,
        headline=measures.headline(outcomes),
        equally_likely=outcomes.answers.mix is None,
        accuracy_at_mix=interval(measures.accuracy_at_mix(outcomes)),
        macro_f1=interval(measures.macro_f1(outcomes)),
        calibration_error=calibration_error(outcomes),
        coverage=interval(measures.coverage(outcomes)),
        candidates=_set_size(outcomes),
        unfamiliar=interval(measures.unfamiliar(outcomes)),
        per_class={code: _class_scores(outcomes, index) for index, code in enumerate(classes)},
        confusion=confusion.tolist(),
        lacking=outcomes.rows["label"][~known].value_counts().sort_index().to_dict(),
        subgroups={
            trait: {name: _main_scores(outcomes.take(mask)) for name, mask in values.items()}
            for trait, values in masks.items()
        },
    )


def _main_scores(outcomes: Outcomes) -> Subgroup:
    return Subgroup(
        images=len(outcomes),
        groups=len(np.unique(outcomes.groups)),
        classes=[outcomes.answers.classes[index] for index in np.unique(outcomes.truth) if index >= 0],
        balanced_accuracy=interval(measures.balanced_accuracy(outcomes)),
        accuracy=interval(measures.accuracy(outcomes)),
        auc=interval(measures.auc(outcomes)),
        referral=Referral(
            sensitivity=interval(measures.referral_sensitivity(outcomes)),
            specificity=interval(measures.referral_specificity(outcomes)),
            auc=interval(measures.referral_auc(outcomes)),
            malignant=int(outcomes.is_malignant.sum()),
            benign=int(outcomes.is_benign.sum()),
        ),
    )


def _class_scores(outcomes: Outcomes, index: int) -> ClassScores:
    groups = outcomes.groups[outcomes.truth == index]
    if not len(groups):
        return ClassScores(images=0, groups=0)
    return ClassScores(
        images=len(groups),
        groups=len(np.unique(groups)),
        sensitivity=interval(measures.sensitivity(outcomes, index)),
        specificity=interval(measures.specificity(outcomes, index)),
        precision=interval(measures.precision(outcomes, index)),
        f1=interval(measures.f1(outcomes, index)),
        auc=interval(measures.class_auc(outcomes, index)),
        average_precision=interval(measures.average_precision(outcomes, index)),
        coverage=interval(measures.class_coverage(outcomes, index)),
    )


def _set_size(outcomes: Outcomes) -> Score | None:
    """The mean number of candidates, found from the share of the other classes that join the diagnosis."""
    others = len(outcomes.answers.classes) - 1
    joined = (outcomes.answers.candidates.sum(axis=1) - 1) / max(others, 1)
    found = interval(share(joined, np.ones(len(outcomes)), outcomes.groups))
    return found and Score(**{key: 1 + others * number for key, number in found})
