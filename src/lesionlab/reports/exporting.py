"""A report's figures and tables as files, in a folder where nothing else is ever replaced."""

import hashlib
import io
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from lesionlab.console import remark, some
from lesionlab.errors import UsageError
from lesionlab.files import atomic, write_rows, write_text
from lesionlab.reports.drawing import FORMATS
from lesionlab.reports.run_report import figures_of, tables_of
from lesionlab.runs.result import Result

_LEDGER = ".lesionlab-figures.json"  # the run, and the digest of every file that was written for it


def export(folder: Path, result: Result, run: str) -> list[Path]:
    """Write every figure and table. A file there is replaced only if it is as it was written for this `run`."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. --figures names a folder.")
    makers, ledger = _makers(result), _read_ledger(folder / _LEDGER)
    own = set(ledger.get(run, ()))
    if others := [name for name in makers if _holds_other(folder / name, own)]:
        raise UsageError(
            f"{folder} holds files that were changed, or not written for this run: {some(others)}. "
            "Move them, or pass another --figures."
        )
    with warnings.catch_warnings(record=True) as missing:
        warnings.filterwarnings("always", "Glyph .* missing")
        files = {name: made if isinstance(made := make(), bytes) else made.encode() for name, make in makers.items()}
    if any("Glyph" in str(each.message) for each in missing):
        remark("The PDF and PNG figures lack some letters of the classes' names. The SVG figures have them all.")
    write_text(folder / _LEDGER, json.dumps({**ledger, run: sorted({*own, *map(_digest, files.values())})}))
    for name, content in files.items():
        with atomic(folder / name) as partial_file:
            partial_file.write_bytes(content)
    return [folder / name for name in files]


def _makers(result: Result) -> dict[str, Callable[[], bytes | str]]:
    """What makes each file's content, by the file's name."""
    makers: dict[str, Callable[[], bytes | str]] = {}
    captions = []
    for name, plot in figures_of(result).items():
        makers |= {f"figure-{name}.{form}": partial(plot.file, form) for form in FORMATS}
        makers[f"figure-{name}.csv"] = partial(_csv, [list(plot.data), *plot.data.itertuples(index=False)])
        captions.append(f"figure-{name}: {plot.caption}\n")
    for name, table in tables_of(result).items():
        forms: dict[str, Callable[[], bytes | str]] = {
            "csv": partial(_csv, table.values()),
            "md": table.markdown,
            "tex": table.latex,
        }
        makers |= {f"table-{name}.{form}": make for form, make in forms.items()}
        captions.append(f"table-{name}: {table.caption}\n")
    return makers | {"captions.txt": lambda: "".join(captions)}


def _csv(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO(newline="")
    write_rows(text, list(map(str, rows[0])), rows[1:])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles "30–44"


def _read_ledger(path: Path) -> Mapping[str, list[str]]:
    try:
        return dict(json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:
        return {}


def _holds_other(path: Path, own: set[str]) -> bool:
    return path.is_symlink() or path.is_dir() or (path.exists() and _digest(path.read_bytes()) not in own)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
