"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lesionlab.errors import UsageError


def _folds(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text.lower()


Data = Annotated[
    list[str],
    Argument(metavar="DATA…", help="Folders, zips, label tables, ham10000, milk10k, isic2018-test, or a data file."),
]
ModelPath = Annotated[
    Path | None, Option("--model", metavar="M", help="A model file or a run folder. The default is the built-in model.")
]
RecipeName = Annotated[
    str | None,
    Option(
        "--recipe",
        metavar="NAME|FILE",
        help="quick, standard, best, dcnn, lcnet or a TOML file. The default is quick on a CPU and best on a GPU.",
    ),
]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")]
Folds = Annotated[
    Any, Option(parser=_folds, metavar="K|source", help="Cross-validate in K folds, or hold each source out in turn.")
]
UnrelatedIds = Annotated[bool, Option("--unrelated-ids", help="The same ids as in the model's run mean other people.")]
Out = Annotated[Path | None, Option("--out", metavar="DIR", help="The folder for the results.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Prevalence = Annotated[
    str | None,
    Option(metavar="MIX", help='Re-weight probabilities: "training", or a share for each class (mel=0.1,nv=0.6,…).'),
]


def _reading(kind: object, text: str, *names: str, metavar: str | None = None) -> object:
    return Annotated[kind, Option(*names, metavar=metavar, help=text, rich_help_panel="Reading DATA")]


_READING = {
    "images": _reading(Path | None, "Where a table's images are.", metavar="PATH"),
    "sheet": _reading(str | None, "The workbook's sheet to read.", metavar="NAME"),
    "image_column": _reading(str | None, "The column of image names.", metavar="NAME"),
    "label_column": _reading(str | None, "The column of diagnoses.", metavar="NAME"),
    "lesion_column": _reading(str | None, "The column of lesion ids.", metavar="NAME"),
    "patient_column": _reading(str | None, "The column of patient ids.", metavar="NAME"),
    "split_column": _reading(str | None, "The column that gives train, validation or test.", metavar="NAME"),
    "source_column": _reading(str | None, "The column that gives each image's clinic.", metavar="NAME"),
    "relabel": _reading(list[str] | None, "Merge a class into another, or drop it (OLD=drop).", metavar="OLD=NEW"),
    "malignant": _reading(list[str] | None, "Which of your own classes are malignant.", metavar="CLASS,…"),
    "skip_bad": _reading(bool | None, "Leave out missing, unreadable and contradictory images.", "--skip-bad"),
    "second_photographs": _reading(
        bool | None, "Search for other photographs of each lesion, whatever the ids say. On by default."
    ),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command every option of `ReadOptions`. It gets those that were given as its `**options`."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        options = {name: value for name in _READING if (value := arguments.pop(name)) not in (None, [])}
        if "relabel" in options:
            options["relabel"] = dict(_relabelling(pair) for pair in options["relabel"])
        if "malignant" in options:
            options["malignant"] = [name for names in options["malignant"] for name in names.split(",") if name.strip()]
        command(**arguments, **options)

    *own, _ = inspect.signature(command).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in _READING.items()]
    with_options.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_options


def settings(assignments: list[str] | None) -> dict[str, Any]:
    from lesionlab.recipes.loading import parse_settings

    return parse_settings(assignments or [])


def _relabelling(pair: str) -> tuple[str, str | None]:
    old, equals, new = pair.partition("=")
    if not equals or not old.strip() or "=" in new:
        raise UsageError(f'--relabel takes one OLD=NEW or OLD=drop, not "{pair}". Repeat it for more classes.')
    return old, None if new.strip().lower() in ("", "drop") else new
