"""Output folders: which run one belongs to, and who may write to it."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from lesionlab.errors import LesionlabError, UsageError
from lesionlab.files import Place, sweep, write_text
from lesionlab.runs.identity import Identity, differences

RUN_FORMAT = 1
RUNS = Path("runs")

_RECORD = "run.json"
_LOCK = ".lock"
_PLAN = {_RECORD, "recipe.toml", "split.csv"}


def stored_identity(folder: Path, strict: bool = False) -> Identity | None:
    """None for a folder that holds no run. One in a newer format is an error if `strict`, and otherwise no run."""
    try:
        identity = json.loads((folder / _RECORD).read_text(encoding="utf-8"))
        found = identity.pop("format")
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return None
    if found != RUN_FORMAT and strict:
        raise LesionlabError(f"{folder} is in run format {found}. Upgrade lesionlab to use it, or pass another --out.")
    return identity if found == RUN_FORMAT else None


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
        if not _holds(folder, identity):
            (folder / "split.csv").unlink(missing_ok=True)  # with the folds, the plan of a run that never began
            for fold in folder.glob("fold-*"):
                shutil.rmtree(fold)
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
        if record.parent.name.startswith(name) and _holds(record.parent, identity):
            return record.parent
    folders = (RUNS / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _holds(folder: Path, identity: Identity) -> bool:
    return (stored := stored_identity(folder)) is not None and not differences(stored, identity)


def _refuse_other(folder: Path, identity: Identity) -> None:
    stored = stored_identity(folder, strict=True)
    if stored is None:
        if folder.is_file():
            raise UsageError(f"{folder} is a file. --out names a folder.")
        if any(not path.name.startswith(".") for path in folder.glob("*")):
            raise UsageError(f"{folder} already holds other files. Pass an --out that is new or empty.")
    elif (changes := differences(stored, identity)) and (stored["command"] == "tune" or not _never_began(folder)):
        raise UsageError(f"{folder} holds a different run: {'; '.join(changes)}. Pass another --out.")


def _never_began(folder: Path) -> bool:
    """A run that failed before its first epoch holds nothing to lose, and its error asks for other settings."""
    return all(path.name in _PLAN or path.is_dir() for path in folder.rglob("[!.]*"))
