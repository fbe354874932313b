"""What folders say of the images in them: the class, the side of a split, the patient."""

import re
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from lesionlab.diagnoses import is_class_heading, malignancy_of
from lesionlab.images.sources import Source
from lesionlab.tables import cells

_CONTAINER = re.compile(r"(.*[ _-])?(images?|imgs?|photos?|pictures?|data|dataset|input|dcim|part)[ _-]*\d*")
_PERSONAL = {
    "patient": re.compile(r"(p|pt|pat|patient|subject|case)[ _-]*\d+"),
    "lesion": re.compile(r"lesion[ _-]*\d+"),
}


def read_folders(images: Sequence[Source]) -> pd.DataFrame:
    """A row an image, with its `label`, that as `written`, `side`, `patient` and `lesion`; "" if no folder tells."""
    paths = list(map(_folders, images))
    counts = Counter(paths)
    named = {path: list(filter(_may_be_class, map(_without_container, path))) for path in counts}
    depth = _class_depth(named, counts)
    told = {
        path: (
            written := cells.text(folders[depth]) if depth is not None and depth < len(folders) else "",
            cells.label(written),
            next(filter(None, map(cells.side, reversed(path))), ""),
            *(next(filter(pattern.fullmatch, map(str.lower, path)), "") for pattern in _PERSONAL.values()),
        )
        for path, folders in named.items()
    }
    return pd.DataFrame([told[path] for path in paths], columns=["written", "label", "side", *_PERSONAL], dtype=object)


def _folders(image: Source) -> tuple[str, ...]:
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


def _class_depth(named: dict[tuple[str, ...], list[str]], counts: Counter[tuple[str, ...]]) -> int | None:
    """The level that names most images' diagnoses or, failing that, the first with two different folders."""
    depths = range(max(map(len, named.values()), default=0))
    levels = [{path: folders[depth] for path, folders in named.items() if depth < len(folders)} for depth in depths]
    varied = [depth for depth in depths if len(set(map(cells.label, levels[depth].values()))) > 1]
    known = [sum(counts[path] for path, folder in level.items() if _is_diagnosis(folder)) for level in levels]
    plain = [sum(counts[path] for path, folder in level.items() if is_class_heading(folder)) for level in levels]
    # One folder around everything, such as "Skin cancer", is a class only under a class's plain name.
    telling = [depth for depth in depths if plain[depth] or (known[depth] and len(set(levels[depth].values())) > 1)]
    if both := [depth for depth in varied if known[depth]]:
        return max(both, key=lambda depth: (plain[depth] > 0, known[depth], depth))
    return next(iter(varied or telling[::-1]), None)
