"""The model card: all that a model file says about itself. It holds no file name, path or patient id."""

import base64
from typing import Any

from pydantic import BaseModel

from lesionlab.images.preparation import Preparation

MODEL_FORMAT = 1
CARD_KEY = "lesionlab"

_IMAGE_KINDS = {
    "dermoscopic": "dermoscopic images",
    "clinical": "clinical close-up photographs",
    "total-body": "crops of total-body photographs",
    "confocal": "confocal images",
    "generated": "generated lesions only",
}


class Thresholds(BaseModel, frozen=True):
    """Cut-offs fitted on the validation side. They apply to the graph's `probabilities`, before any re-weighting."""

    refer: float | None  # refer when the malignant classes sum to this or more; None if a malignancy is unknown
    candidates: dict[str, float]  # a class is a candidate at this probability or more
    sensitivity: float  # what `refer` aims for
    coverage: float  # what `candidates` aim for
    scarce: list[str] = []  # classes with too few validation groups for a cut-off: always candidates
    refer_scarce: bool = False  # too few malignant validation groups for a cut-off: everything is referred


class Card(BaseModel, frozen=True):
    format: int = MODEL_FORMAT
    classes: list[str]  # in the order of the graph's outputs
    names: dict[str, str]
    malignancy: dict[str, bool | None]
    class_mix: dict[str, float]  # each class's share of the training images
    preparation: Preparation
    crop: float  # the middle share of each side that the network sees, and that `maps` cover
    calibrated: bool
    temperature: float  # t and a in: logits × t − a × log(class mix)
    prior: float
    thresholds: Thresholds
    quantised: bool = False
    adapted: bool = False  # a new last layer on another model's features; `recipe` is that model's
    recipe: dict[str, Any]
    relabel: dict[str, str | None] = {}
    images: dict[str, int]  # the count on each side
    scores: dict[str, Any] = {}  # "validation" and "test", each in the form of `evaluate`
    image_kind: str | None = None  # where all its images were of one
    image_kinds: list[str] = []
    datasets: list[str] = []  # the public ones that it has seen
    licence: str | None = None
    screened: bool = False  # built from the list of what may go in, so it holds no cell of a user's table
    versions: dict[str, str]
    fingerprints: list[str] = []  # base64, of the images trained or calibrated on
    checksum: str | None = None  # set by `write_model_file`

    @property
    def seen(self) -> list[bytes]:
        return [base64.b64decode(fingerprint) for fingerprint in self.fingerprints]

    @property
    def carried_mix(self) -> list[float] | None:
        """The class shares that the graph's probabilities already assume; None for equally likely classes.

        Calibration, an adjusted or weighted loss, and `per_class` each make them equal. A plain loss learns the mix
        that training drew.
        """
        if self.calibrated or self.recipe["loss"] != "plain" or self.recipe["per_class"]:
            return None
        drawn = [self.class_mix[code] ** (1 - self.recipe["oversample"]) for code in self.classes]
        return [share / sum(drawn) for share in drawn]

    @property
    def notice(self) -> str:
        """What goes with every result."""
        kinds = [text for kind, text in _IMAGE_KINDS.items() if kind in (self.image_kind, *self.image_kinds)]
        suited = " and ".join(kinds) or "images like those it was trained on"
        return f"This model is for {suited}. Research software, not a medical device."

    @property
    def cautions(self) -> list[str]:
        """Where the model errs on the safe side for want of data."""
        said = []
        if self.thresholds.refer == 0:
            why = "had too few malignant validation lesions for a" if self.thresholds.refer_scarce else "has no fitted"
            said.append(f"This model refers every image: it {why} threshold.")
        if self.thresholds.scarce:
            said.append(
                f"Always candidates, for want of lesions to set a cut-off on: {', '.join(self.thresholds.scarce)}."
            )
        return said

    @property
    def meaning(self) -> str:
        """What goes with every probability that has not been re-weighted."""
        if self.calibrated:
            return "Probabilities treat all classes as equally likely beforehand."
        return "Probabilities are the network's own, not calibrated."

    @property
    def reweighted_meaning(self) -> str:
        caveat = "" if self.calibrated else ", but not calibrated"
        return f"Probabilities are re-weighted for the prevalence given{caveat}."
