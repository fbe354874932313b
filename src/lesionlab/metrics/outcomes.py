"""A model's answers beside the truth, and their form on disk: a run's predictions.csv."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.diagnoses import spanned
from lesionlab.errors import LesionlabError
from lesionlab.files import read_csv, write_csv
from lesionlab.metrics.estimates import Binary
from lesionlab.model.answers import Answers, malignant_share, reweight
from lesionlab.model.prediction import csv_header, predictions

_ARRAYS = ("probabilities", "candidates", "unfamiliar", "malignant", "refer")
_TRUTH = ("label", "label_malignant", "group", "digest", "data_label")
_FLAGS = {"true": True, "false": False, "": None}


@dataclass(frozen=True)
class OneClass(Binary):
    listed: np.ndarray  # where the class is a candidate
    unfamiliar: np.ndarray


@dataclass(frozen=True)
class Malignant(Binary):
    risk: np.ndarray | None  # the probability of malignancy at these images' own class mix; it needs both sides
    unfamiliar: np.ndarray


@dataclass(frozen=True)
class Outcomes:
    """N images, each with its truth and its answer.

    `rows` has `image`, `label`, `group`, `digest` and the `METADATA`. A label may be no class of the model's. Where
    labels were put in the model's terms, `data_label` has the data's own.
    `malignancy` covers the model's classes and the labels. `class_mix` is the model's training mix.
    """

    rows: pd.DataFrame
    answers: Answers
    malignancy: Mapping[str, bool | None]
    class_mix: Mapping[str, float]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def truth(self) -> np.ndarray:
        """Each label's position in `answers.classes`, or -1 where the model lacks it or it is `overlapping`."""
        labels = self.rows["label"]
        return np.where(labels.isin(self.overlapping), -1, pd.Index(self.answers.classes).get_indexer(labels))

    @cached_property
    def overlapping(self) -> list[str]:
        """In pooled answers, each class that overlaps another fold's, as "benign" does "nv". They are no rivals.

        No image has a probability for both, which tells them from the rival classes of one older model.
        """
        given = dict(zip(self.answers.classes, self.answers.probabilities.T > 0, strict=True))
        pairs = (pair for pair in permutations(given, 2) if not (given[pair[0]] & given[pair[1]]).any())
        return sorted({code for pair in pairs if spanned(pair[0], pair[1:]) for code in pair})

    @cached_property
    def diagnosis(self) -> np.ndarray:
        """Each diagnosis's position in `answers.classes`."""
        return self.answers.probabilities.argmax(axis=1)

    @cached_property
    def groups(self) -> np.ndarray:
        """Each image's group, numbered from 0."""
        return pd.factorize(self.rows["group"])[0]

    @cached_property
    def is_malignant(self) -> np.ndarray:
        """Where the truth is known to be malignant."""
        return self._labelled(True)

    @cached_property
    def is_benign(self) -> np.ndarray:
        """Where the truth is known to be benign."""
        return self._labelled(False)

    @property
    def referred(self) -> np.ndarray | None:
        """Where the answer is to have the lesion seen, as it is for every unfamiliar image."""
        return None if self.answers.refer is None else self.answers.refer | self.answers.unfamiliar

    @cached_property
    def referral(self) -> Malignant:
        """Malignant against benign. For a model that gives no referral, every image is left out."""
        scores, unfamiliar = self.answers.malignant, self.answers.unfamiliar
        if scores is None or self.referred is None:
            nothing = np.zeros(len(self), bool)
            return Malignant(nothing, nothing, nothing, nothing, self.groups, None, unfamiliar)
        return Malignant(
            scores, self.referred, self.is_malignant, self.is_benign, self.groups, self._risk(), unfamiliar
        )

    @cached_property
    def by_class(self) -> dict[str, OneClass]:
        """Each class against the model's others. For a class with no image, every image is left out."""
        found, answers = {}, self.answers
        for index, code in enumerate(answers.classes):
            positive, called = self.truth == index, self.diagnosis == index
            negative = (self.truth >= 0) & ~positive & positive.any()
            scores, listed = answers.probabilities[:, index], answers.candidates[:, index]
            found[code] = OneClass(scores, called, positive, negative, self.groups, listed, answers.unfamiliar)
        return found

    def take(self, chosen: np.ndarray | pd.Series) -> Outcomes:
        """The images picked by a boolean mask or by positions, numbered afresh."""
        chosen = np.asarray(chosen)
        arrays = {name: array[chosen] for name in _ARRAYS if (array := getattr(self.answers, name)) is not None}
        rows = self.rows.iloc[chosen].reset_index(drop=True)
        return replace(self, rows=rows, answers=replace(self.answers, **arrays))

    def _risk(self) -> np.ndarray | None:
        """The probability of malignancy that `predict` would give if told these images' class mix.

        An image whose label is no class of the model's is shared evenly among the classes of its malignancy.
        """
        answers = self.answers
        counts = np.bincount(self.truth[self.truth >= 0], minlength=len(answers.classes)).astype(float)
        for flag, side in ((True, self.is_malignant), (False, self.is_benign)):
            alike = np.array([self.malignancy.get(code) == flag for code in answers.classes])
            if not side.any() or not alike.any() or self.overlapping:
                return None
            counts[alike] += (side & (self.truth < 0)).sum() / alike.sum()
        return malignant_share(reweight(answers.probabilities, counts, answers.mix), answers.classes, self.malignancy)

    def _labelled(self, malignant: bool) -> np.ndarray:
        return self.rows["label"].isin([code for code, flag in self.malignancy.items() if flag == malignant]).to_numpy()


