"""Every score of a model on labelled images: what `evaluate` returns, and what metrics.json holds."""

import textwrap
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from pydantic import Field

from lesionlab.console import printable, some
from lesionlab.diagnoses import spanned
from lesionlab.errors import LesionlabError
from lesionlab.metrics import held_out
from lesionlab.metrics.intervals import Score
from lesionlab.metrics.measures import (
    MEASURES,
    ClassScores,
    Measure,
    Overall,
    OverallReferral,
    Referral,
    Subgroup,
    leaves_out,
)
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.predictive import PREVALENCES
from lesionlab.metrics.subgroups import subgroup_masks
from lesionlab.metrics.tables import Table, as_html, as_text
from lesionlab.model.card import Thresholds

SCORES_FORMAT = 1
TOO_NARROW = (
    "The class scores rest on too few of the labels to judge by: a model could excel by never naming the others."
)
PREDICTIVE_NOTE = (
    "PPV and NPV, the positive and negative predictive values, count images. At another prevalence they assume the "
    "same sensitivity and specificity."
)
_UNCALIBRATED = "are not calibrated, and favour the classes that were common in training"


class Scores(Overall):
    """The scores of the whole, of each class and of each subgroup. docs/scores.md defines them."""

    format: int = SCORES_FORMAT
    excluded: int
    classes: list[str]  # all of the model's
    per_class: dict[str, ClassScores]
    confusion: list[list[int]]  # a row for each true class and a column for each diagnosis, in the order of `classes`
    lacking: dict[str, int]  # the images of each label that is no class of the model's
    spanning: dict[str, list[str]] = Field({})  # those of these labels that span several classes, with the classes
    overlapping: list[str] = Field([])  # in pooled folds, the classes that overlap another fold's
    subgroups: dict[str, dict[str, Subgroup]]  # by trait, then by its value
    headline: str | None = "balanced_accuracy"  # the key of the score that sums these up, if any can
    equally_likely: bool = True  # whether the probabilities take the classes to be so
    sources: dict[str, Scores] = Field({})  # with `--folds source`: each source, by the model that never saw it
    home: dict[str, Scores] = Field({})  # and that same model on the test side of the sources that it trained on
    aims: dict[str, float] = Field({})  # and what the models' cut-offs promise, by the key of the score

    def with_sources(self, away: dict[str, Scores], home: dict[str, Scores], thresholds: Thresholds) -> Scores:
        """These pooled scores, with those of each source that was held out."""
        aims = {"referral_sensitivity": thresholds.sensitivity, "coverage": thresholds.coverage}
        return self.model_copy(update={"sources": away, "home": home, "aims": aims})

    def get(self, key: str) -> Score | None:
        """The score with this key of `MEASURES`, such as "macro_f1" or "referral_auc"."""
        return getattr(self.referral if key.startswith("referral_") else self, key.removeprefix("referral_"))

    @property
    def shown(self) -> dict[str, Measure]:
        """The scores that the data gives. Referral comes first unless the class scores can be judged by."""
        first = "" if self.headline == "balanced_accuracy" else "referral_"
        return {
            key: MEASURES[key] for key in sorted(MEASURES, key=lambda key: not key.startswith(first)) if self.get(key)
        }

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
        notes += self.unclassified()
        if self.accuracy:
            if absent := [
                code for code, scores in self.per_class.items() if not scores.images and code not in self.lacking
            ]:
                notes.append(f"No image is of {some(absent, 12)}, so the means over classes are of the others.")
            if self.headline != "balanced_accuracy":
                notes.append(TOO_NARROW)
        if self.accuracy or self.referral.brier:
            prior = "treat all classes as equally likely beforehand" if self.equally_likely else _UNCALIBRATED
            notes.append(f"Probabilities {prior}, unless a row names a mix.")
        if self.predictive_table():
            notes.append(PREDICTIVE_NOTE)
        return notes

    def predictive_table(self) -> Table:
        """Predictive values at this data's prevalence and at `PREVALENCES`. It is empty without both sides."""
        referral, keys = self.referral, ("ppv", "npv", "referred_per_cancer")
        if not referral.sensitivity or not referral.specificity:
            return []
        rows: dict[str, object] = {f"{each:.0%}": referral.at(each) for each in PREVALENCES}
        if referral.ppv or referral.npv:
            rows = {f"{referral.prevalence:.1%} (this data)": referral} | rows
        return [
            ["Prevalence of malignancy", "PPV", "NPV", MEASURES["referral_referred_per_cancer"].title],
            *(
                [name, *(MEASURES[f"referral_{key}"].text(getattr(row, key)) for key in keys)]
                for name, row in rows.items()
            ),
        ]

    def unclassified(self, name: Callable[[str], str] = str) -> list[str]:
        """Sentences on the labels that are no class of the model's, each called by its `name`."""
        counted = {code: f"{name(code)} ({count:,})" for code, count in self.lacking.items()}
        said = []
        if coarse := [counted[code] for code in self.spanning]:
            said.append(f"These labels each span several of the model's classes: {some(coarse, 12)}.")
        if others := [text for code, text in counted.items() if code not in (*self.spanning, *self.overlapping)]:
            said.append(f"The model has no class for {some(others, 12)}.")
        if unlike := [counted[code] for code in self.overlapping if code in counted]:
            said.append(f"These classes overlap another fold's, so they cannot be pooled: {some(unlike, 12)}.")
        use = "Those images count toward referral where their malignancy is known, but are in no class score."
        if self.classified:
            use += f" So the class scores are of {self.classified:,} images."
        return [" ".join([*said, use])] if said else []

    def __str__(self) -> str:
        parts: list[str] = []
        for tables, notes in self._sections():
            parts += [*map(as_text, tables), "\n".join(textwrap.fill(note, 110) for note in notes)]
        return printable("\n\n".join(parts))

    def _repr_html_(self) -> str:
        return "\n".join(as_html(*section) for section in self._sections())

    def _sections(self) -> Iterator[tuple[Iterable[Table], list[str]]]:
        if self.sources:
            promises = held_out.broken_promises(self) or [held_out.NONE_BROKE]
            pooled = "The scores below are pooled over the sources held out."
            yield held_out.source_tables(self), [*promises, held_out.EXPLANATION, pooled]
        yield self._tables(), self.notes

    def _tables(self) -> list[Table]:
        summary = [["Score", "Value (95% interval)"]]
        for key, measure in self.shown.items():
            aside = leaves_out(key, self.of_unknown_malignancy)
            if measure.printed:
                summary.append([measure.title, f"{measure.text(self.get(key))}  {aside}".strip()])
        columns = {key: measure for key, measure in ClassScores.measures().items() if measure.printed}
        by_class = [["Class", "Images", *(measure.title for measure in columns.values())]]
        for code, row in self.per_class.items():
            by_class.append([code, f"{row.images:,}", *(each.text(getattr(row, key)) for key, each in columns.items())])
        return [table for table in (summary, self.predictive_table(), by_class if self.accuracy else []) if table]


