"""The TRIPOD+AI checklist for a run: where its report answers each item, and what is left to the author."""

import tomllib
from pathlib import Path

from lesionlab.metrics.tables import Table
from lesionlab.reports.sides import is_evaluation, split_heading
from lesionlab.reports.wording import ABSENT
from lesionlab.runs.result import Result

TRIPOD_NOTE = (
    "The numbers are those of TRIPOD+AI (Collins et al., BMJ 385, e078378, 2024). The words are ours, and shorter: "
    "send a journal the official checklist."
)


def tripod_table(result: Result) -> Table:
    """A row for each item. Each place is a heading of this run's report."""
    places, table = _places(result), [["Item", "What to report", "In this report", "The author must add"]]
    for number, item in tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")).items():
        found = dict.fromkeys(places[key] for key in item.get("where", ()) if places[key])
        if item.get("development") and is_evaluation(result):
            answer = [ABSENT, "Nothing, unless the study also built the model"]
        else:
            answer = ["; ".join(found), item.get("rest", "Nothing")] if found else [ABSENT, "All of it"]
        table.append([number, item["asks"], *answer])
    return table


def _places(result: Result) -> dict[str, str]:
    """The heading under which the report tells of each thing, or "" where it does not."""
    scores, adapting = result.scores, result.card.adapted and not is_evaluation(result)
    by_source = len(scores.subgroups.get("source", ())) > 1
    places = {
        "scores": ("Scores", scores.shown),
        "classes": ("Class by class", scores.accuracy),
        "referral": ("Referral", result.has_thresholds and result.outcomes.referred is not None),
        "candidates": ("Candidates", result.has_thresholds and scores.coverage),
        "subgroups": ("Subgroups", scores.subgroups.keys() - {"source"}),
        "sources": ("At home and away" if scores.sources else "Subgroups", scores.sources or by_source),
        "split": (split_heading(result), True),
        "run": ("This run", True),
        "flow": ("Flow of images", True),
        "sides": (split_heading(result), result.split),
        "model": ("The model", result.knows_model),
        "methods": ("Methods", result.knows_model),
        "adapting": ("Methods", adapting),
        "adapted scores": ("Scores", adapting),
    }
    return {key: heading if shown else "" for key, (heading, shown) in places.items()}