def pool(folds: Sequence[Outcomes]) -> Outcomes:
    """The folds' outcomes as one, with the mean of their training mixes.

    It has every class that any fold's model has. A model gives a class that it lacks a probability of 0.
    Classes that are `overlapping` keep their answers, but get no class scores.
    """
    classes = sorted({code for fold in folds for code in fold.answers.classes})
    parts = [_widened(fold.answers, classes) for fold in folds]
    arrays = {name: [getattr(part, name) for part in parts] for name in (*_ARRAYS, "mix")}
    joined: dict[str, Any] = {
        name: None if any(part is None for part in each) else np.concatenate(each) for name, each in arrays.items()
    }
    if joined["mix"] is not None:
        joined["mix"] = np.mean(arrays["mix"], axis=0)
    return Outcomes(
        rows=pd.concat([fold.rows for fold in folds], ignore_index=True),
        answers=Answers(classes, **joined),
        malignancy={code: flag for fold in folds for code, flag in fold.malignancy.items()},
        class_mix=pd.DataFrame([fold.class_mix for fold in folds]).fillna(0).mean().to_dict(),
    )


def _widened(answers: Answers, classes: list[str]) -> Answers:
    places = np.array(answers.classes)[:, None] == np.array(classes)  # (own classes, all classes)
    mix = None if answers.mix is None else np.asarray(answers.mix) @ places
    return replace(
        answers, probabilities=answers.probabilities @ places, candidates=answers.candidates @ places, mix=mix
    )


def write_outcomes(path: Path, outcomes: Outcomes, notice: str = "") -> None:
    """Write `predict`'s columns, with `notice` as the message, then the truth. Unfamiliar images keep their answers."""
    write_csv(path, [*csv_header(outcomes.answers.classes), *_TRUTH], _cells(outcomes, notice))


def read_outcomes(path: Path) -> Outcomes:
    """What `write_outcomes` wrote. The file holds neither the traits nor the training mix."""
    try:
        return _parsed(pd.DataFrame(read_csv(path)))
    except OSError as error:
        raise LesionlabError(f"Cannot read {path}: {error.strerror}.") from error
    except KeyError as error:
        cause = f"it has no column {error}"
    except (ValueError, AttributeError, csv.Error) as error:
        cause = f"it is damaged ({error})"
    raise LesionlabError(f"Cannot use {path}: {cause}. Write it again with `lesionlab evaluate DATA --out DIR`.")


def _cells(outcomes: Outcomes, notice: str) -> Iterator[list[object]]:
    answers, rows = outcomes.answers, outcomes.rows
    spelling = {flag: text for text, flag in _FLAGS.items()}
    own = rows.get("data_label", rows["label"])
    truths = zip(rows["label"].tolist(), rows["group"].tolist(), rows["digest"].tolist(), own.tolist(), strict=True)
    answered = predictions(rows["image"].tolist(), answers, notice)
    for row, (prediction, (label, *rest)) in enumerate(zip(answered, truths, strict=True)):
        # Rounding would make ties, and the file would then give another AUC than the run did.
        unrounded = replace(
            prediction,
            probabilities=dict(zip(answers.classes, answers.probabilities[row].tolist(), strict=True)),
            malignant=None if answers.malignant is None else float(answers.malignant[row]),
        )
        yield [*unrounded.to_row(answers.classes), label, spelling[outcomes.malignancy.get(label)], *rest]


def _parsed(table: pd.DataFrame) -> Outcomes:
    rows = pd.DataFrame({column: table[column] for column in ("label", "group", "digest", "image")})
    rows["data_label"] = table.get("data_label", table["label"])
    classes = [column.removeprefix("p_") for column in table.columns if column.startswith("p_")]
    probabilities = table[[f"p_{code}" for code in classes]].to_numpy(dtype=float)
    if not classes or not np.isfinite(probabilities).all() or (rows == "").any(axis=None):
        raise ValueError("cells are missing")
    refer, malignant = _flags(table["refer"]), table["malignant"]
    listed = ";" + table["candidates"] + ";"
    answers = Answers(
        classes=classes,
        probabilities=probabilities,
        candidates=np.column_stack([listed.str.contains(f";{code};", regex=False) for code in classes]),
        unfamiliar=(table["status"] == "unfamiliar").to_numpy(),
        malignant=None if (malignant == "").all() else malignant.to_numpy(dtype=float),
        refer=None if None in refer else np.array(refer),
    )
    return Outcomes(rows, answers, dict(zip(rows["label"], _flags(table["label_malignant"]), strict=True)), {})


def _flags(column: pd.Series) -> list[bool | None]:
    cells = column.str.lower()  # a spreadsheet saves them as TRUE and FALSE
    if not cells.isin(list(_FLAGS)).all():
        raise ValueError(f"{column.name} must be true, false or empty")
    return [_FLAGS[cell] for cell in cells.tolist()]
