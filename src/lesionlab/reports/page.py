"""Filling in a template: one self-contained page, in which users' text stays text."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lesionlab import __version__
from lesionlab.reports import wording

_TEMPLATES = Environment(
    loader=PackageLoader("lesionlab.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["version"] = __version__
_TEMPLATES.filters.update(
    percent=wording.percent,
    decimal=wording.decimal,
    counted=wording.counted,
    listed=wording.listed,
    setting=wording.setting,
    thousands="{:,}".format,
)


def render(kind: str, /, **values: object) -> str:
    """The HTML of `templates/KIND.html`."""
    return _TEMPLATES.get_template(f"{kind}.html").render(page_kind=kind, **values)


def is_page(path: Path, kind: str) -> bool:
    """Whether the file is a page that `render(kind)` made."""
    try:
        with path.open("rb") as stream:
            return f'<meta name="lesionlab-page" content="{kind}">'.encode() in stream.read(512)
    except OSError:
        return False
