"""`lesionlab cache`."""

import shutil
from dataclasses import dataclass
from html import escape
from pathlib import Path

from lesionlab.files import cache_folder

# Only these are ever removed, since LESIONLAB_CACHE may name a folder that holds other things.
_DERIVED = {"pixels": "Prepared images", "search": "Fingerprints and same-lesion finds"}
_DOWNLOADS = {"downloads": "Downloads, which --clear keeps"}


@dataclass(frozen=True)
class Cache:
    folder: Path
    sizes: dict[str, int]  # the bytes in each subfolder
    freed: int = 0

    def __str__(self) -> str:
        lines = [f"{size / 1e6:>10,.1f} MB  {(_DERIVED | _DOWNLOADS)[part]}" for part, size in self.sizes.items()]
        return "\n".join([str(self.folder), *lines, *([f"Removed {self.freed / 1e6:,.1f} MB."] if self.freed else [])])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def cache(*, clear: bool = False) -> Cache:
    """What the cache holds. `clear` removes all that was made from images."""
    folder = cache_folder()

    def size(part: str) -> int:
        return sum(path.stat().st_size for path in (folder / part).rglob("*") if path.is_file())

    freed = 0
    for part in _DERIVED:
        if clear and (folder / part).exists():
            freed += size(part)
            shutil.rmtree(folder / part)
    return Cache(folder, {part: size(part) for part in _DERIVED | _DOWNLOADS}, freed)
