"""Figures of a model's answers: ROC curves, the decision curve and the reliability plot."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lesionlab.metrics import curves
from lesionlab.reports.drawing import BLUE, COLOURS, GREY, RED, WIDTH, Plot, one_panel, short
from lesionlab.reports.wording import percent
from lesionlab.runs.result import Result

_X, _Y = "1 - specificity", "Sensitivity"
_AS_SET = "Referral as it is set"
_CONFIDENCE, _RIGHT = "Probability of the first answer", "Share that is right"
_STRATEGIES = {"probability": "Refer from that probability", "referral": _AS_SET, "all": "Refer every image"}


def score_figures(result: Result) -> Iterator[tuple[str, Plot]]:
    """Each figure that the answers can give, under the name of its file."""
    pooled = f" They pool the answers of all {len(result.folds)} models, each for images that it had not seen."
    yield from _class_rocs(result, pooled if result.folds else "")
    if result.has_thresholds:
        of = f" The answers of all {len(result.folds)} models are pooled." if result.folds else ""
        yield from _referral(result, of)
        yield from _reliability(result, of)


def _class_rocs(result: Result, pooled: str) -> Iterator[tuple[str, Plot]]:
    """As many figures as keep the colours apart."""
    found = [
        _points(curve).assign(Class=code, AUC=area.value)
        for code, one in result.outcomes.by_class.items()
        if (curve := curves.roc(one)) and (area := result.scores.per_class[code].auc)
    ]
    count = math.ceil(len(found) / len(COLOURS))
    for number in range(count):
        shown = pd.concat(found[number * len(found) // count : (number + 1) * len(found) // count])
        caption = f"ROC curves of each class against the rest.{pooled} The dotted line is chance."
        yield "roc" + f"-{number + 1}" * (count > 1), Plot(caption, shown, _draw_rocs)


def _referral(result: Result, pooled: str) -> Iterator[tuple[str, Plot]]:
    referral = result.scores.referral
    if (curve := curves.roc(result.outcomes.referral)) and referral.sensitivity and referral.specificity:
        point = pd.DataFrame({_X: [1 - referral.specificity.value], _Y: referral.sensitivity.value, "Of": _AS_SET})
        points = pd.concat([_points(curve).assign(Of="Every possible threshold"), point])
        reasons = {
            "each model has its own threshold": result.folds,
            "unfamiliar images are referred too": result.outcomes.answers.unfamiliar.any(),
        }
        why = " and ".join(reason for reason, holds in reasons.items() if holds)
        caption = f"The ROC curve of malignant against benign.{pooled}"
        caption += f" The dot may lie off the curve, since {why}." if why else ""
        yield "referral-roc", Plot(caption, points, _draw_referral)
    if (benefits := curves.decision_curve(result.outcomes)) is not None:
        caption = (
            f"The decision curve, where {percent(referral.prevalence)} of images are malignant, as here.{pooled} "
            "Probabilities are re-weighted for these images' class mix."
        )
        named = benefits.rename(columns={"threshold": "Threshold", **_STRATEGIES})
        yield "decision-curve", Plot(caption, named, _draw_decisions)


def _reliability(result: Result, pooled: str) -> Iterator[tuple[str, Plot]]:
    if bins := curves.reliability(result.outcomes):
        rows = [(each.confidence, *dict(each.accuracy).values(), each.images) for each in bins]
        caption = (
            f"The reliability plot with 95% intervals, and the images in each bin.{pooled} "
            "Probabilities are re-weighted for these images' class mix."
        )
        points = pd.DataFrame(rows, columns=[_CONFIDENCE, _RIGHT, "Low", "High", "Images"])
        yield "reliability", Plot(caption, points, _draw_reliability)


def _points(curve: curves.Curve) -> pd.DataFrame:
    return pd.DataFrame(np.column_stack(curve), columns=[_X, _Y])


def _draw_rocs(points: pd.DataFrame) -> Figure:
    figure, panel = _roc_panel()
    classes = list(points.groupby("Class", sort=False))
    lines = [panel.plot(own[_X], own[_Y])[0] for _, own in classes]
    names = [f"{short(code, 18)}: AUC {own['AUC'].iloc[0]:.3f}" for code, own in classes]
    panel.legend(lines, names, loc="lower right", frameon=True, edgecolor="none")
    return figure


def _draw_referral(points: pd.DataFrame) -> Figure:
    figure, panel = _roc_panel()
    for (name, own), form, colour in zip(points.groupby("Of", sort=False), "-o", (BLUE, RED), strict=True):
        panel.plot(own[_X], own[_Y], form, color=colour, clip_on=False, label=name)
    panel.legend(loc="lower right", frameon=True, edgecolor="none")
    return figure


def _draw_decisions(benefits: pd.DataFrame) -> Figure:
    figure, panel = one_panel(WIDTH)
    for name, form, colour in zip(_STRATEGIES.values(), ("-", "-", "--"), (BLUE, RED, "#586673"), strict=True):
        panel.plot(benefits["Threshold"], benefits[name], form, color=colour, label=name)
    panel.axhline(0, color=GREY, linestyle=":", linewidth=1, label="Refer none")
    top = benefits[list(_STRATEGIES.values())].to_numpy().max().clip(min=0.01)
    panel.set(xlabel="Least probability that is worth a referral", ylabel="Net benefit", xlim=(0, None))
    panel.set_ylim(-0.2 * top, 1.08 * top)
    figure.legend(loc="outside upper left", ncols=2, columnspacing=0.8, handlelength=1.4, handletextpad=0.4)
    return figure


def _draw_reliability(points: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.2), layout="constrained")
    plot, counts = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    _square(plot, ylabel=_RIGHT)
    plot.vlines(points[_CONFIDENCE], points["Low"], points["High"], color=BLUE, alpha=0.35)
    plot.plot(points[_CONFIDENCE], points[_RIGHT], "o", color=BLUE, markersize=5)
    middles = (np.ceil(points[_CONFIDENCE] * curves.BINS) - 0.5) / curves.BINS
    counts.bar(middles, points["Images"], 0.9 / curves.BINS, color=GREY)
    counts.set(xlabel=_CONFIDENCE, ylabel="Images")
    counts.locator_params(axis="y", integer=True)
    return figure


def _roc_panel() -> tuple[Figure, Axes]:
    figure, panel = one_panel(WIDTH)
    _square(panel, xlabel=_X.replace("-", "−"), ylabel=_Y)
    return figure, panel


def _square(panel: Axes, **labels: str) -> None:
    panel.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), **labels)
