"""gallery.html: the photographs, file names and paths of a run. No other file of a run holds its photographs."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.diagnoses import spanned
from lesionlab.errors import UnreadableImageError
from lesionlab.files import write_text
from lesionlab.images.bilateral import mse, psnr
from lesionlab.images.preparation import Preparation, decode_for, prepare
from lesionlab.reports.page import kind_of_page, render
from lesionlab.reports.photographs import address, thumbnails
from lesionlab.reports.tables import Cell, Row, Table, without_empty_columns
from lesionlab.reports.wording import setting
from lesionlab.runs.result import Result

GALLERY = "gallery.html"

_SAMPLES = 6  # of each class
_PREPARED = 4
_PICTURED = 48  # of each kind of error
_MOST_BENIGN = 2000  # listed of each kind; malignant images are all listed
_FINE = 95  # the JPEG quality at which the filter's work still shows
_DEFAULTS = (("name", ""), ("skip_bad", False), ("second_photographs", True))
_PARTS = re.compile(r'(<h2 id="samples">.*?)?<h2 id="errors">(.*)', re.DOTALL)
_PICTURE = re.compile(r'<img src="(data:image/jpeg;base64,[^"]*)" alt="([^"]*)">')


@dataclass(frozen=True)
class Photographs:
    """All in a gallery that takes the data to make."""

    sections: str = ""  # the HTML of the samples, the preparation and the augmentation
    errors: Mapping[str, str | None] = field(default_factory=dict)  # addresses, by the images' names


def take_photographs(result: Result) -> Photographs:
    """From the files of the result's dataset."""
    rows, augmented = result.dataset.rows, result.augmented if result.is_augmented else None
    # The order of digests is as good as random, and the same on every run.
    samples = rows.sort_values("digest").drop_duplicates(["label", "group"]).groupby("label").head(_SAMPLES)
    samples = samples.assign(address=thumbnails(samples["file"]))
    sections = render(
        "gallery_samples",
        preparation=result.card.preparation,
        samples={result.name(code): chosen.to_dict("records") for code, chosen in samples.groupby("label")},
        stages=list(_stages(samples.drop_duplicates("label").head(_PREPARED), result.card.preparation)),
        augmented=[] if augmented is None else [[address(view) for view in views] for views in augmented],
    )
    names = [name for found in _errors(result).values() for name in found["image"].head(_PICTURED)]
    return Photographs(
        sections.strip(), dict(zip(names, thumbnails(rows.set_index("image")["file"][names]), strict=True))
    )


def photographs_in(path: Path) -> Photographs:
    """Those in a gallery that any release wrote, if there is one at `path`."""
    if not (parts := _PARTS.search(path.read_text(encoding="utf-8", errors="replace") if path.exists() else "")):
        return Photographs()
    return Photographs((parts[1] or "").strip(), {html.unescape(name): own for own, name in _PICTURE.findall(parts[2])})


def write_gallery(path: Path, result: Result, photographs: Photographs) -> None:
    errors = [
        {
            "kind": kind,
            "total": len(found),
            "pictured": [
                row | {"address": picture}
                for row in found[found["image"].isin(list(photographs.errors))].to_dict("records")
                if (picture := photographs.errors[row["image"]])
            ],
            "table": _listed(found if kind.startswith("Malignant") else found.head(_MOST_BENIGN)),
        }
        for kind, found in _errors(result).items()
    ]
    page = render(
        "gallery",
        kind=kind_of_page("gallery", result.recorded),
        title=result.title,
        card=result.card,
        call=_call(result),
        key=_key(result),
        sections=photographs.sections,
        errors=errors,
    )
    write_text(path, page)


def _call(result: Result) -> Table:
    rows: list[Row] = [["Model", result.given_model]] if result.given_model else []
    for given in result.dataset.given:
        rows.append(["--test" if given.get("test") else "Data", given["path"]])
        for key, value in given.items():
            if key == "relabel":
                value = ", ".join(f"{old}={new or 'drop'}" for old, new in value.items()) or None
            if key not in ("path", "test") and (key, value) not in (*_DEFAULTS, (key, None)):
                rows.append([f"--{key.replace('_', '-')}" if key != "name" else "Its name", setting(value)])
    return Table("What the command was given.", ["Argument", "Value"], rows, style="paths")


def _key(result: Result) -> Table:
    """What each numbered source and label stands for."""
    rows = result.dataset.rows
    pairs = zip(rows["label"], rows.get("data_label", rows["label"]), strict=True)
    labels = {label: own for label, own in pairs if label != own and label not in result.scores.classes}
    caption = "The files that are safe to send give these only a number."
    return Table(caption, ["In the report", "In your data"], [*result.dataset.source_key.items(), *labels.items()])


def _stages(samples: pd.DataFrame, preparation: Preparation) -> Iterator[dict[str, Any]]:
    for name, file in zip(samples["image"], samples["file"], strict=True):
        try:
            image = decode_for(file.read(), preparation)
        except UnreadableImageError:
            continue
        resized = prepare(image, Preparation(preparation.size))
        filtered = prepare(image, Preparation(preparation.size, bilateral=True))
        segmented = prepare(image, replace(preparation, segment=True))
        pictures = {"original": np.asarray(image), "resized": resized, "filtered": filtered, "segmented": segmented}
        measured = {"image": name, "mse": mse(resized, filtered), "psnr": psnr(resized, filtered)}
        yield measured | {stage: address(picture, _FINE) for stage, picture in pictures.items()}


def _errors(result: Result) -> dict[str, pd.DataFrame]:
    """Each kind of error that occurs, the gravest kind first, and in it the most confident errors first."""
    outcomes, answers = result.outcomes, result.outcomes.answers
    labels, diagnoses = outcomes.rows["label"], np.array(answers.classes)[outcomes.diagnosis]
    referred = outcomes.referred if result.has_thresholds else None
    called = np.array([outcomes.malignancy.get(code) for code in answers.classes])[outcomes.diagnosis]
    right = {label: [label] if label in answers.classes else spanned(label, answers.classes) for label in set(labels)}
    wrong = np.array([diagnosis not in right[label] for label, diagnosis in zip(labels, diagnoses, strict=True)])
    kinds = {
        "Malignant, and not referred": outcomes.is_malignant & (False if referred is None else ~referred),
        "Malignant, with a benign first answer": outcomes.is_malignant & np.equal(called, False),
        "Malignant, with another wrong first answer": outcomes.is_malignant & wrong,
        "Other wrong diagnoses": wrong & ((outcomes.truth >= 0) | outcomes.is_benign),
        "Benign with no wrong diagnosis, but referred": outcomes.is_benign & (False if referred is None else referred),
    }
    advice = None if referred is None else np.where(referred, "Referred", "Not referred")
    table = outcomes.rows[["image"]].assign(
        truth=labels.map(result.name),
        diagnosis=diagnoses,
        probability=answers.probabilities.max(axis=1),
        advice=advice if advice is None else np.where(answers.unfamiliar, "Unfamiliar, so referred", advice),
        kind=np.select(list(kinds.values()), list(kinds), ""),
    )
    table = table.sort_values("probability", ascending=False, kind="stable")
    return {kind: found.drop(columns="kind") for kind in kinds if len(found := table[table["kind"] == kind])}


def _listed(errors: pd.DataFrame) -> Table:
    rows = [list(map(Cell, row)) for row in errors.itertuples(index=False)]
    return without_empty_columns(
        Table("", ["Image", "Truth", "First answer", "Probability", "Advice"], rows, style="names")
    )
