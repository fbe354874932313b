"""The table of scores. A field is a score: its key in JSON and in Python, its name, its meaning and its formula.

The printed text, the report and `compare` all read this table. To add a score, add a field here and a row to
docs/scores.md. Class scores use the images whose label is one class of the model's, and referral scores those whose
malignancy is known.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer

from lesionlab.errors import LesionlabError
from lesionlab.metrics import estimates, risk
from lesionlab.metrics.curves import calibration_error
from lesionlab.metrics.estimates import Binary, Estimate, mean, share
from lesionlab.metrics.intervals import Score, interval
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.predictive import PredictiveValues, predictive_values, reciprocal, specificity_at
from lesionlab.model.answers import reweight


@dataclass(frozen=True)
class Measure:
    name: str  # as in the middle of a sentence
    meaning: str
    formula: Callable[[Any], Estimate | Score | None]  # an Estimate is given its interval, and `compare` tests it
    fitted: bool = False  # it rests on what is fitted on validation, which a paper's model lacks
    printed: bool = True  # a terminal has no room for every score in one table
    digits: int = 3

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    def text(self, score: Score | None) -> str:
        return score.text(self.digits) if score else "–"


def _score(name: str, meaning: str, formula: Callable[[Any], Estimate | Score | None], **form: Any) -> Any:
    field: Any = Field(None)
    field.metadata.append(Measure(name, meaning, formula, **form))
    return field


class Measured(BaseModel):
    """Scores and counts. A score is None where the data cannot give it."""

    model_config = ConfigDict(frozen=True)

    @classmethod
    def measures(cls) -> dict[str, Measure]:
        return {key: each for key, field in cls.model_fields.items() for each in field.metadata}

    @classmethod
    def of(cls, subject: Outcomes | Binary, **others: Any) -> Self:
        """Every score of this kind, worked out on `subject`, beside the `others` of its fields."""
        found = {key: measure.formula(subject) for key, measure in cls.measures().items()}
        return cls(
            **{key: interval(each) if isinstance(each, Estimate) else each for key, each in found.items()}, **others
        )

    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A file from before a key was added does not gain it."""
        return {key: value for key, value in dump(self).items() if key in self.model_fields_set}


def _over_classes(formula: Callable[[Binary], Estimate | None]) -> Callable[[Outcomes], Estimate | None]:
    # In the order of their codes, so that two models' terms pair up however each orders its classes.
    return lambda outcomes: mean(formula(outcomes.by_class[code]) for code in sorted(outcomes.by_class))


def _accuracy(outcomes: Outcomes, probabilities: np.ndarray | None = None) -> Estimate | None:
    diagnosis = outcomes.diagnosis if probabilities is None else probabilities.argmax(axis=1)
    return share(diagnosis == outcomes.truth, outcomes.truth >= 0, outcomes.groups)


def _accuracy_at_mix(outcomes: Outcomes) -> Estimate | None:
    if not outcomes.class_mix or outcomes.overlapping:
        return None
    answers = outcomes.answers
    weighted = reweight(answers.probabilities, [outcomes.class_mix[code] for code in answers.classes], answers.mix)
    return _accuracy(outcomes, weighted)


def _set_size(outcomes: Outcomes) -> Score | None:
    """The mean number of candidates, found from the share of the other classes that join the diagnosis."""
    others = len(outcomes.answers.classes) - 1
    joined = (outcomes.answers.candidates.sum(axis=1) - 1) / max(others, 1)
    found = interval(share(joined, np.ones(len(outcomes)), outcomes.groups))
    return found and Score(**{key: 1 + others * number for key, number in found})


class ClassScores(Measured):
    """One class against the rest. Each formula takes a `OneClass`."""

    images: int
    groups: int
    sensitivity: Score | None = _score("sensitivity", "The share of its images that get it.", estimates.sensitivity)
    specificity: Score | None = _score("specificity", "The share of the others that do not.", estimates.specificity)
    precision: Score | None = _score("precision", "The share of its answers that are right.", estimates.precision)
    f1: Score | None = _score("F1", "The harmonic mean of precision and sensitivity.", estimates.f1, printed=False)
    auc: Score | None = _score("AUC", "The area under its ROC curve.", estimates.auc)
    average_precision: Score | None = _score(
        "average precision", "The area under its precision–recall curve.", estimates.average_precision, printed=False
    )
    coverage: Score | None = _score(
        "listed when true",
        "The share of its images that have it among their candidates.",
        lambda of: share(of.listed, of.positive, of.groups),
        fitted=True,
        printed=False,
    )
    unfamiliar: Score | None = _score(
        "unfamiliar",
        "The share of its images that would get no diagnosis.",
        lambda of: share(of.unfamiliar, of.positive, of.groups),
        fitted=True,
    )


class Referral(Measured):
    """Malignant against benign. An unfamiliar image counts as referred. Each formula takes a `Binary`."""

    sensitivity: Score | None = _score(
        "referral sensitivity", "The share of malignant images that are referred.", estimates.sensitivity, fitted=True
    )
    specificity: Score | None = _score(
        "referral specificity", "The share of benign images that are not.", estimates.specificity, fitted=True
    )
    auc: Score | None = _score("referral AUC", "From the summed probability of the malignant classes.", estimates.auc)
    malignant: int  # images
    benign: int
    left_out: int | None = None  # images of unknown malignancy; None in a file from before they were counted

    @property
    def prevalence(self) -> float | None:
        """The malignant share of the images whose malignancy is known."""
        return self.malignant / known if (known := self.malignant + self.benign) else None

    def at(self, prevalence: float) -> PredictiveValues:
        """The predictive values where this share of images are malignant, as in `scores.referral.at(0.02).ppv`."""
        if not self.sensitivity or not self.specificity:
            raise LesionlabError("Predictive values need a model that refers, and both malignant and benign images.")
        return predictive_values(self.sensitivity, self.specificity, prevalence)


