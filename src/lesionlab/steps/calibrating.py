"""From an exported network to the model that is shipped: all that is fitted on validation, and the card."""

import base64
from dataclasses import dataclass, replace
from importlib import metadata

import numpy as np
import onnx
import pandas as pd

import lesionlab
from lesionlab.calibration.out_of_distribution import fit_ood_detector
from lesionlab.calibration.temperature import calibrated, fit_calibration
from lesionlab.calibration.thresholds import fit_thresholds
from lesionlab.diagnoses import name_of
from lesionlab.images.cache import Pixels
from lesionlab.images.cameras import OtherCameras
from lesionlab.model.card import Card, Thresholds
from lesionlab.model.embedding import Exported
from lesionlab.model.graph import Embedding, LastLayer, OodDetector, make_head
from lesionlab.model.screening import known_relabelling
from lesionlab.recipes.schema import Recipe
from lesionlab.splits.split import Split
from lesionlab.steps.splitting import pixels_of

_FAMILIAR_IMAGES = 600
_MOST_VARIED = 150
_LIBRARIES = ("numpy", "onnx", "onnxruntime", "pillow", "timm", "torch")


@dataclass(frozen=True)
class Calibrated:
    """A model file's three parts, before it is scored."""

    exported: Exported
    head: onnx.ModelProto
    card: Card


def calibrate(
    exported: Exported,
    split: Split,
    recipe: Recipe,
    familiar: np.ndarray | None = None,
    out_of_fold: pd.DataFrame | None = None,
) -> Calibrated:
    """Fit the temperature, the thresholds and the out-of-distribution limit. With no validation side, refer everything.

    `familiar` gives the positions of the images that count as in distribution. `out_of_fold` holds logits to fit on
    beside the validation side's, indexed by position.
    """
    pixels, classes, layer = pixels_of(split.dataset, recipe), split.classes, exported.layer
    malignancy = {code: split.dataset.malignancy.get(code) for code in classes}
    mix = split.rows("train")["label"].value_counts()[classes].pipe(lambda counts: counts / counts.sum()).to_numpy()
    aims = {"sensitivity": recipe.sensitivity, "coverage": recipe.coverage}
    t, a = 1.0, 0.0
    thresholds = Thresholds.model_validate({"refer": 0.0, "candidates": dict.fromkeys(classes, 0.0), **aims})
    if (validation := split.sides.get("validation")) is not None:
        fitted = pd.concat([pd.DataFrame(exported.logits(pixels.take(validation)), validation), out_of_fold])
        rows, logits = split.dataset.rows.iloc[fitted.index], fitted.to_numpy()
        truth, sources = pd.Index(classes).get_indexer(rows["label"]), split.sources[fitted.index]
        if recipe.calibrate:
            t, a = fit_calibration(logits, truth, mix, sources)
        malignant = rows["label"].map(split.dataset.malignancy).eq(True).to_numpy()
        thresholds = fit_thresholds(
            calibrated(logits, t, a, mix),
            truth,
            rows["group"].to_numpy(),
            classes,
            malignancy,
            recipe.sensitivity,
            recipe.coverage,
            sources,
            malignant,
        )

    familiar = familiar_images(split, "validation") if familiar is None else familiar
    detector = _detector(exported, pixels.take(familiar), split.dataset.rows["group"].to_numpy()[familiar])
    seen = replace(split.dataset, rows=split.seen)
    weights = recipe.weights if recipe.weights in ("pretrained", "none") else "a local file"
    versions = {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
    card = Card(
        classes=classes,
        names={code: name_of(code) for code in classes},
        malignancy=malignancy,
        class_mix=dict(zip(classes, mix.tolist(), strict=True)),
        preparation=recipe.preparation,
        crop=recipe.size / recipe.input_size,
        calibrated=recipe.calibrate and validation is not None,
        temperature=t,
        prior=a,
        thresholds=thresholds,
        quantised=exported.quantised,
        recipe=recipe.model_dump(mode="json", exclude={"search"}) | {"weights": weights},
        relabel=known_relabelling(seen.relabel, classes),
        images={side: len(split.sides[side]) for side in sorted(split.sides)},
        image_kind=seen.image_kind,
        image_kinds=seen.kinds,
        datasets=sorted(seen.public),
        licence=" ".join(filter(None, (seen.licence, exported.licence))) or None,
        screened=True,
        versions={"lesionlab": lesionlab.__version__, **versions},
        fingerprints=sorted({base64.b64encode(fingerprint).decode() for fingerprint in seen.rows["fingerprint"]}),
    )
    return Calibrated(
        exported, make_head(LastLayer(layer.weights * t, layer.bias * t - a * np.log(mix)), detector), card
    )


def familiar_images(split: Split, side: str) -> np.ndarray:
    """A side's positions. A middle layer treats training images much like new ones, so they fill out a small side."""
    return np.concatenate(
        [split.sides[side], split.sides["train"][: max(0, _FAMILIAR_IMAGES - len(split.sides[side]))]]
    )


def _detector(exported: Exported, pixels: Pixels, groups: np.ndarray) -> OodDetector:
    """Fitted to these images, and to some of them as other cameras would show them."""
    varied = slice(min(_MOST_VARIED, len(pixels) // 5 + 1))
    parts = exported.embed(pixels), exported.embed(OtherCameras(**vars(pixels.take(varied))))
    embedding = Embedding.joined(vars(part).values() for part in parts)
    return fit_ood_detector(embedding, np.concatenate([groups, groups[varied]]))
