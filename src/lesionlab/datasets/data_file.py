"""What a call's DATA names: one dataset, several, or a data file that gives each its own options."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from lesionlab.datasets.download import DOWNLOADS
from lesionlab.errors import UsageError
from lesionlab.files import Place, read_toml, tidy_keys
from lesionlab.tables.options import ReadOptions

type Data = Place | Sequence[Place]

_SUFFIXES = (".toml", ".toml.txt")  # Notepad adds the second
_FOR_ALL = ("skip_bad", "second_photographs")
_KEYS = ("path", "name", *(option.name for option in fields(ReadOptions) if option.name not in _FOR_ALL))


@dataclass(frozen=True)
class Entry:
    """One dataset of a call."""

    path: str
    name: str = ""  # what reports may call it
    options: Mapping[str, Any] = field(default_factory=dict)  # fields of `ReadOptions`, for this dataset alone


def entries(data: Data) -> list[Entry]:
    """Each dataset that `data` names, once, with data files opened."""
    found: dict[object, Entry] = {}
    for place in [data] if isinstance(data, str | os.PathLike) else data:
        given = os.fspath(place)
        for entry in _read(Path(given).expanduser()) if given.lower().endswith(_SUFFIXES) else [Entry(given)]:
            found.setdefault((Path(entry.path).expanduser().resolve(), entry.name, str(entry.options)), entry)
    if not found:
        raise UsageError("Give at least one dataset.")
    return list(found.values())


def _read(path: Path) -> list[Entry]:
    if not path.is_file():
        raise UsageError(f"There is no data file {path}.")
    values = read_toml(path, 'path = "ham10000"')
    tables = values.pop("dataset", None)
    if values or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UsageError(f"{path} is not a data file. Begin each dataset with a line [[dataset]], then give its path.")
    return [_entry(table, path.parent, f"{path}, dataset {number}") for number, table in enumerate(tables, 1)]


def _entry(table: dict[str, Any], folder: Path, where: str) -> Entry:
    options = tidy_keys(table, where)
    for key in options.keys() - _KEYS:
        hint = "Give it in the call, for every dataset." if key in _FOR_ALL else f"The keys are {', '.join(_KEYS)}."
        raise UsageError(f'{where}: "{key}" does not belong here. {hint}')
    path, name = options.pop("path", None), options.pop("name", "")
    if not path or not isinstance(path, str) or not isinstance(name, str):
        raise UsageError(f"{where} needs a path, and that and its name go in quotation marks.")
    if not path.isprintable():
        raise UsageError(f"{where}: a \\ in its path was read as an escape. Write / in its place.")
    if isinstance(options.get("malignant"), str):
        options["malignant"] = options["malignant"].split(",")
    try:
        TypeAdapter(ReadOptions).validate_python(options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{where}: {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from error
    if "relabel" in options:
        options["relabel"] = {old: None if new.lower() == "drop" else new for old, new in options["relabel"].items()}
    if "images" in options:
        options["images"] = folder / Path(options["images"]).expanduser()
    beside = folder / Path(path).expanduser()
    return Entry(
        path if path.lower() in DOWNLOADS and not beside.exists() else str(beside), " ".join(name.split()), options
    )
