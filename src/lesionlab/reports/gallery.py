"""gallery.html: the figures that show patients' photographs."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.errors import UnreadableImageError
from lesionlab.files import write_text
from lesionlab.images.bilateral import mse, psnr
from lesionlab.images.preparation import Preparation, decode_for, prepare
from lesionlab.reports.page import render
from lesionlab.reports.photographs import address, thumbnails
from lesionlab.runs.result import Result

_SAMPLES = 6  # of each class
_PREPARED = 4
_MOST_ERRORS = 48  # of each kind
_FINE = 95  # the JPEG quality at which the filter's work still shows


def write_gallery(path: Path, result: Result) -> None:
    rows, augmented = result.dataset.rows, result.augmented
    # The order of digests is as good as random, and the same on every run.
    samples = rows.sort_values("digest").drop_duplicates(["label", "group"]).groupby("label").head(_SAMPLES)
    samples = samples.assign(address=thumbnails(samples["file"]))
    html = render(
        "gallery",
        title=result.title,
        card=result.card,
        name=result.name,
        source_key=result.dataset.source_key,
        label_key=_label_key(rows, result),
        samples={code: chosen.to_dict("records") for code, chosen in samples.groupby("label")},
        stages=list(_stages(samples.drop_duplicates("label").head(_PREPARED), result.card.preparation)),
        augmented=[] if augmented is None else [[address(view) for view in views] for views in augmented],
        errors=list(_errors(result, rows.set_index("image")["file"])),
    )
    write_text(path, html)


def _label_key(rows: pd.DataFrame, result: Result) -> dict[str, str]:
    """What each numbered label stands for."""
    pairs = zip(rows["label"], rows.get("data_label", rows["label"]), strict=True)
    return {label: own for label, own in pairs if label != own and label not in result.scores.classes}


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


def _errors(result: Result, files: pd.Series) -> Iterator[dict[str, Any]]:
    """Each kind of error that occurs, the gravest kind first, and in it the most confident errors first."""
    outcomes, answers = result.outcomes, result.outcomes.answers
    referred = outcomes.referred if result.has_thresholds else None
    called = np.array([outcomes.malignancy.get(code) for code in answers.classes])[outcomes.diagnosis]
    kinds = {
        "Malignant, and not referred": outcomes.is_malignant & (False if referred is None else ~referred),
        "Malignant, with a benign first answer": outcomes.is_malignant & np.equal(called, False),
        "Other wrong diagnoses": np.where(
            outcomes.truth >= 0, outcomes.diagnosis != outcomes.truth, outcomes.is_benign & np.equal(called, True)
        ),
    }
    table = outcomes.rows[["image", "label"]].assign(
        kind=np.select(list(kinds.values()), list(kinds), ""),
        diagnosis=np.array(answers.classes)[outcomes.diagnosis],
        probability=answers.probabilities.max(axis=1),
        referred=referred,
        unfamiliar=answers.unfamiliar,
    )
    for kind in kinds:
        if len(found := table[table["kind"] == kind]):
            shown = found.nlargest(_MOST_ERRORS, "probability")
            shown = shown.assign(address=thumbnails(files[shown["image"]]))
            yield {"kind": kind, "total": len(found), "shown": shown.to_dict("records")}
