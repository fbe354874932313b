"""Writing files safely: whole or not at all, and with users' text kept as text."""

import csv
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from io import StringIO
from pathlib import Path
from typing import IO, Any

from lesionlab.errors import LesionlabError, UsageError

Place = str | os.PathLike[str]

# A spreadsheet runs a cell that starts like a formula; a leading apostrophe stops that.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SCRATCH = re.compile(r"\.lesionlab-[0-9a-f]{12}(\.lock)?")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block ends well."""
    # It is in a folder of its own, since some writers put more files beside the one that they are given.
    with writing(path), scratch(path.parent) as folder:
        partial = folder / f"partial{path.suffix}"
        yield partial
        partial.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A failure to write, in this block, is an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise LesionlabError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def scratch(parent: Path | None = None) -> Iterator[Path]:
    """Yield a hidden folder, in `parent` or the cache. It goes when the block ends or, after a kill, in a later run."""
    parent = parent or cache_folder("pixels")
    parent.mkdir(parents=True, exist_ok=True)
    _sweep_once(parent)
    folder = parent / f".lesionlab-{secrets.token_hex(6)}"
    with _held(folder, timeout=-1):
        folder.mkdir()
        yield folder


def sweep(parent: Path) -> None:
    """Remove the `scratch` folders that killed runs left in `parent`. Those in use, by any process, stay."""
    for name in {path.stem for path in parent.glob(".lesionlab-*") if _SCRATCH.fullmatch(path.name)}:
        with suppress(OSError), _held(parent / name, timeout=0):
            pass


_sweep_once = cache(sweep)  # listing a folder for each of its many files would take quadratic time


@contextmanager
def _held(folder: Path, timeout: float) -> Iterator[None]:
    """Lock a scratch folder, and remove it afterwards. The system drops a lock when its process dies."""
    from filelock import FileLock

    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=timeout):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):  # Windows cannot delete an open file; there, the lock removes its own
                lock.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def write_rows(stream: IO[str], header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV in which no text can run as a spreadsheet formula. `None` is an empty cell."""
    writer = csv.writer(stream)
    writer.writerow(map(_guarded, header))
    writer.writerows(map(_guarded, row) for row in rows)


def spreadsheet_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV for people to open. Excel needs a byte-order mark to read UTF-8; ASCII goes without, as scripts expect."""
    stream = StringIO(newline="")
    write_rows(stream, header, rows)
    text = stream.getvalue()
    return text if text.isascii() else f"\N{BYTE ORDER MARK}{text}"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        write_rows(stream, header, rows)


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows of a file that `write_csv` wrote, with their text as it was given."""
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [{key: _unguarded(cell) for key, cell in row.items()} for row in csv.DictReader(stream, restval="")]


def read_toml(path: Path, example: str) -> dict[str, Any]:
    """A TOML file's values, under tidy keys. `example` is a right line, for the message about a wrong one."""
    import tomllib

    try:
        return tidy_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")), str(path))
    except tomllib.TOMLDecodeError as error:
        hint = f"Write a line as `{example}`, and a path with / in place of \\"
        raise UsageError(f"{path} is not a TOML file: {error}. {hint}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text, as a TOML file must be. Save it as UTF-8.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error


def tidy_keys(values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The values under lower-case keys with underscores: `Learning-Rate` is `learning_rate`."""
    tidied = {key.strip().lower().replace("-", "_"): value for key, value in values.items()}
    if len(tidied) < len(values):
        raise UsageError(f"{where} gives one setting twice, in different spellings. Remove one.")
    return tidied


def refuse_inside(out: Place, inputs: Iterable[Place | None], option: str = "--out") -> None:
    """Input is never written to."""
    target = Path(out).expanduser().resolve()
    for given in filter(None, inputs):
        if (path := Path(given).expanduser()).exists() and target.is_relative_to(path.resolve()):
            raise UsageError(f"{out} is in the input {given}, which is never written to. Pass another {option}.")


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, which only its owner can read. `LESIONLAB_CACHE` moves it."""
    from platformdirs import user_cache_path

    root = Path(os.environ.get("LESIONLAB_CACHE") or user_cache_path("lesionlab"))
    folder = root
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            folder /= part
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise LesionlabError(f"Cannot write {folder}: {error.strerror}. Set LESIONLAB_CACHE to move it.") from error
    _sweep_once(root / "pixels")
    return folder


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