def score(outcomes: Outcomes, *, excluded: int = 0, subgroups: bool = True) -> Scores:
    """Every score with its interval. `excluded` is the count of images left out because the model has seen them."""
    if not len(outcomes):
        raise LesionlabError("There is no image to score.")
    classes, known = list(outcomes.answers.classes), outcomes.truth >= 0
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (outcomes.truth[known], outcomes.diagnosis[known]), 1)
    masks = subgroup_masks(outcomes.rows) if subgroups else {}
    lacking = outcomes.rows["label"][~known].value_counts().sort_index().to_dict()
    referral = OverallReferral.of(outcomes.referral, **_sides(outcomes))
    stated = [referral.at(each) for each in PREVALENCES if outcomes.referral.two_sided]
    return Scores.of(
        outcomes,
        **_counts(outcomes.groups),
        referral=referral.model_copy(update={"at_prevalence": stated}),
        format=SCORES_FORMAT,
        excluded=excluded,
        classes=classes,
        per_class={
            code: ClassScores.of(one, **_counts(one.groups[one.positive])) for code, one in outcomes.by_class.items()
        },
        confusion=confusion.tolist(),
        lacking=lacking,
        spanning={label: codes for label in lacking if len(codes := spanned(label, classes)) > 1},
        overlapping=outcomes.overlapping,
        subgroups={
            trait: {name: _subgroup(outcomes.take(mask)) for name, mask in values.items()}
            for trait, values in masks.items()
        },
        headline=headline(outcomes),
        equally_likely=outcomes.answers.mix is None,
    )


def headline(outcomes: Outcomes) -> str | None:
    """The key of the score that sums up a result, and decides a comparison. None if no score can.

    A model can do well on some classes by never naming the others. So balanced accuracy needs two classes, which hold
    at least half of all the images, half of the malignant ones and half of the benign ones.
    """
    classified = outcomes.truth >= 0
    kinds = (np.ones_like(classified), outcomes.is_malignant, outcomes.is_benign)
    if len(set(outcomes.truth[classified])) > 1 and all(2 * classified[kind].sum() >= kind.sum() for kind in kinds):
        return "balanced_accuracy"
    return "referral_auc" if outcomes.referral.two_sided else None


def _subgroup(outcomes: Outcomes) -> Subgroup:
    present = [code for code, one in outcomes.by_class.items() if one.positive.any()]
    referral = Referral.of(outcomes.referral, **_sides(outcomes))
    return Subgroup.of(outcomes, **_counts(outcomes.groups), referral=referral, classes=present)


def _sides(outcomes: Outcomes) -> dict[str, int]:
    malignant, benign = outcomes.is_malignant.sum(), outcomes.is_benign.sum()
    return {"malignant": malignant, "benign": benign, "left_out": len(outcomes) - malignant - benign}


def _counts(groups: np.ndarray) -> dict[str, int]:
    return {"images": len(groups), "groups": len(np.unique(groups))}
