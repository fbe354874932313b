"""`lesionlab cache`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lesionlab.console import Preformatted, printable
from lesionlab.files import cache_folder, sweep

_PARTS = {
    "pixels": "Prepared images",
    "search": "Fingerprints and same-lesion finds",
    "downloads": "Downloads, which --clear keeps",
}
# LESIONLAB_CACHE may name a folder that holds other things, so only files with lesionlab's own names are removed.
_OWN = {
    "pixels": re.compile(r"[0-9a-f]{32}\.(u8|lock)|\.[0-9a-f]{12}\.partial\.u8"),
    "search": re.compile(r"(survey|landmarks|keypoints|pairs)-\d+\.sqlite(-journal)?"),
}


@dataclass(frozen=True)
class Cache(Preformatted):
    folder: Path
    sizes: dict[str, int]  # the bytes in each subfolder
    freed: int = 0

    def __str__(self) -> str:
        lines = [f"{size / 1e6:>10,.1f} MB  {_PARTS[part]}" for part, size in self.sizes.items()]
        freed = [f"Removed {self.freed / 1e6:,.1f} MB."] if self.freed else []
        return "\n".join([printable(self.folder), *lines, *freed])


def cache(*, clear: bool = False) -> Cache:
    """Where the cache is, and the bytes in each part.

    Args:
        clear: First remove all that was made from images. Downloads stay, and so does any file of another program's.

    Example:
        print(cache(clear=True))
    """
    folder, freed = cache_folder(), 0
    for part in _OWN if clear else ():
        sweep(folder / part)
        for path, size in _own_files(folder, part).items():
            path.unlink(missing_ok=True)
            freed += size
            with suppress(OSError):  # it is empty only after the last, and if nothing else is there
                path.parent.rmdir()
    return Cache(folder, {part: sum(_own_files(folder, part).values()) for part in _PARTS}, freed)


def _own_files(folder: Path, part: str) -> dict[Path, int]:
    if part in _OWN:
        paths = [path for path in (folder / part).glob("*") if _OWN[part].fullmatch(path.name)]
    else:
        paths = list((folder / part).glob("*/*"))
    return {path: path.stat().st_size for path in paths if path.is_file()}
