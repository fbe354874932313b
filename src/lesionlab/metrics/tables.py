"""A table of text cells as plain text, HTML, Markdown or LaTeX. Whatever a cell holds stays text."""

import html
import re
from collections.abc import Iterable, Sequence

Table = Sequence[Sequence[str]]  # the first row is the header

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's end, a bracket or a star would be read as an argument of \\.
        **{character: f"{{{character}}}" for character in "[]*"},
        "–": "--",
        "−": "$-$",
    }
)


def as_text(table: Table) -> str:
    rows = [[_one_line(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def as_html(tables: Iterable[Table], paragraphs: Iterable[str]) -> str:
    def line(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in row) + "</tr>"

    parts = [
        f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', row) for row in body)}</tbody></table>"
        for header, *body in tables
    ]
    return "\n".join([*parts, *(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs)])


def as_markdown(table: Table) -> str:
    header, *body = ([markdown_text(cell) for cell in row] for row in table)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package."""
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in table)
    opening = rf"\begin{{tabular}}{{{'l' * len(table[0])}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _one_line(text))


def latex_text(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)
