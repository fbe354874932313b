"""Image names as a table writes them, matched to names as they are."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lesionlab.images.sources import IMAGE_SUFFIXES

_SUFFIXES = frozenset(suffix.removeprefix(".") for suffix in IMAGE_SUFFIXES)


class _Name(NamedTuple):
    folders: tuple[str, ...]  # the nearest first
    stem: str
    suffix: str
    cased: str  # the stem, in its own letter case

    @property
    def parent(self) -> str:
        return self.folders[0] if self.folders else ""


def match_names(written: Iterable[str], actual: Sequence[str]) -> dict[str, list[int]]:
    """For each written name, the positions of the `actual` names that fit it best: none, one or several.

    Letter case, folder and extension only choose among names with one stem. A name that disagrees with a file
    (another folder or extension, or lost leading zeros) gets it only if no name agrees with it.
    """
    names = list(map(_parse, actual))
    by_stem: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        by_stem[name.stem].append(position)
    by_path: dict[tuple[str, ...], list[int]] = defaultdict(list)  # thousands of folders may each hold a 1.jpg
    by_bare_stem: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        for path in _paths(name) if len(by_stem[name.stem]) > 1 else ():
            by_path[path].append(position)
        if (bare := _bare(name.stem)) != name.stem:
            by_bare_stem[bare].append(position)
    parents = {name.parent for name in names} - {""}

    matches, loose, claimed = {}, [], set()
    for text in written:
        name = _parse(text)
        found = by_stem.get(name.stem, [])
        if len(found) > 1:
            found = next((by_path[path] for path in _paths(name) if path in by_path), found)
        if not found:
            found = by_stem.get(_bare(name.stem), []) + by_bare_stem.get(_bare(name.stem), [])
        if len(found) > 1:
            exact = [position for position in found if name.folders and actual[position] == text]
            found = exact or _closest(name, found, names)
        if found and name.parent in parents and names[found[0]].parent not in (name.parent, ""):
            found = []  # nv/1.jpg is not mel/1.jpg
        matches[text] = found
        if found and _agree(name, names[found[0]]):
            claimed.update(found)
        elif found:
            loose.append(text)
    for text in loose:
        matches[text] = [position for position in matches[text] if position not in claimed]
    return matches


def _parse(text: str) -> _Name:
    path, _, file = unicodedata.normalize("NFKC", text).replace("\\", "/").rpartition("/")
    stem, dot, suffix = file.rpartition(".")
    if not dot or suffix.lower() not in _SUFFIXES:
        stem, suffix = file, ""
    folders = tuple(part.strip() for part in path.casefold().split("/")[::-1] if part.strip(". ")) if path else ()
    return _Name(folders, stem.strip().casefold(), suffix.lower(), stem)


def _paths(name: _Name) -> list[tuple[str, ...]]:
    """The stem with all of its folders, then with fewer and fewer."""
    return [(name.stem, *name.folders[:depth]) for depth in range(len(name.folders), 0, -1)]


def _bare(stem: str) -> str:
    """Without what a spreadsheet does to a number, or ISIC 2019's mark on the images that it reduced."""
    number = stem.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdecimal() else stem.removesuffix("_downsampled")


def _closest(name: _Name, found: list[int], names: list[_Name]) -> list[int]:
    tests: tuple[Callable[[_Name], bool], ...] = (
        lambda other: bool(name.folders) and other.parent == name.parent,
        lambda other: bool(name.folders) and other.folders == name.folders,
        lambda other: other.suffix == name.suffix,
        lambda other: other.cased == name.cased,
    )
    for test in tests:
        found = [position for position in found if test(names[position])] or found
    return found


def _agree(one: _Name, two: _Name) -> bool:
    if one.stem != two.stem or (one.suffix and two.suffix and one.suffix != two.suffix):
        return False
    return all(first == second for first, second in zip(one.folders, two.folders, strict=False))
