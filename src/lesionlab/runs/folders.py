"""Output folders: which run one belongs to, and who may write to it."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lesionlab.datasets.dataset import Dataset
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place, sweep, write_text
from lesionlab.recipes.schema import Recipe

RUN_FORMAT = 1
RUNS = Path("runs")

Identity = dict[str, Any]

_RECORD = "run.json"
_LOCK = ".lock"
# Settings newer than the run format count only when they are used, so that stored runs and studies keep their identity.
_UNUSED = {"start_scale": 1.0}
_PLAN = {_RECORD, "recipe.toml", "split.csv"}


def identify(command: str, dataset: Dataset | None = None, recipe: Recipe | None = None, **more: object) -> Identity:
    """What makes a run the same run: its command and recipe, and its images' content, labels and split."""
    identity: Identity = {"command": command, **more}
    if recipe:
        unused = {key for key, value in _UNUSED.items() if getattr(recipe, key) == value}
        identity["recipe"] = recipe.model_dump(
            mode="json", exclude=unused if command == "tune" else {"search", *unused}
        )
    if dataset:
        rows = dataset.rows
        identity["images"] = _digest(rows["digest"])
        identity["labels"] = _digest(rows["digest"] + rows["label"])
        identity["malignancy"] = {code: dataset.malignancy.get(code) for code in dataset.classes}
        identity["split"] = _digest(rows["digest"] + rows["group"] + rows["side"])
    return identity


def stored_identity(folder: Path) -> Identity | None:
    try:
        identity = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
        found = identity.pop("format")
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return None
    if found != RUN_FORMAT:
        raise LesionlabError(f"{folder} is in run format {found}. Upgrade lesionlab to use it, or pass another --out.")
    return identity


@contextmanager
def claimed(out: Place | None, name: str, identity: Identity, *, alone: bool = True) -> Iterator[Path]:
    """The folder of this run: `out`, or else the one under runs/ that it began in, or a new one there."""
    folder = (
        Path(out).expanduser() if out else _own_folder(re.sub(r"[^\w.-]+", "-", name).strip(".") or "run", identity)
    )
    _refuse_other(folder, identity)
    lock = FileLock(folder / _LOCK, timeout=0 if alone else 60)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise LesionlabError(f"Another process is working in {folder}. Wait for it, or pass another --out.") from error
    except OSError as error:
        raise LesionlabError(f"Cannot write to {folder}: {error.strerror}. Pass another --out.") from error
    try:
        _refuse_other(folder, identity)
        if stored_identity(folder) != identity:
            write_text(folder / _RECORD, json.dumps({"format": RUN_FORMAT, **identity}, indent=2))
        sweep(folder)
        if alone:
            for left_by_a_kill in folder.glob(".*.partial*"):
                left_by_a_kill.unlink()
        else:
            lock.release()
        yield folder
    finally:
        lock.release()


def _own_folder(name: str, identity: Identity) -> Path:
    for record in sorted(RUNS.glob(f"*/{_RECORD}")):
        if record.parent.name.startswith(name) and stored_identity(record.parent) == identity:
            return record.parent
    folders = (RUNS / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _refuse_other(folder: Path, identity: Identity) -> None:
    stored = stored_identity(folder)
    if stored is None:
        if folder.is_file():
            raise UsageError(f"{folder} is a file. --out names a folder.")
        if any(not path.name.startswith(".") for path in folder.glob("*")):
            raise UsageError(f"{folder} already holds other files. Pass an --out that is new or empty.")
    elif stored != identity and not _never_began(folder):
        raise UsageError(f"{folder} holds a different run: {_changes(stored, identity)}. Pass another --out.")


def _never_began(folder: Path) -> bool:
    """A run that failed before its first epoch holds nothing to lose, and its error asks for other settings."""
    return {path.name for path in folder.glob("[!.]*")} == _PLAN


def _changes(stored: Identity, identity: Identity) -> str:
    if stored["command"] != identity["command"]:
        return f"it was made by `lesionlab {stored['command']}`"
    before, now = (_UNUSED | each.get("recipe", {}) for each in (stored, identity))
    changes = [f"{key} was {before.get(key)}, now {now[key]}" for key in now if before.get(key) != now[key]]
    # Other images imply other labels and another split, so the first difference is the cause.
    parts = [key for key in {**identity, **stored} if key != "recipe" and stored.get(key) != identity.get(key)]
    return "; ".join([*changes, *(f"the {key} changed" for key in parts[:1])])


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(texts)).encode(errors="replace")).hexdigest()[:32]
