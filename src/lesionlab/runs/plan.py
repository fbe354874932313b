"""A run's plan: its folder, and the splits that it has yet to finish there."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lesionlab.console import remark
from lesionlab.files import Place
from lesionlab.recipes.schema import Recipe
from lesionlab.runs.folders import claimed
from lesionlab.runs.identity import Identity, contents
from lesionlab.runs.storage import finished, write_plan
from lesionlab.splits.split import Split


@dataclass(frozen=True)
class Plan:
    folder: Path
    splits: Mapping[Path, Split]  # by the folder of each: the run's own, or a fold's

    def unfinished(self) -> Iterator[tuple[Path, Split]]:
        for folder, split in self.splits.items():
            if finished(folder):
                remark(f"{folder} is already finished.")
                continue
            sides = (
                f"{s} {len(split.sides[s]):,} images in {split.rows(s)['group'].nunique():,} groups"
                for s in split.sides
            )
            remark(f"Working in {folder}. Split: {'; '.join(sides)}.")
            yield folder, split


@contextmanager
def planned(out: Place | None, name: str, method: Identity, recipe: Recipe, splits: Sequence[Split]) -> Iterator[Plan]:
    """Claim the folder of the run that applies `method` to these splits, and record the recipe and the splits in it."""
    identities = [method | contents(split.table, split.dataset.malignancy) for split in splits]
    with claimed(out, name, identities[0]) as folder:
        if len(splits) == 1:
            write_plan(folder, recipe, splits[0])
            yield Plan(folder, {folder: splits[0]})
            return
        folds = {folder / f"fold-{number}": split for number, split in enumerate(splits, 1)}
        for number, (fold, split) in enumerate(folds.items()):
            with claimed(fold, "", identities[number] | {"fold": number + 1}):
                write_plan(fold, recipe, split)
        yield Plan(folder, folds)
