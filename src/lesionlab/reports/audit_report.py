"""An audit's page. It shows photographs and file names, so it is private."""

from pathlib import Path

import pandas as pd

from lesionlab.diagnoses import name_of
from lesionlab.files import write_text
from lesionlab.reports.drawing import embedded
from lesionlab.reports.inventory import Audit
from lesionlab.reports.page import render
from lesionlab.reports.photographs import thumbnails
from lesionlab.reports.training_figures import class_counts

_CONFLICTING, _CROSSING = "With different labels", "On different sides of the split"
_MOST_PAIRS = 60  # of each kind
_MOST_PROBLEMS = 500  # of each kind


def write_audit_report(path: Path, audit: Audit, title: str) -> None:
    rows = audit.dataset.rows.set_index("image")
    pairs = _pairs(audit, rows)
    shown = list(dict.fromkeys(image for found in pairs.values() for pair in found[:_MOST_PAIRS] for image in pair))
    chosen = rows.loc[shown, ["label", "side"]].assign(address=thumbnails(rows.loc[shown, "file"]))
    counts = pd.DataFrame({"Class": map(name_of, audit.classes), "Images": audit.classes.values()})
    html = render(
        "audit",
        title=title,
        audit=audit,
        counts=embedded(class_counts)(counts) if audit.images else None,
        pairs=pairs,
        images=chosen.to_dict("index"),
        most_pairs=_MOST_PAIRS,
        most_problems=_MOST_PROBLEMS,
    )
    write_text(path, html)


def _pairs(audit: Audit, rows: pd.DataFrame) -> dict[str, list[tuple[str, str]]]:
    """The found pairs under headings, each under the gravest that fits it."""
    labels, sides = rows["label"].to_dict(), rows["side"].to_dict()
    others = {"copy": "Copies", "photograph": "Second photographs"}
    pairs: dict[str, list[tuple[str, str]]] = {heading: [] for heading in (_CONFLICTING, _CROSSING, *others.values())}
    for first, second, kind in audit.dataset.same_lesion:
        crosses = len({sides[first], sides[second]} - {""}) > 1
        heading = _CONFLICTING if labels[first] != labels[second] else _CROSSING if crosses else others[kind]
        pairs[heading].append((first, second))
    return pairs
