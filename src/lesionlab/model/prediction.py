"""One image's answer, and its JSON and CSV forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from lesionlab.model.answers import Answers

UNFAMILIAR = "This image is unlike those that the model knows, so it gets no diagnosis. Have the lesion seen."


@dataclass(frozen=True)
class Prediction:
    """Only an image whose `status` is "ok" has a diagnosis, probabilities, candidates and a referral."""

    image: str
    status: Literal["ok", "unfamiliar", "unreadable"]
    message: str
    diagnosis: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    candidates: list[str] = field(default_factory=list)  # the most probable first
    malignant: float | None = None
    refer: bool | None = None
    heatmap: np.ndarray | None = field(default=None, repr=False, compare=False)  # 2-D, 0–1, over the whole image

    def withheld(self, notice: str) -> Prediction:
        """The prediction as a user gets it: without its answer, if the image is unfamiliar."""
        return Prediction(self.image, self.status, f"{UNFAMILIAR} {notice}") if self.status == "unfamiliar" else self

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "heatmap"}

    def to_row(self, classes: Sequence[str]) -> list[object]:
        """The cells under `csv_header(classes)`."""
        refer = None if self.refer is None else str(self.refer).lower()
        answer = [self.image, self.status, self.diagnosis, ";".join(self.candidates), self.malignant, refer]
        return [*answer, *map(self.probabilities.get, classes), self.message]


def csv_header(classes: Sequence[str]) -> list[str]:
    answer = ["image", "status", "diagnosis", "candidates", "malignant", "refer"]
    return [*answer, *(f"p_{code}" for code in classes), "message"]


def predictions(images: Sequence[str], answers: Answers, notice: str) -> Iterator[Prediction]:
    """A prediction for each image. An unfamiliar one still has its answer, which scoring needs."""
    for row, image in enumerate(images):
        unfamiliar = answers.unfamiliar[row]
        ranked = np.argsort(-answers.probabilities[row], kind="stable")
        yield Prediction(
            image,
            "unfamiliar" if unfamiliar else "ok",
            notice,
            diagnosis=answers.classes[ranked[0]],
            probabilities=dict(zip(answers.classes, answers.probabilities[row].round(6).tolist(), strict=True)),
            candidates=[answers.classes[index] for index in ranked if answers.candidates[row, index]],
            malignant=None if answers.malignant is None else round(float(answers.malignant[row]), 6),
            refer=None if answers.refer is None else bool(answers.refer[row] or unfamiliar),
        )
