"""The page of a hyperparameter search: the table of trials, and each setting's effect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lesionlab.files import write_text
from lesionlab.reports.drawing import BLUE, GREY, RED, embedded, panels, wrapped
from lesionlab.reports.page import render
from lesionlab.reports.wording import setting

_SHOWN = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "log_loss")
_SCORES = {key: key.replace("_", " ").capitalize() for key in _SHOWN}
_MOST_LEVELS = 6  # a number with more values than this gets a continuous axis
_LOG_SPAN = 20  # and a log scale if its largest is this many times its smallest


def write_search_report(path: Path, trials: pd.DataFrame, settings: Sequence[str], recipe_name: str) -> None:
    """`trials` has a row a trial: `trial`, `state`, each of the `settings`, and the validation scores (or NaN)."""
    finished = (trials["state"] == "complete") & trials["log_loss"].notna()
    ranked = trials.assign(behind=~finished).sort_values(["behind", "log_loss", "trial"]).reset_index(drop=True)
    rows = ranked.to_dict("records")
    plotted = [name for name in settings if ranked[name].notna().any()]
    html = render(
        "search",
        title=f"Search of the {recipe_name} recipe",
        trials=rows,
        best=rows[0] if finished.any() else None,
        states=trials["state"].value_counts().to_dict(),
        settings=settings,
        scores=_SCORES,
        effects={
            _SCORES[score]: _effects(ranked, plotted, score)
            for score in ("log_loss", "balanced_accuracy")
            if plotted and ranked[score].notna().any()
        },
    )
    write_text(path, html)


@embedded
def _effects(ranked: pd.DataFrame, settings: Sequence[str], score: str) -> Figure:
    figure, axes = panels(len(settings), columns=3, width=3.2, height=2.6)
    for name, panel in zip(settings, axes, strict=True):
        # Points of one level are spread sideways. In rank order, they would show a slope that is not there.
        tried = ranked[ranked[name].notna()].sample(frac=1, random_state=0)
        places = _place(panel, tried[name])
        values = tried[score].astype(float)
        complete, scored = ~tried["behind"], np.isfinite(values)
        best = complete & (tried.index == 0)
        panel.plot(places[complete], values[complete], "o", color=BLUE, alpha=0.7, label="Complete")
        panel.plot(places[~complete], values[~complete], "o", color=GREY, fillstyle="none", label="Stopped or failed")
        panel.plot(places[best], values[best], "*", color=RED, markersize=13, label="Best")
        # A trial with no score still shows, on the axis, since where trials fail is an effect too.
        on_axis: dict[str, Any] = {"transform": panel.get_xaxis_transform(), "clip_on": False, "in_layout": False}
        panel.plot(places[~scored], np.zeros((~scored).sum()), "x", color=RED, label="No score", **on_axis)
        panel.set(xlabel=name, ylabel=_SCORES[score])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=min(4, 2 * len(axes)))
    return figure


def _place(panel: Axes, values: pd.Series) -> pd.Series:
    """Set up the panel's x axis for one setting, and give each trial's place on it."""
    values = values.infer_objects()
    numeric = values.dtype.kind in "iuf"
    if numeric and values.nunique() > _MOST_LEVELS:
        if 0 < values.min() <= values.max() / _LOG_SPAN:
            panel.set_xscale("log")
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 3) if values.max() / values.min() < 300 else (1,)))
            panel.xaxis.set_major_formatter("{x:g}")
            panel.xaxis.set_minor_formatter(NullFormatter())
        return values
    names = values.map(setting)
    levels = list(dict.fromkeys(values.sort_values().map(setting) if numeric else sorted(names)))
    panel.set_xticks(range(len(levels)), [wrapped(level, max(8, 36 // len(levels))) for level in levels])
    panel.set_xlim(-0.5, len(levels) - 0.5)
    trials = names.groupby(names)
    spread = (trials.cumcount() + 0.5) / trials.transform("size") - 0.5
    return names.map(levels.index) + 0.4 * spread
