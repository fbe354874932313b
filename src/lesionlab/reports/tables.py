"""A report's table, as its page shows it and as CSV, Markdown and LaTeX."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched

from lesionlab.metrics.intervals import Score
from lesionlab.metrics.tables import as_markdown, latex_text, markdown_text
from lesionlab.reports.wording import ABSENT

# Widths are in letters.
_A4 = 118  # of the printed page
_LATEX = 80  # of an article's text, in \footnotesize
_SCORE = 19
_ENDS = 12
_WRAPPED = 18  # longer text goes on in the next line
_LATEX_LINES = 36  # of a `tabular`, which cannot break across pages


@dataclass(frozen=True)
class Cell:
    value: str | int | float | Score | None
    digits: int = 3
    style: str = ""  # a CSS class
    share: float | None = None  # shades a cell of the confusion matrix

    @property
    def numbers(self) -> list[float]:
        """A score's value, and the low and high end of its interval."""
        return [self.value.value, self.value.low, self.value.high] if isinstance(self.value, Score) else []

    @property
    def text(self) -> str:
        match self.value:
            case Score():
                return self.value.text(self.digits)
            case int():
                return f"{self.value:,}"
            case float():
                return f"{self.value:z.{self.digits}f}"
        return ABSENT if self.value is None else self.value


type Row = Sequence[Cell | str | int | None]


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[Cell]

    @cached_property
    def has_scores(self) -> bool:
        return any(cell.numbers for cell in self.cells)

    @cached_property
    def is_text(self) -> bool:
        return any(cell.value and isinstance(cell.value, str) for cell in self.cells)

    @cached_property
    def longest(self) -> int:
        """The letters of its longest text. Capitals are wider, and so is a heading, which is bold."""
        texts = (cell.text for cell in self.cells)
        heading = [math.ceil(1.15 * len(word)) for word in self.title.split()]
        return max([*heading, *(len(text) + sum(map(str.isupper, text)) // 2 for text in texts)])

    def width(self, latex: bool) -> int:
        """In LaTeX an interval shares its value's cell, and on the page it has two of its own."""
        if not self.has_scores:
            return 2 + min(self.longest, _WRAPPED)
        return 2 + (_SCORE if latex else max(5, *map(len, self.title.split())) + _ENDS)


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Row]
    keys: int = 1  # the columns that name a row
    style: str = ""  # CSS classes

    @cached_property
    def columns(self) -> list[Column]:
        cells = ([each if isinstance(each, Cell) else Cell(each) for each in row] for row in self.rows)
        return [Column(title, list(own)) for title, *own in zip(self.header, *cells, strict=True)]

    def parts(self, latex: bool = False) -> list[list[Column]]:
        """The columns, in as many tables as it takes to fit a page. Each repeats the `keys`."""
        keys, columns = self.columns[: self.keys], self.columns[self.keys :]
        parts, room = [[*keys]], _LATEX if latex else _A4
        for column in columns:
            needed = sum(each.width(latex) for each in (*parts[-1], column))
            if needed > room and len(parts[-1]) > self.keys and not column.is_text:  # text wraps into what is left
                parts.append([*keys])
            parts[-1].append(column)
        return parts

    def values(self) -> list[Sequence[object]]:
        """For CSV: the header, and then unrounded numbers, with a column for each end of an interval."""
        columns: list[list[object]] = []
        for column in self.columns:
            if column.has_scores:
                titles = [column.title, f"{column.title}, 95% low", f"{column.title}, 95% high"]
                split = ([*cell.numbers] if cell.numbers else [cell.value, None, None] for cell in column.cells)
                columns += map(list, zip(titles, *split, strict=True))
            else:
                columns.append([column.title, *(cell.value for cell in column.cells)])
        return list(zip(*columns, strict=True))

    def markdown(self) -> str:
        return f"{as_markdown([self.header, *_texts(self.columns)])}\n\n{markdown_text(self.caption)}\n"

    def latex(self) -> str:
        """`tabular`s that need no package, and fit an article's page. The caption is a comment."""
        tabulars = (tabular for part in self.parts(latex=True) for tabular in _tabulars(part))
        body = "\n\\par\\medskip\\noindent\n".join(tabulars)
        setting = r"\footnotesize\setlength{\tabcolsep}{3pt}\noindent"
        return f"% {latex_text(self.caption)}\n{{{setting}\n{body}\\par}}\n"


def without_empty_columns(table: Table) -> Table:
    kept = [column for column in table.columns if any(cell.value is not None for cell in column.cells)]
    rows = list(zip(*(column.cells for column in kept), strict=True))
    return replace(table, header=[column.title for column in kept], rows=rows)


def _texts(columns: Sequence[Column]) -> list[tuple[str, ...]]:
    return list(zip(*([cell.text for cell in column.cells] for column in columns), strict=True))


def _tabulars(columns: Sequence[Column]) -> Iterator[str]:
    """Every column has a set width, so that its heading wraps. Long texts share the room that the rest leave."""
    long = [column.is_text and column.longest > _WRAPPED for column in columns]
    spare = _LATEX - sum(column.width(True) for column, wraps in zip(columns, long, strict=True) if not wraps)
    needs = [column.longest**0.5 * wraps for column, wraps in zip(columns, long, strict=True)]
    widths = [
        min(column.longest + 2, max(12, spare * need / sum(needs))) if need else column.width(True)
        for column, need in zip(columns, needs, strict=True)
    ]

    def line(texts: Sequence[str]) -> str:
        aligned = (
            rf"\{'raggedright' if column.is_text else 'raggedleft'} \hspace{{0pt}}"
            + "-{}-".join(map(latex_text, text.split("--")))  # an option's hyphens are no dash
            for column, text in zip(columns, texts, strict=True)
        )
        return " & ".join(aligned) + r" \tabularnewline"

    opening = rf"\begin{{tabular}}{{{''.join(f'p{{{(width - 1.5) / 2:.1f}em}}' for width in widths)}}}"
    rows, header = _texts(columns), line([column.title for column in columns])
    lines = sum(max(1 + len(text) // width for text, width in zip(row, widths, strict=True)) for row in rows)
    for chunk in batched(rows, max(1, int(_LATEX_LINES * len(rows) / lines)), strict=False):
        yield "\n".join([opening, r"\hline", header, r"\hline", *map(line, chunk), r"\hline", r"\end{tabular}"])
