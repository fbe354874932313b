"""What a dataset is, once read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

SIDES = ("train", "validation", "test")
METADATA = ("age", "sex", "site", "source", "skin_type", "skin_tone")
KINDS = ("dermoscopic", "clinical", "total-body", "confocal", "generated")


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

    A listed dataset's `rows` have `image` (a unique name), `file` (a `Source`), `label` (a class code), `written`
    (the label's own words), `lesion`, `patient`, `side`, `kind` (one of the `KINDS`) and the `METADATA`. `age` is a
    float, NaN if missing; the rest is text, "" if missing.
    A loaded one has a `source` that is safe to publish, and adds `dataset` (a number), `digest`
    (of the file's bytes), `width`, `height`, `fingerprint` (bytes) and `group` (text).
    """

    rows: pd.DataFrame
    malignancy: Mapping[str, bool | None]
    problems: tuple[Problem, ...] = ()
    same_lesion: tuple[tuple[str, str, str], ...] = ()  # image, image, and "copy" or "photograph"
    relabel: Mapping[str, str | None] = field(default_factory=dict)
    public: tuple[str, ...] = ()  # the public sets that the images are from, as keys of `public.NAMES`
    licence: str | None = None  # terms and credit, in fixed words
    source_key: Mapping[str, str] = field(default_factory=dict)  # what each numbered source stands for; private
    test_given: bool = False  # the test side is other data, so none is drawn
    searched: bool = True  # for second photographs
    left_out: Counter[str] = field(default_factory=Counter)  # the image files found that have no row, by the reason
    given: tuple[Mapping[str, Any], ...] = ()  # each dataset's path, name and reading options in the call; private

    @property
    def image_kind(self) -> str | None:
        """The kind of all the images, if they are known to be of one."""
        kinds = set(self.rows.get("kind", ()))
        return (kinds.pop() or None) if len(kinds) == 1 else None

    @property
    def kinds(self) -> list[str]:
        return sorted(set(self.rows["kind"]) - {""})

    @property
    def classes(self) -> list[str]:
        return sorted(self.rows["label"].unique())

    def take(self, chosen: np.ndarray | pd.Series, why: str = "Not chosen") -> Dataset:
        """The rows picked by a boolean mask or by positions, numbered afresh. `why` the others are left out."""
        rows = self.rows.iloc[np.asarray(chosen)].reset_index(drop=True)
        return replace(self, rows=rows, left_out=self.left_out + Counter({why: len(self.rows) - len(rows)}))
