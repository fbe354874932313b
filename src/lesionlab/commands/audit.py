"""`lesionlab audit`: what a dataset holds, and what is wrong with it."""

import os
from pathlib import Path
from typing import Any

from lesionlab.console import remark
from lesionlab.errors import UsageError
from lesionlab.report.inventory import Audit
from lesionlab.report.page import is_page
from lesionlab.splits.loading import inspect_dataset
from lesionlab.tables.options import ReadOptions

__all__ = ["Audit", "audit"]


def audit(data: str | Path, *, out: str | Path | None = None, **reading: Any) -> Audit:
    """Read every image of `data`, and list bad files and rows instead of stopping at them.

    `out` is an .html file for a page with the found pairs side by side. `reading` takes the fields of `ReadOptions`.
    """
    page = None if out is None else _free_page(Path(out))
    found = Audit(inspect_dataset(data, ReadOptions(**reading)))
    if page:
        from lesionlab.report.audit_report import write_audit_report  # Matplotlib is slow to import

        write_audit_report(page, found, f"Audit of {Path(data).absolute().name}")
        remark(f"Wrote {page}. It is private: it may show photographs and file names.")
    return found


def _free_page(path: Path) -> Path:
    if path.suffix.lower() != ".html":
        raise UsageError(f"--out must name an .html file, not {path}. For JSON, pass --json.")
    if os.path.lexists(path) and not is_page(path, "audit"):
        raise UsageError(f"{path} exists and is not an audit page, so it is not replaced. Give --out another name.")
    return path
