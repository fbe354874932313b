"""ROC curves and the reliability plot."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lesionlab.metrics.curves import BINS, Bin, Curve
from lesionlab.metrics.measures import Referral
from lesionlab.metrics.scores import Scores
from lesionlab.reports.drawing import BLUE, COLOURS, GREY, RED, embedded, panels, short

_ROC_AXES = {"xlabel": "1 − specificity", "ylabel": "Sensitivity"}


@embedded
def class_rocs(curves: Mapping[str, Curve], scores: Scores) -> Figure:
    """Each class against the rest, in as many panels as keep the colours apart."""
    codes = list(curves)
    count = math.ceil(len(codes) / len(COLOURS))
    each = math.ceil(len(codes) / count)
    figure, axes = panels(count, columns=2, width=4.6, height=4.2)
    for number, panel in enumerate(axes):
        _square(panel, **_ROC_AXES)
        shown = codes[number * each : (number + 1) * each]
        lines = [panel.plot(*curves[code], color=colour)[0] for code, colour in zip(shown, COLOURS, strict=False)]
        areas = {code: area.value for code in shown if (area := scores.per_class[code].auc)}
        panel.legend(lines, [f"{short(code, 24)}: AUC {areas[code]:.3f}" for code in shown], loc="lower right")
    return figure


@embedded
def referral_curve(curve: Curve, referral: Referral) -> Figure:
    figure, (panel,) = panels(1, columns=1, width=4, height=3.6)
    _square(panel, **_ROC_AXES)
    panel.plot(*curve, color=BLUE, label="Every possible threshold")
    if referral.sensitivity and referral.specificity:
        point = (1 - referral.specificity.value, referral.sensitivity.value)
        panel.plot(*point, "o", color=RED, clip_on=False, label="Referral as it is set")
    panel.legend(loc="lower right")
    return figure


@embedded
def reliability_plot(bins: Sequence[Bin]) -> Figure:
    figure, (plot, counts) = panels(2, columns=2, width=4, height=3.6)
    label = "Probability of the first answer"
    _square(plot, xlabel=label, ylabel="Share that is right")
    confidence = [each.confidence for each in bins]
    lows, highs = zip(*((each.accuracy.low, each.accuracy.high) for each in bins), strict=True)
    plot.vlines(confidence, lows, highs, color=BLUE, alpha=0.35)
    plot.plot(confidence, [each.accuracy.value for each in bins], "o", color=BLUE, markersize=5)
    middles = [(math.ceil(value * BINS) - 0.5) / BINS for value in confidence]
    counts.bar(middles, [each.images for each in bins], 0.9 / BINS, color=GREY)
    counts.set(xlabel=label, ylabel="Images", xlim=(0, 1))
    counts.locator_params(axis="y", integer=True)
    return figure


def _square(panel: Axes, xlabel: str, ylabel: str) -> None:
    panel.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    panel.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=xlabel, ylabel=ylabel)
