"""The flow diagram: from the image files that were found to the images that were scored."""

import textwrap

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lesionlab.reports.drawing import BLUE, GREY, WIDTH, Plot
from lesionlab.reports.sides import HEADINGS
from lesionlab.runs.result import PAPER_TEST, Result
from lesionlab.splits.split import HOME_TEST, LEFT_OUT

_LINE = 0.165  # inches, as are the rest
_GAP = 0.1
_STEM = 0.22
_BRANCH = 0.5
_LETTERS = 36  # in a line of a branch's box

type _Stage = tuple[str, int, dict[str, int]]  # its name, its images, and those that leave after it, by the reason


def flow_figure(result: Result) -> Plot:
    rows = []
    for name, images, leaving in _stages(result):
        rows += [(name, "", images), *((name, reason, count) for reason, count in leaving.items() if count)]
    caption = "The flow of images. A box on the right holds those that leave."
    if not result.recorded:
        caption += " This run did not store how many files were found."
    elif len(result.dataset.given) > 1:
        caption += " Files are counted for each dataset."
    return Plot(caption, pd.DataFrame(rows, columns=["Stage", "Leaving as", "Images"]), _draw)


def _stages(result: Result) -> list[_Stage]:
    dataset, scores, stages = result.dataset, result.scores, []
    images, left_out = len(dataset.rows), dict(dataset.left_out)
    if result.recorded or left_out:
        first = "Image files found" if result.recorded else "Usable images"
        stages.append((first, images + sum(left_out.values()), left_out))
    if split := result.split:
        sides = {side: set(positions) for side, positions in split.sides.items()}
        if PAPER_TEST in sides:
            sides[PAPER_TEST] -= sides["train"]
        names = HEADINGS | {LEFT_OUT: "In a held-out side's group", PAPER_TEST: "Only in the paper's test"}
        others = {names[side]: len(sides[side]) for side in names if side in sides and side != "test"}
        others["On no side" if HOME_TEST in sides or not result.paper else "Not drawn by the paper's protocol"] = (
            images - scores.images - sum(others.values())
        )
        stages.append(("Usable images", images, others))
    elif result.folds:
        stages.append(("Usable images", images, {"Only trained on": images - scores.images}))
    scored = "Scored, each in one fold" if result.folds else "Unseen images scored" if result.paper else "Images scored"
    referral = scores.referral
    kinds = {"Malignant": referral.malignant, "Benign": referral.benign, "Not known": scores.of_unknown_malignancy}
    return [*stages, (scored, scores.images, kinds)]


def _draw(flow: pd.DataFrame) -> Figure:
    figure = Figure()
    panel, top = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[]), _GAP / 2
    stages = list(flow.groupby("Stage", sort=False))
    for number, (name, own) in enumerate(stages, 1):
        (_, images), *leaving = own[["Leaving as", "Images"]].to_numpy()
        last = number == len(stages)
        bottom = top = _box(panel, 0.03, top, [(f"{name}", images), *(leaving if last else ())], BLUE)
        if last:
            break
        if leaving:
            top = _box(panel, _BRANCH, top + _GAP, leaving, GREY)
            _arrow(panel, (_STEM, (bottom + _GAP + top) / 2), (_BRANCH, (bottom + _GAP + top) / 2))
        top += _GAP * (1.5 if leaving else 2.5)
        _arrow(panel, (_STEM, bottom), (_STEM, top))
    figure.set_size_inches(WIDTH, top + _GAP / 2)
    panel.set(xlim=(0, WIDTH), ylim=(top + _GAP / 2, 0))
    return figure


def _box(panel: Axes, left: float, top: float, counts: list[tuple[str, int]], colour: str) -> float:
    """Draw a box of named counts, and give its lower edge. A stage's box has its first line in bold."""
    right, bottom = WIDTH - 0.03, top + _GAP / 2
    for number, (name, count) in enumerate(counts):
        lines, weight = textwrap.wrap(name, _LETTERS), "bold" if colour == BLUE and not number else "normal"
        panel.text(right - _GAP, bottom + _LINE / 2, f"{count:,}", ha="right", va="center_baseline", weight=weight)
        for line in lines:
            panel.text(left + _GAP, bottom + _LINE / 2, line, va="center_baseline", weight=weight)
            bottom += _LINE
    bottom += _GAP / 2
    panel.fill([left, right, right, left], [top, top, bottom, bottom], fill=False, edgecolor=colour)
    return bottom


def _arrow(panel: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    panel.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0})
