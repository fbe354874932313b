"""`lesionlab report`."""

import json
import shutil
from dataclasses import dataclass
from html import escape
from itertools import count
from pathlib import Path

from lesionlab.console import printable, remark
from lesionlab.errors import UsageError
from lesionlab.files import Place, atomic
from lesionlab.metrics.scores import Scores
from lesionlab.reports.exporting import export
from lesionlab.reports.gallery import GALLERY, photographs_in, write_gallery
from lesionlab.reports.page import is_page, kind_of_page
from lesionlab.reports.run_report import REPORT, write_report
from lesionlab.runs.folders import stored_identity
from lesionlab.runs.identity import digest
from lesionlab.runs.reading import read_result
from lesionlab.runs.result import Result
from lesionlab.runs.storage import Run, fold_folders


@dataclass(frozen=True)
class Report:
    """What `report` wrote."""

    folder: Path  # the run's
    scores: Scores  # as the page shows them; an older run's have gained those added since
    pages: tuple[Path, ...]  # report.html and gallery.html, and then each fold's
    figures: tuple[Path, ...]  # every file of a figure or a table

    def __str__(self) -> str:
        lines = [f"Report:  {self.pages[0]}", f"Gallery: {self.pages[1]}"]
        if self.figures:
            lines.append(f"Figures and tables: {len(self.figures):,} files in {self.figures[0].parent}")
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def report(run: Place | Run, *, figures: Place | None = None) -> Report:
    """Rebuild a run's pages from what its folder stores. It needs neither the data nor PyTorch.

    Args:
        run: The folder that `train`, `adapt`, `reproduce`, `evaluate` or `demo` wrote, or a `Run`.
        figures: A folder for each figure, as SVG, PDF, PNG and CSV, and each table, as CSV, Markdown and LaTeX.

    Example:
        report("runs/quick", figures="paper/figures").scores.referral.brier
    """
    folder = _run_folder(run.folder if isinstance(run, Run) else Path(run).expanduser())
    result, files = read_result(folder), []
    if figures is not None:
        files = export(Path(figures).expanduser(), result, digest([json.dumps(stored_identity(folder))]))
    pages = _rebuild(folder, result)
    for fold in fold_folders(folder):
        pages += _rebuild(fold, read_result(fold))
    if not result.recorded:
        remark(
            "This run is from an earlier release. Its new report.html is safe to send, but its other files may hold "
            "private text. The command that made the run cleans those, and completes the report, without training."
        )
    return Report(folder, result.scores, tuple(pages), tuple(files))


def _run_folder(folder: Path) -> Path:
    if (identity := stored_identity(folder, strict=True)) is None:
        way_out = "Name the folder that `train`, `adapt`, `reproduce` or `evaluate --out` wrote."
        raise UsageError(f"{folder} holds no run. {way_out}")
    if identity.get("command") == "tune":
        raise UsageError(
            f"{folder} holds a search, which has no test scores. The same `lesionlab tune` again rewrites its page. "
            f"For a report, train with --recipe {folder / 'best.toml'}."
        )
    return _run_folder(folder / "run") if identity.get("command") == "demo" else folder


def _rebuild(folder: Path, result: Result) -> list[Path]:
    page, gallery = folder / REPORT, folder / GALLERY
    for path, template in ((page, "run"), (gallery, "gallery")):
        if path.exists() and not is_page(path, kind_of_page(template, result.recorded)):
            _keep(path)
    write_report(page, result)
    write_gallery(gallery, result, photographs_in(gallery))
    return [page, gallery]


def _keep(page: Path) -> None:
    """Copy a page that holds what cannot be rebuilt."""
    names = (f"earlier-{page.stem}{f'-{number}' * (number > 1)}.html" for number in count(1))
    kept = next(path for path in map(page.with_name, names) if not path.exists())
    with atomic(kept) as partial:
        shutil.copyfile(page, partial)
    remark(f"The page that was there is kept as {kept}.")
