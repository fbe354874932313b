"""Figures of what went into a model: its images, its epochs and its layers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from lesionlab.reports.drawing import BLUE, COLOURS, GREY, embedded, panels, short

_CURVES = {
    "Loss": {"loss": "Training", "validation_log_loss": "Validation"},
    "Validation scores": {
        "validation_balanced_accuracy": "Balanced accuracy",
        "validation_accuracy": "Accuracy",
        "validation_auc": "AUC",
    },
    "Learning rate at the epoch's end": {"learning_rate": ""},
}


@embedded
def class_counts(counts: pd.DataFrame) -> Figure:
    """A bar for each class (a row of `counts`) and column."""
    series = len(counts.columns)
    figure, (panel,) = panels(1, columns=1, width=7.5, height=0.8 + len(counts) * (0.1 + 0.15 * series))
    places = np.arange(len(counts))
    for number, (name, colour) in enumerate(zip(counts.columns, (GREY, BLUE)[-series:], strict=True)):
        offset = (number + 0.5) * 0.8 / series - 0.4
        bars = panel.barh(places + offset, counts[name], 0.8 / series, color=colour, label=name)
        panel.bar_label(bars, fmt="{:,.0f}", padding=3)
    panel.set_yticks(places, [short(name, 48) for name in counts.index])
    panel.set(xlabel="Images", ylim=(len(counts) - 0.5, -0.5), xmargin=0.1)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if series > 1:
        figure.legend(loc="outside upper right", ncols=series)
    return figure


@embedded
def training_curves(history: pd.DataFrame) -> Figure:
    recorded = history.dropna(axis="columns", how="all").columns
    shown = {title: curves for title, curves in _CURVES.items() if recorded.isin(list(curves)).any()}
    figure, axes = panels(len(shown), columns=3, width=3.25, height=2.7)
    for (title, curves), panel in zip(shown.items(), axes, strict=True):
        for column in recorded.intersection(list(curves)):
            panel.plot(history["epoch"], history[column], marker="." if len(history) < 30 else "", label=curves[column])
        panel.set(title=title, xlabel="Epoch")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        if len(curves) > 1:
            panel.legend()
    return figure


@embedded
def network_diagram(layers: Sequence[Mapping[str, Any]], size: int) -> Figure:
    """A block for the input and each layer: taller for more pixels, wider for more channels."""
    blocks = [("Input", (3, size, size)), *((layer["kind"], tuple(layer["shape"])) for layer in layers)]
    kinds = list(dict.fromkeys(kind for kind, _ in blocks))
    palette = (GREY, *COLOURS, "#b8d98d", "#7b5ea7", "#f0e442")
    colours = {kind: palette[number % len(palette)] for number, kind in enumerate(kinds)}
    widths = np.array([0.3 + math.log2(max(shape[0], 2)) / 10 if len(shape) > 1 else 0.3 for _, shape in blocks])
    heights = np.array([math.sqrt(shape[-1] / size) if len(shape) > 2 else 0.55 for _, shape in blocks])
    middles = np.cumsum(widths + 0.25) - widths / 2

    figure, (panel,) = panels(1, columns=1, width=min(9.8, 4 + 0.35 * len(blocks)), height=3.2)
    panel.plot(middles[[0, -1]], [0, 0], color=GREY, zorder=0)
    panel.bar(middles, heights, widths, -heights / 2, color=[colours[kind] for kind, _ in blocks])
    changes = [place for place, (_, shape) in enumerate(blocks) if not place or shape != blocks[place - 1][1]]
    panel.set_xticks(middles[changes], [" × ".join(map(str, blocks[place][1])) for place in changes], rotation=90)
    panel.set(yticks=[], xmargin=0.01, frame_on=False)
    panel.tick_params(length=0)
    handles = [Patch(color=colour) for colour in colours.values()]
    figure.legend(handles, map(short, kinds), loc="outside upper center", ncols=min(6, 2 + len(blocks) // 3))
    return figure
