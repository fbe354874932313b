"""A run's plan: its folder, and the splits that it has yet to finish there."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lesionlab.console import remark
from lesionlab.files import Place, atomic
from lesionlab.recipes.schema import AFTER_TRAINING, Recipe
from lesionlab.runs.folders import RUNS, claimed, stored_identity
from lesionlab.runs.identity import Identity, changed_settings, contents, differences
from lesionlab.runs.seen import SEEN
from lesionlab.runs.storage import CHECKPOINT, HISTORY, finished, write_plan
from lesionlab.runs.stored_splits import CROSSING, stored_splits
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
            counts = split.table.groupby("side")["group"].agg(["size", "nunique"]).sort_values("size", ascending=False)
            sides = (f"{side} {size:,} images in {groups:,} groups" for side, size, groups in counts.itertuples())
            remark(f"Working in {folder}. Split: {'; '.join(sides)}.")
            yield folder, split

    def unscreened(self) -> list[tuple[Path, Split]]:
        """The splits that were finished before private text was kept out of a run's files."""
        return [(folder, split) for folder, split in self.splits.items() if not (folder / SEEN).exists()]


@contextmanager
def planned(
    out: Place | None, name: str, method: Identity, recipe: Recipe, splits: Sequence[Split], *, alone: bool = True
) -> Iterator[Plan]:
    """Claim the folder of the run that applies `method` to this data, and record its recipe and its splits there.

    A stored run keeps its own splits. One that differs only in what follows training lends them, and its weights.
    """
    out = Path(out).expanduser() if out else None
    first, splits = _earlier(out, method, recipe, splits)
    stored = first and stored_identity(first)
    lent = bool(stored and differences(stored, stored | method))
    if first and not lent:
        out = first
    elif stored and first == out and out:
        out /= "-".join(f"{key}-{getattr(recipe, key)}".lower() for key in changed_settings(stored, method))
    for message in {each.message for split in splits for each in split.dataset.problems if each.kind == CROSSING}:
        remark(message)

    def identity(place: str, split: Split) -> Identity:
        return ((first and stored_identity(first / place)) or contents(split)) | method

    places = [""] if len(splits) == 1 else [f"fold-{number}" for number in range(1, len(splits) + 1)]
    with claimed(out, name, identity("", splits[0]), alone=alone) as folder:
        for number, (place, split) in enumerate(zip(places, splits, strict=True), 1):
            if place:
                with claimed(folder / place, "", identity(place, split) | {"fold": number}):
                    pass
            write_plan(folder / place, recipe, split)
            if first and lent:
                _lend(first / place, folder / place)
        yield Plan(folder, {folder / place: split for place, split in zip(places, splits, strict=True)})


def _earlier(
    out: Path | None, method: Identity, recipe: Recipe, drawn: Sequence[Split]
) -> tuple[Path | None, Sequence[Split]]:
    """The folder of this same run, or else of one whose weights would serve; and the splits to use."""
    own = [out] if out else sorted(RUNS.glob("*"))
    nearby = [*own, *sorted(out.parent.glob("*")), *sorted(RUNS.glob("*"))] if out else own
    for lending, folders in enumerate((own, nearby)):
        for folder in folders:
            if not (stored := stored_identity(folder, strict=folder == out)):
                continue
            changed = set(changed_settings(stored, method))
            if lending:
                trained = any(folder.glob(CHECKPOINT)) or any(folder.glob(f"fold-*/{CHECKPOINT}"))
                fits = trained and changed - {"name"} and changed <= {"name", *AFTER_TRAINING}
            else:
                fits = not changed
            same_call = not differences(stored, stored | method | {"recipe": stored.get("recipe", {})})
            if fits and same_call and (splits := stored_splits(folder, drawn, recipe)):
                return folder, splits
    return None, drawn


def _lend(first: Path, folder: Path) -> None:
    if (first / CHECKPOINT).exists() and not (folder / CHECKPOINT).exists():
        remark(f"Only what follows training differs from {first}, so its weights are used again in {folder}.")
        for name in (HISTORY, CHECKPOINT):
            if (first / name).exists():
                with atomic(folder / name) as partial:
                    shutil.copyfile(first / name, partial)
