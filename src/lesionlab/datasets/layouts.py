"""What folders say of the images in them: the class, the side of a split, the patient."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

import pandas as pd

from lesionlab.diagnoses import is_class_heading, malignancy_of
from lesionlab.images.sources import Source
from lesionlab.tables import cells
from lesionlab.tables.ids import canonical, is_date

type _Path = tuple[str, ...]  # the folders above an image
type _Level = dict[_Path, str]  # each path's folder at one depth

_CONTAINER = re.compile(r"(.*[ _-])?(images?|imgs?|photos?|pictures?|data|dataset|input|dcim|part)[ _-]*\d*")
_PERSONAL = {
    "patient": re.compile(r"(p|pt|pat|patient|subject|case|mrn|record|chart)[ _#-]*(id|no)?[ _.-]*\d+"),
    "lesion": re.compile(r"lesion[ _-]*\d+"),
}
# Numbered, but not after a person. A camera's own folders are 100CANON and the like.
_BATCH = re.compile(
    r"(batch|fold|set|part|shard|chunk|export|upload|visit|session|day|week|month|year|q|site|cent(re|er)|clinic|"
    r"hospital|ward|room|camera|cam|class|grade|type|v|version|new folder|folder|size|res)\W*_?\d+\W*"
    r"|\d{3}_?[a-z]{4,5}|\d+x\d+|(isic|ham|milk|bcn|pad|ph2|derm7).*"
)
_USUAL_MOST = 50  # images in a patient's folder


def read_folders(images: Sequence[Source], *, as_classes: bool) -> pd.DataFrame:
    """A row an image, with its `label`, that as `written`, `side`, `patient` and `lesion`; "" if no folder tells.

    `as_classes` says that no table has the labels, so that one level must be the classes, however it is named.
    """
    paths = list(map(_folders, images))
    counts = Counter(paths)
    named = {path: list(filter(_may_be_class, map(_without_container, path))) for path in counts}
    depths = range(max(map(len, named.values()), default=0))
    levels = [{path: folders[depth] for path, folders in named.items() if depth < len(folders)} for depth in depths]
    numbered = [level for level in levels if _holds_records(level, counts)]
    classes = _class_level([level for level in levels if level not in numbered], counts)
    if as_classes and not classes and numbered:
        classes = numbered.pop(0)
    records = {path: name for path, name in next(iter(numbered), {}).items() if _is_numbered(name)}
    told = {
        path: (
            written := cells.text(classes.get(path, "")),
            cells.label(written),
            next(filter(None, map(cells.side, reversed(path))), ""),
            canonical(_personal(path, "patient") or records.get(path, "")),
            canonical(_personal(path, "lesion")),
        )
        for path in counts
    }
    return pd.DataFrame([told[path] for path in paths], columns=["written", "label", "side", *_PERSONAL], dtype=object)


def _folders(image: Source) -> _Path:
    """A zip counts as a folder when it is named like one that tells something: test.zip, melanoma.zip.

    So does a zip of loose images inside another zip, whatever its name.
    """
    folders = [folder.strip() for folder in image.name.split("/")[:-1]]
    below = (image.member or "").replace("\\", "/").count("/")  # the folders inside the zip at hand
    for depth, archive in reversed(list(enumerate(image.zips))):
        telling = cells.side(archive.stem) or _is_diagnosis(archive.stem) or (depth and not below)
        if archive.name in folders:
            folders[folders.index(archive.name)] = archive.stem
            below += 1
        elif telling and archive.stem not in folders:
            folders.insert(max(0, len(folders) - below), archive.stem)
            below += 1
        below += len(archive.parent.parts)
    return tuple(folders)


def _is_diagnosis(folder: str) -> bool:
    return malignancy_of(cells.label(folder)) is not None


def _without_container(folder: str) -> str:
    """The folder "melanoma_images" is the class melanoma."""
    container = _CONTAINER.fullmatch(folder.lower())
    return container[1] if container and container[1] and is_class_heading(container[1]) else folder


def _may_be_class(folder: str) -> bool:
    patterns = (_CONTAINER, *_PERSONAL.values())
    return not cells.side(folder) and not any(pattern.fullmatch(folder.lower()) for pattern in patterns)


def _personal(path: _Path, role: str) -> str:
    return next(filter(_PERSONAL[role].fullmatch, map(str.lower, path)), "")


def _is_numbered(folder: str) -> bool:
    return any(map(str.isdigit, folder)) and not _BATCH.fullmatch(folder.lower())


def _holds_records(level: _Level, counts: Counter[_Path]) -> bool:
    """Whether most of the level's folders are small, and named by a number that is no date."""
    sizes: Counter[str] = Counter()
    for path, folder in level.items():
        sizes[folder] += counts[path]
    records = [folder for folder in sizes if _is_numbered(folder) and not is_date(folder) and not _is_diagnosis(folder)]
    enough = 2 if all(re.search(r"\d{3}", folder) for folder in records) else 4
    return len(records) >= max(enough, len(sizes) / 2) and median(sizes[name] for name in records) <= _USUAL_MOST


def _class_level(levels: list[_Level], counts: Counter[_Path]) -> _Level:
    """The level that names most images' diagnoses or, failing that, the first with two different folders."""
    depths = range(len(levels))
    varied = [depth for depth in depths if len(set(map(cells.label, set(levels[depth].values())))) > 1]
    known = [sum(counts[path] for path, folder in level.items() if _is_diagnosis(folder)) for level in levels]
    plain = [sum(counts[path] for path, folder in level.items() if is_class_heading(folder)) for level in levels]
    # One folder around everything, such as "Skin cancer", is a class only under a class's plain name.
    telling = [depth for depth in depths if plain[depth] or (known[depth] and len(set(levels[depth].values())) > 1)]
    if both := [depth for depth in varied if known[depth]]:
        return levels[max(both, key=lambda depth: (plain[depth] > 0, known[depth], depth))]
    return next((levels[depth] for depth in varied or telling[::-1]), {})
