"""A report's figures and tables as files, in a folder where nothing else is ever replaced."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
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
    files, ledger = _files(result), _read_ledger(folder / _LEDGER)
    own = {*ledger.get(run, ()), *map(_digest, files.values())}
    if others := [name for name in files if _holds_other(folder / name, own)]:
        raise UsageError(
            f"{folder} holds files that were changed, or not written for this run: {some(others)}. "
            "Move them, or pass another --figures."
        )
    write_text(folder / _LEDGER, json.dumps({**ledger, run: sorted(own)}))
    for name, content in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(content)
    return [folder / name for name in files]


def _files(result: Result) -> dict[str, bytes]:
    files, captions = {}, []
    with warnings.catch_warnings(record=True) as missing:
        warnings.filterwarnings("always", "Glyph .* missing")
        for name, plot in figures_of(result).items():
            files |= {f"figure-{name}.{form}": plot.file(form) for form in FORMATS}
            files[f"figure-{name}.csv"] = _csv(list(plot.data), plot.data.itertuples(index=False))
            captions.append(f"figure-{name}: {plot.caption}\n")
    if any("Glyph" in str(each.message) for each in missing):
        remark("The PDF and PNG figures lack some letters of the classes' names. The SVG figures have them all.")
    for name, table in tables_of(result).items():
        header, *rows = table.values()
        files[f"table-{name}.csv"] = _csv(list(map(str, header)), rows)
        files |= {f"table-{name}.md": table.markdown().encode(), f"table-{name}.tex": table.latex().encode()}
        captions.append(f"table-{name}: {table.caption}\n")
    return files | {"captions.txt": "".join(captions).encode()}


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO(newline="")
    write_rows(text, header, rows)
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
