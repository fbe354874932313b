"""Figures of what went into a model: its images, its epochs and its layers."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from lesionlab.reports.drawing import BLUE, COLOURS, GREY, Plot, one_panel, short, wrapped
from lesionlab.runs.result import Result

_CURVES = {
    "loss": {"loss": "Training", "validation_log_loss": "Validation"},
    "validation-scores": {
        "validation_balanced_accuracy": "Balanced accuracy",
        "validation_accuracy": "Accuracy",
        "validation_auc": "AUC",
    },
    "learning-rate": {"learning_rate": "Learning rate"},
}


def training_figures(result: Result) -> Iterator[tuple[str, Plot]]:
    """Each figure of how the model was made, under the name of its file."""
    if result.drawn and result.split:
        yield "balance", _balance(result, result.split.rows("train"))
    if result.history is not None and len(result.history):
        yield from _histories(result, result.history.dropna(axis="columns", how="all"))
    if result.layers:
        size = result.card.recipe["size"]
        blocks = [("Input", (3, size, size)), *((layer["kind"], layer["shape"]) for layer in result.layers)]
        table = pd.DataFrame(
            [(kind, " × ".join(map(str, shape))) for kind, shape in blocks], columns=["Kind", "Output"]
        )
        caption = "The network from input to output. Wider blocks have more pixels, and thicker ones more channels."
        yield "network", Plot(caption, table, _draw_network)


def _balance(result: Result, rows: pd.DataFrame) -> Plot:
    columns = {"Different images": rows.groupby("label")["image"].nunique(), "Drawn in an epoch": result.drawn}
    counts = pd.DataFrame(columns).fillna(0).astype(int).sort_index().rename(index=result.name)
    balanced = result.card.recipe.get("per_class") or result.card.recipe.get("oversample")
    how = "after balancing" if balanced else "with no resampling of classes"
    caption = f"Each class's training images, and how many an epoch drew {how}."
    return Plot(caption, counts.reset_index(names="Class"), class_counts)


def _histories(result: Result, history: pd.DataFrame) -> Iterator[tuple[str, Plot]]:
    before = ", before calibration" * result.card.calibrated
    captions = {
        "loss": f"The loss{before}."
        + " The training loss is of augmented images." * result.is_augmented
        + " The validation loss counts every class equally." * ("validation_log_loss" in history),
        "validation-scores": f"Scores on the validation side{before}.",
        "learning-rate": "The learning rate at each epoch's end.",
    }
    for name, curves in _CURVES.items():
        if recorded := [column for column in curves if column in history]:
            values = history[["epoch", *recorded]].rename(columns={"epoch": "Epoch", **curves})
            yield name, Plot(captions[name], values, partial(_draw_history, label=name.replace("-", " ").capitalize()))


def class_counts(counts: pd.DataFrame) -> Figure:
    """A bar for each "Class" and each other column."""
    series = counts.drop(columns="Class")
    number, places = len(series.columns), np.arange(len(counts))
    figure, panel = one_panel(0.8 + 0.43 * len(counts))
    for order, (name, colour) in enumerate(zip(series.columns, (GREY, BLUE)[-number:], strict=True)):
        bars = panel.barh(places + (order + 0.5) * 0.8 / number - 0.4, series[name], 0.8 / number, color=colour)
        bars.set_label(name)
        panel.bar_label(bars, fmt="{:,.0f}", padding=3)
    panel.set_yticks(places, [wrapped(short(name, 48), 20) for name in counts["Class"]], linespacing=1)
    panel.set(xlabel="Images", ylim=(len(counts) - 0.5, -0.5), xmargin=0.3)
    panel.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    if number > 1:
        figure.legend(loc="outside upper right", ncols=number, handlelength=1)
    return figure


def _draw_history(values: pd.DataFrame, label: str) -> Figure:
    figure, panel = one_panel(2.6)
    for name in values.columns[1:]:
        panel.plot(values["Epoch"], values[name], marker="." if len(values) < 30 else "", label=name)
    panel.set(xlabel="Epoch", ylabel=label)
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    if len(values.columns) > 2:
        panel.legend()
    return figure


def _draw_network(blocks: pd.DataFrame) -> Figure:
    shapes = [[int(number) for number in text.split("×")] for text in blocks["Output"]]
    palette = (GREY, *COLOURS, "#b8d98d", "#7b5ea7", "#f0e442")
    colours = {kind: palette[number % len(palette)] for number, kind in enumerate(blocks["Kind"].unique())}
    depths = np.array([0.3 + math.log2(max(shape[0], 2)) / 10 if len(shape) > 1 else 0.6 for shape in shapes])
    widths = np.array([math.sqrt(shape[-1] / shapes[0][-1]) if len(shape) > 2 else 0.55 for shape in shapes])
    middles = np.cumsum(depths + 0.25) - depths / 2

    figure, panel = one_panel(0.5 + 0.09 * len(colours) + 0.19 * len(blocks))
    panel.plot([0, 0], middles[[0, -1]], color=GREY, zorder=0)
    panel.barh(middles, widths, depths, -widths / 2, color=blocks["Kind"].map(colours))
    changes = blocks["Output"] != blocks["Output"].shift()
    panel.set_yticks(middles[changes], blocks["Output"][changes])
    panel.set(xticks=[], ymargin=0.01, frame_on=False, yinverted=True)
    panel.tick_params(length=0)
    handles = [Patch(color=colour) for colour in colours.values()]
    figure.legend(handles, [short(kind, 20) for kind in colours], loc="outside upper center", ncols=2, handlelength=1)
    return figure