def _predictive(formula: Callable[[Binary], Estimate | None], of: Binary) -> Score | None:
    """With one side only, a predictive value is 0 or 1 whatever the model does."""
    return interval(formula(of)) if of.two_sided else None


class OverallReferral(Referral):
    """The referral scores that are given for the whole only. Each formula takes a `Malignant`."""

    specificity_at_95: Score | None = _score(
        "specificity at 95% sensitivity",
        "With the cut-off moved to refer 95% of these very malignant images.",
        lambda of: specificity_at(of, 0.95),
    )
    ppv: Score | None = _score(
        "PPV at this data's prevalence",
        "Positive predictive value: the share of referred images that are malignant.",
        lambda of: _predictive(estimates.precision, of),
        fitted=True,
        printed=False,
    )
    npv: Score | None = _score(
        "NPV at this data's prevalence",
        "Negative predictive value: the share of the images not referred that are benign.",
        lambda of: _predictive(estimates.negative_predictive_value, of),
        fitted=True,
        printed=False,
    )
    referred_per_cancer: Score | None = _score(
        "referred for each cancer found",
        "Images referred for each malignant one among them, at this data's prevalence.",
        lambda of: reciprocal(_predictive(estimates.precision, of)),
        fitted=True,
        printed=False,
        digits=1,
    )
    brier: Score | None = _score(
        "Brier score at this data's mix",
        "The mean squared error of the probability of malignancy; 0 is perfect.",
        risk.brier,
        fitted=True,
    )
    calibration_slope: Score | None = _score(
        "calibration slope at this data's mix",
        "Ideally 1. Under 1, the probabilities of malignancy are too extreme.",
        risk.calibration_slope,
        fitted=True,
        digits=2,
    )
    calibration_intercept: Score | None = _score(
        "calibration intercept at this data's mix",
        "Ideally 0. Over 0, the probabilities of malignancy are too low on the whole.",
        risk.calibration_intercept,
        fitted=True,
        digits=2,
    )
    at_prevalence: list[PredictiveValues] = Field([])  # at each of `PREVALENCES`


class Subgroup(Measured):
    """The main scores, which are given for each subgroup as well as for the whole. Each formula takes `Outcomes`."""

    images: int
    groups: int
    classes: list[str]  # those present, which balanced accuracy and AUC average over
    balanced_accuracy: Score | None = _score(
        "balanced accuracy", "The mean of the classes' sensitivities.", _over_classes(estimates.sensitivity)
    )
    accuracy: Score | None = _score("accuracy", "The share of images whose first answer is right.", _accuracy)
    auc: Score | None = _score(
        "AUC", "The mean area under the classes' ROC curves; 0.5 is chance.", _over_classes(estimates.auc)
    )
    referral: Referral

    @property
    def of_unknown_malignancy(self) -> int:
        """The images that the referral scores leave out."""
        return self.images - self.referral.malignant - self.referral.benign


class Overall(Subgroup):
    """The scores that are given for the whole only."""

    referral: OverallReferral
    accuracy_at_mix: Score | None = _score(
        "accuracy at the training mix",
        "Once common classes are favoured: what most papers quote.",
        _accuracy_at_mix,
        fitted=True,
    )
    macro_f1: Score | None = _score("macro F1", "The mean of the classes' F1 scores.", _over_classes(estimates.f1))
    calibration_error: Score | None = _score(
        "calibration error at this data's mix",
        "The mean gap between confidence and accuracy.",
        calibration_error,
        fitted=True,
    )
    coverage: Score | None = _score(
        "candidates hold the truth",
        "The share of short lists that hold the truth.",
        lambda of: share(of.answers.candidates[np.arange(len(of)), of.truth], of.truth >= 0, of.groups),
        fitted=True,
    )
    candidates: Score | None = _score(
        "candidates an image", "The mean length of the short list.", _set_size, fitted=True
    )
    unfamiliar: Score | None = _score(
        "unfamiliar images",
        "The share that would get no diagnosis. They are scored all the same.",
        lambda of: share(of.answers.unfamiliar, np.ones(len(of)), of.groups),
        fitted=True,
    )


# Every score of the whole, in the order to show them, under the keys of `compare` and of `Scores.get`.
MEASURES = (
    Subgroup.measures()
    | {f"referral_{key}": each for key, each in OverallReferral.measures().items()}
    | Overall.measures()
)


def estimate(key: str, outcomes: Outcomes) -> Estimate | None:
    """What a paired test needs of the score with this key of `MEASURES`, if that score can be tested."""
    found = MEASURES[key].formula(outcomes.referral if key.startswith("referral_") else outcomes)
    return found if isinstance(found, Estimate) else None


def leaves_out(key: str, unknown: int) -> str:
    """What to say beside the score with this key, where `unknown` images have no known malignancy. Often nothing."""
    images = f"{unknown:,} image{'s' * (unknown != 1)}"
    return f"leaves out {images} of unknown malignancy" if unknown and key.startswith("referral_") else ""
