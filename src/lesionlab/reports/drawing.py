"""The look that all figures share, and their way into a page."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c6d31")
BLUE, RED = COLOURS[:2]
GREY = "#9aa5af"

_STYLE: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, so labels in any script show
    "svg.hashsalt": "lesionlab",
    "text.parse_math": False,  # a "$" in a label is a dollar sign
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def embedded[**P](draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a function that draws a figure give it as an SVG `data:` address, in the shared style."""

    @wraps(draw)
    def address(*args: P.args, **kwargs: P.kwargs) -> str:
        svg = io.BytesIO()
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            draw(*args, **kwargs).savefig(svg, format="svg", metadata=_NO_METADATA)
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return address


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `width` × `height` inches, at most `columns` to a row."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def short(label: object, most: int = 28) -> str:
    """A user's label, cut in the middle to fit a figure, and free of the control characters that SVG forbids."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def wrapped(label: object, width: int) -> str:
    return textwrap.fill(short(label, 3 * width), width)
