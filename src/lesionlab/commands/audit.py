"""`lesionlab audit`: what a dataset holds, and what is wrong with it."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from lesionlab.console import remark, some
from lesionlab.datasets.data_file import Data, entries
from lesionlab.errors import UsageError
from lesionlab.reports.inventory import Audit
from lesionlab.reports.page import is_page
from lesionlab.splits.loading import inspect_dataset
from lesionlab.tables.options import ReadOptions

__all__ = ["Audit", "audit"]


def audit(data: Data, *, out: str | Path | None = None, **options: Any) -> Audit:
    """Read every image, and list bad files and rows instead of stopping at them.

    Args:
        data, options: As for `train`.
        out: An .html file for a page with the found pairs side by side.

    Example:
        audit(["ham10000", "clinic/"]).same_lesion
    """
    page = None if out is None else _free_page(Path(out))
    dataset = inspect_dataset(data, ReadOptions(**options))
    # An audit is private, so a numbered source can have its own name.
    found = Audit(replace(dataset, rows=dataset.rows.replace({"source": dict(dataset.source_key)})))
    if page:
        from lesionlab.reports.audit_report import write_audit_report  # Matplotlib is slow to import

        write_audit_report(
            page, found, f"Audit of {some([Path(entry.path).absolute().name for entry in entries(data)])}"
        )
        remark(f"Wrote {page}. It is private: it may show photographs and file names.")
    return found


def _free_page(path: Path) -> Path:
    if path.suffix.lower() != ".html":
        raise UsageError(f"--out must name an .html file, not {path}. For JSON, pass --json.")
    if os.path.lexists(path) and not is_page(path, "audit"):
        raise UsageError(f"{path} exists and is not an audit page, so it is not replaced. Give --out another name.")
    return path
