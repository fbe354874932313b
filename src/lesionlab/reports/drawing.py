"""The look that all figures share, and their way into a page or a file."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c6d31")
BLUE, RED = COLOURS[:2]
GREY = "#9aa5af"
WIDTH = 3.5  # inches: a journal's column, and a phone's screen

_STYLE: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 300,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, so labels in any script show
    "svg.hashsalt": "lesionlab",
    "text.parse_math": False,  # a "$" in a label is a dollar sign
}
_NO_METADATA = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",), "png": ()}
FORMATS = tuple(_NO_METADATA)


@dataclass(frozen=True)
class Plot:
    """A figure of a report, and the data that it is drawn from."""

    caption: str
    data: pd.DataFrame
    draw: Callable[[pd.DataFrame], Figure]

    @property
    def address(self) -> str:
        return embedded(self.draw)(self.data)

    def file(self, form: str) -> bytes:
        """The figure in one of the `FORMATS`."""
        return _drawn(lambda: self.draw(self.data), form)


def embedded[**P](draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a function that draws a figure give it as an SVG `data:` address, in the shared style."""

    @wraps(draw)
    def address(*args: P.args, **kwargs: P.kwargs) -> str:
        svg = _drawn(lambda: draw(*args, **kwargs), "svg")
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    return address


def _drawn(draw: Callable[[], Figure], form: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if form == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(content, format=form, metadata=dict.fromkeys(_NO_METADATA[form]))
    return content.getvalue()


def one_panel(height: float) -> tuple[Figure, Axes]:
    """A figure that is `WIDTH` × `height` inches."""
    figure, (panel,) = panels(1, 1, WIDTH, height)
    return figure, panel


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
