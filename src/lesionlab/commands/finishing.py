"""From a backbone and a last layer to the shipped model: fit on validation, append the fit, score, write the card."""

import base64
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd

import lesionlab
from lesionlab.calibration.out_of_distribution import fit_ood_detector
from lesionlab.calibration.temperature import calibrated, fit_calibration
from lesionlab.calibration.thresholds import fit_thresholds
from lesionlab.console import remark
from lesionlab.datasets.dataset import Dataset
from lesionlab.diagnoses import name_of
from lesionlab.images.cache import Pixels, cached_pixels
from lesionlab.images.cameras import OtherCameras
from lesionlab.images.preparation import Preparation
from lesionlab.metrics.outcomes import Outcomes
from lesionlab.metrics.scores import score
from lesionlab.model.answers import decide
from lesionlab.model.card import Card, Thresholds
from lesionlab.model.embedding import Embed
from lesionlab.model.graph import Embedding, LastLayer, OodDetector, make_head, run_head, write_model
from lesionlab.model.session import MODEL_FILE
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.result import Result
from lesionlab.splits.split import LEFT_OUT

_MOST_VARIED = 150
_LIBRARIES = ("numpy", "onnx", "onnxruntime", "pillow", "timm", "torch")


@dataclass(frozen=True)
class Side:
    """One side's rows, and what the backbone gives for them."""

    rows: pd.DataFrame
    embedding: Embedding


def preparation_of(recipe: Recipe) -> Preparation:
    return Preparation(recipe.input_size, recipe.bilateral, recipe.segment)


def pixels_of(split: Dataset, recipe: Recipe) -> Pixels:
    return cached_pixels(split.rows["file"].tolist(), split.rows["digest"].tolist(), preparation_of(recipe))


def trained_classes(split: Dataset) -> list[str]:
    return split.take(split.rows["side"] == "train").classes


def class_indices(rows: pd.DataFrame, classes: list[str]) -> np.ndarray:
    return pd.Index(classes).get_indexer(rows["label"])


def detector_of(embed: Embed, pixels: Pixels, groups: np.ndarray, known: Embedding) -> OodDetector:
    """What is familiar: these images, and some of them through other cameras. `known` is for the first of them."""
    parts = [known]
    if len(known.texture) < len(pixels):
        parts.append(embed(pixels.take(slice(len(known.texture), None))))
    varied = slice(min(_MOST_VARIED, len(pixels) // 5 + 1))
    parts.append(embed(OtherCameras(**vars(pixels.take(varied)))))
    embedding = Embedding.joined(vars(part).values() for part in parts)
    return fit_ood_detector(embedding, np.concatenate([groups, groups[varied]]))


def finish(
    folder: Path,
    recipe: Recipe,
    split: Dataset,
    backbone: onnx.ModelProto,
    layer: LastLayer,
    detector: OodDetector,
    checked: Side,
    test: Side,
    *,
    quantised: bool,
    first: Card | None = None,
    out_of_fold: tuple[pd.DataFrame, np.ndarray] | None = None,
) -> Result:
    """Write model.onnx. `checked` is the validation side; a paper's own test side, in its place, fits nothing.

    `first` is the card of the model that is being adapted, and `out_of_fold` more rows to fit on, with their logits.
    """
    classes = trained_classes(split)
    malignancy = {code: split.malignancy.get(code) for code in classes}
    mix = split.rows["label"][split.rows["side"] == "train"].value_counts(normalize=True)[classes].to_numpy()
    name = checked.rows["side"].iloc[0]
    fitting, rows, logits = name == "validation", checked.rows, layer.logits(checked.embedding.features)
    if out_of_fold:
        rows, logits = pd.concat([rows, out_of_fold[0]]), np.concatenate([logits, out_of_fold[1]])
    truth = class_indices(rows, classes)

    calibrate = fitting and recipe.calibrate
    t, a = fit_calibration(logits, truth, mix) if calibrate else (1.0, 0.0)
    head = make_head(LastLayer(layer.weights * t, layer.bias * t - a * np.log(mix)), detector)
    aims = {"sensitivity": recipe.sensitivity, "coverage": recipe.coverage}
    if fitting:
        probabilities = calibrated(logits, t, a, mix)
        thresholds = fit_thresholds(probabilities, truth, rows["group"].to_numpy(), classes, malignancy, **aims)
    else:
        everything = dict.fromkeys(classes, 0.0)
        thresholds = Thresholds.model_validate({"refer": 0.0, "candidates": everything, **aims})

    seen = split.rows["fingerprint"][~split.rows["side"].isin(["test", LEFT_OUT])]
    fingerprints = {base64.b64encode(fingerprint).decode() for fingerprint in seen}
    licences = dict.fromkeys(filter(None, (first.licence if first else None, split.licence)))
    card = Card(
        classes=classes,
        names={code: name_of(code) for code in classes},
        malignancy=malignancy,
        class_mix=dict(zip(classes, mix.tolist(), strict=True)),
        preparation=preparation_of(recipe),
        crop=recipe.size / recipe.input_size,
        calibrated=calibrate,
        temperature=t,
        prior=a,
        thresholds=thresholds,
        quantised=quantised,
        adapted=first is not None,
        recipe=_without_paths(recipe),
        relabel=dict(split.relabel),
        images=split.rows["side"].value_counts().sort_index().to_dict(),
        image_kind=split.image_kind,
        licence=" ".join(licences) or None,
        versions={"lesionlab": lesionlab.__version__, **_versions()},
        fingerprints=sorted(fingerprints.union(first.fingerprints if first else ())),
    )

    def outcomes(side: Side) -> Outcomes:
        answers = decide(card, *run_head(head, side.embedding))
        return Outcomes(side.rows.reset_index(drop=True), answers, split.malignancy, card.class_mix)

    tested = outcomes(test)
    scores = {name: score(outcomes(checked), subgroups=False), "test": score(tested)}
    if fitting and (balanced := scores[name].balanced_accuracy):
        remark(f"Validation balanced accuracy: {balanced}.")
    for caution in card.cautions:
        remark(caution)
    card = card.model_copy(update={"scores": {side: each.model_dump(mode="json") for side, each in scores.items()}})
    write_model(folder / MODEL_FILE, backbone, head, card)
    return Result(f"Run of the {recipe.name} recipe", card, scores["test"], tested, split=split.rows)


def _without_paths(recipe: Recipe) -> dict[str, Any]:
    settings = recipe.model_dump(mode="json", exclude={"search"})
    return settings if recipe.weights in ("pretrained", "none") else settings | {"weights": "a local file"}


def _versions() -> dict[str, str]:
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
