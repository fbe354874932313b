"""What an audit finds: all that a dataset holds, and what is wrong with it."""

import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.console import printable, some
from lesionlab.datasets.dataset import SIDES, Dataset, Problem
from lesionlab.diagnoses import name_of
from lesionlab.metrics.subgroups import subgroup_masks
from lesionlab.metrics.tables import Table, as_html, as_text
from lesionlab.reports.wording import counted, percent

AUDIT_FORMAT = 1
_TEST_SHARE = 0.2  # of the random split whose leak is estimated
_MALIGNANCY = {True: "yes", False: "no", None: "unknown"}
_SIZES_SHOWN = 5
_PROBLEMS_SHOWN = 5  # of each kind, in a terminal or a notebook


@dataclass(frozen=True)
class Audit:
    """What `audit` returns. Counts are of the images that can be read."""

    dataset: Dataset = field(repr=False)

    @property
    def images(self) -> int:
        return len(self.dataset.rows)

    @property
    def groups(self) -> int:
        return self.dataset.rows["group"].nunique()

    @property
    def classes(self) -> dict[str, int]:
        return self.dataset.rows["label"].value_counts().sort_index().to_dict()

    @property
    def same_lesion(self) -> list[list[str]]:
        return [[first, second] for first, second, _ in self.dataset.same_lesion]

    @cached_property
    def different_labels(self) -> list[list[str]]:
        """The pairs of `same_lesion` whose labels differ."""
        labels = dict(zip(self.dataset.rows["image"], self.dataset.rows["label"], strict=True))
        return [[first, second] for first, second in self.same_lesion if labels[first] != labels[second]]

    @cached_property
    def crossing(self) -> list[dict[str, list[str]]]:
        """For each group that is on several sides of the data's own split, its images on each side."""
        rows = self.dataset.rows[self.dataset.rows["side"] != ""]
        rows = rows[rows.groupby("group")["side"].transform("nunique") > 1]
        groups: dict[str, dict[str, list[str]]] = {}
        for group, side, image in zip(rows["group"], rows["side"], rows["image"], strict=True):
            groups.setdefault(group, {}).setdefault(side, []).append(image)
        return list(groups.values())

    @cached_property
    def problems(self) -> list[Problem]:
        """Those that would stop a run come first."""
        found = list(self.dataset.problems)
        for sides in self.crossing:
            places = "; ".join(f"{side}: {some(images, 3)}" for side, images in sides.items())
            message = f"Its lesion or patient is on several sides ({places})."
            found.append(Problem("crosses the split", next(iter(sides.values()))[0], message, bad=False))
        return sorted(found, key=lambda problem: not problem.bad)

    @property
    def problems_by_kind(self) -> dict[str, list[Problem]]:
        kinds: dict[str, list[Problem]] = {}
        for problem in self.problems:
            kinds.setdefault(problem.kind, []).append(problem)
        return kinds

    @cached_property
    def leak(self) -> pd.Series:
        """Each image's chance, if a random 80:20 split by image tests on it, of having a group mate in training."""
        rows = self.dataset.rows
        mates = rows.groupby("group")["image"].transform("size").to_numpy(int) - 1
        tested, placed = max(round(_TEST_SHARE * len(rows)), 1), np.arange(1, len(rows))
        all_tested_too = np.r_[1, np.cumprod(np.maximum(tested - placed, 0) / (len(rows) - placed))]
        return pd.Series(1 - all_tested_too[mates], rows.index)

    @cached_property
    def per_class(self) -> dict[str, dict[str, Any]]:
        return {
            code: {
                "name": name_of(code),
                "malignant": self.dataset.malignancy.get(code),
                "images": len(rows),
                "groups": rows["group"].nunique(),
                "sides": {side: count for side in SIDES if (count := int((rows["side"] == side).sum()))},
                "median_age": float(rows["age"].median()) if rows["age"].notna().any() else None,
                "random_split_leak": float(self.leak[rows.index].mean()),
            }
            for code, rows in self.dataset.rows.groupby("label")
        }

    @cached_property
    def traits(self) -> dict[str, dict[str, dict[str, int]]]:
        """The images of each class, by trait (age band, sex, site…) and by its value."""
        labels, none = self.dataset.rows["label"], dict.fromkeys(self.classes, 0)
        return {
            trait: {value: none | labels[mask].value_counts().to_dict() for value, mask in masks.items()}
            for trait, masks in subgroup_masks(self.dataset.rows).items()
        }

    @cached_property
    def sizes(self) -> list[dict[str, int]]:
        """Each `width` and `height` with its count of `images`, the commonest first."""
        return self.dataset.rows.value_counts(["width", "height"]).reset_index(name="images").to_dict("records")

    def to_json(self) -> dict[str, Any]:
        return {
            "format": AUDIT_FORMAT,
            "images": self.images,
            "groups": self.groups,
            "classes": self.classes,
            "same_lesion": self.same_lesion,
            "problems": [asdict(problem) for problem in self.problems],
            "per_class": self.per_class,
            "sizes": self.sizes,
            "traits": self.traits,
            "different_labels": self.different_labels,
            "crossing": self.crossing,
            "random_split_leak": float(self.leak.mean()) if self.images else None,
        }

    def sentences(self) -> Iterator[str]:
        """The findings in brief."""
        if self.images:
            yield from self._contents()
        else:
            yield "No image could be read."
        if bad := sum(problem.bad for problem in self.problems):
            yield f"{counted(bad, 'problem')} would stop a run: fix the files or rows, or pass --skip-bad."
        elif self.images:
            yield "Nothing in the files or rows would stop a run."

    def class_table(self) -> Table:
        sides = [side for side in SIDES if any(side in row["sides"] for row in self.per_class.values())]
        table = [
            ["Class", "Malignant", "Images", "Groups", *map(str.capitalize, sides), "Median age", "Random-split leak"]
        ]
        for code, row in self.per_class.items():
            counts = [row["images"], row["groups"], *(row["sides"].get(side, 0) for side in sides)]
            age = "–" if row["median_age"] is None else f"{row['median_age']:g}"
            leak = percent(row["random_split_leak"], 0)
            table.append([code, _MALIGNANCY[row["malignant"]], *(f"{count:,}" for count in counts), age, leak])
        return table

    def trait_tables(self) -> Iterator[Table]:
        for trait, values in self.traits.items():
            body = ([value, *(f"{count:,}" for count in counts.values())] for value, counts in values.items())
            yield [[trait.replace("_", " ").capitalize(), *self.classes], *body]

    def __str__(self) -> str:
        sentences = "\n".join(textwrap.fill(sentence, 110, break_on_hyphens=False) for sentence in self.sentences())
        return printable("\n\n".join([*map(as_text, self._tables()), sentences]))

    def _repr_html_(self) -> str:
        return as_html(self._tables(), self.sentences())

    def _contents(self) -> Iterator[str]:
        rows, classes = self.dataset.rows, counted(len(self.classes), "class", "classes")
        yield (
            f"{counted(self.images, 'image')} of {classes}, in {counted(self.groups, 'group')} of one lesion or "
            f"patient; the largest holds {counted(rows['group'].value_counts().max(), 'image')}."
        )
        ids = {column: percent((rows[column] != "").mean(), 0) for column in ("lesion", "patient")}
        yield f"{ids['lesion']} of the images have a lesion id, and {ids['patient']} a patient id."
        sizes = [f"{size['width']} × {size['height']} ({size['images']:,})" for size in self.sizes]
        yield f"Image sizes: {some(sizes, _SIZES_SHOWN)}."
        if self.same_lesion:
            copies = sum(kind == "copy" for *_, kind in self.dataset.same_lesion)
            yield (
                f"Pairs found to show one lesion: {len(self.same_lesion):,} (copies: {copies:,}; "
                f"with different labels: {len(self.different_labels):,})."
            )
        else:
            yield "The search found no pair of images that show one lesion."
        if self.crossing:
            yield (
                f"The data's own split leaks, with {counted(len(self.crossing), 'group')} on several sides. "
                "Training leaves out the images that would leak."
            )
        elif (rows["side"] != "").any():
            yield "No group crosses the data's own split."
        yield (
            f"A random 80:20 split by image would leak: {percent(self.leak.mean(), 0)} of its test images would have "
            "another image of their lesion or patient in training. lesionlab splits by group."
            if self.groups < self.images
            else "No two images are known to share a lesion or patient, so a random split would have no known leak."
        )

    def _tables(self) -> Iterator[Table]:
        if self.images:
            yield self.class_table()
            yield from self.trait_tables()
        for kind, problems in self.problems_by_kind.items():
            table = [[f"{kind.capitalize()} ({len(problems):,})", ""]]
            table += [[problem.where, problem.message] for problem in problems[:_PROBLEMS_SHOWN]]
            more = len(problems) - _PROBLEMS_SHOWN
            yield [*table, [f"and {more:,} more", "--json lists them all."]] if more > 0 else table
