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
    exactly=wording.exactly,
    decimal=wording.decimal,
    counted=wording.counted,
    listed=wording.listed,
    setting=wording.setting,
    thousands="{:,}".format,
)


def render(template: str, /, *, kind: str = "", **values: object) -> str:
    """The HTML of `templates/TEMPLATE.html`. Its `kind` is the template's name, unless one is given."""
    return _TEMPLATES.get_template(f"{template}.html").render(page_kind=kind or template, **values)


def kind_of_page(template: str, recorded: bool) -> str:
    """A page that was rebuilt for an older run says so, since it may be replaced without loss."""
    return template if recorded else f"rebuilt {template}"


def is_page(path: Path, kind: str) -> bool:
    """Whether the file is a page of this kind that `render` made."""
    try:
        with path.open("rb") as stream:
            return f'<meta name="lesionlab-page" content="{kind}">'.encode() in stream.read(512)
    except OSError:
        return False
