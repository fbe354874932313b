"""What a dataset is, once read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

SIDES = ("train", "validation", "test")
METADATA = ("age", "sex", "site", "source", "skin_type")


@dataclass(frozen=True)
class Problem:
    """Something wrong with a dataset. One that is `bad` stops a run unless `--skip-bad` leaves its images out."""

    kind: str
    where: str
    message: str
    bad: bool = True


@dataclass(frozen=True)
class Dataset:
    """Labelled images, a row each.

    A listed dataset's `rows` have `image` (a unique name), `file` (a `Source`), `label` (a class code), `lesion`,
    `patient`, `side` and the `METADATA`. `age` is a float, NaN if missing; the rest is text, "" if missing.
    A loaded one adds `digest` (of the file's bytes), `width`, `height`, `fingerprint` (bytes) and `group` (text).
    """

    rows: pd.DataFrame
    malignancy: Mapping[str, bool | None]
    problems: tuple[Problem, ...] = ()
    same_lesion: tuple[tuple[str, str, str], ...] = ()  # image, image, and "copy" or "photograph"
    relabel: Mapping[str, str | None] = field(default_factory=dict)
    image_kind: str | None = None  # "dermoscopic", "clinical" or "generated", where the data tells
    licence: str | None = None  # terms and credit, for the public datasets

    @property
    def classes(self) -> list[str]:
        return sorted(self.rows["label"].unique())

    def take(self, chosen: np.ndarray | pd.Series) -> Dataset:
        """The rows picked by a boolean mask or by positions, numbered afresh."""
        return replace(self, rows=self.rows.iloc[np.asarray(chosen)].reset_index(drop=True))
