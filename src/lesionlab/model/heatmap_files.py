"""Saving heat maps. One replaces only an earlier map of the same image, which it knows by a digest kept in the PNG."""

import hashlib
import os
import re
import zlib
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePath

import numpy as np
from PIL import Image, PngImagePlugin

from lesionlab.console import remark
from lesionlab.files import scratch, writing
from lesionlab.model.heatmaps import overlay

_SIDE = 1024
_LONGEST_NAME = 200  # bytes
_KEY = "lesionlab image"


def heatmap_stem(image: str, shared: bool) -> str:
    """Images that share a name, as in a folder for each patient, are told apart by their paths."""
    stem = PurePath(image).stem.encode(errors="replace")
    if shared or len(stem) > _LONGEST_NAME:
        path = image.encode(errors="replace")
        ending = re.sub(rb"[\\/:]+", b"_", path)[-_LONGEST_NAME:].decode(errors="ignore").lstrip("._")
        stem = f"{ending}-{zlib.crc32(path):08x}".encode()
    return os.fsdecode(stem)  # a name that the locale lacks keeps its UTF-8


def save_heatmap(image: Image.Image, heat: np.ndarray, folder: Path, stem: str) -> None:
    """Write `STEM.heatmap.png` or, if another file has that name, `STEM-2.heatmap.png`, and so on."""
    shown = image.copy()
    shown.thumbnail((_SIDE, _SIDE))
    digest, notes = hashlib.sha256(shown.tobytes()).hexdigest(), PngImagePlugin.PngInfo()
    notes.add_text(_KEY, digest)
    with writing(folder), scratch(folder) as aside:
        overlay(shown, heat).save(aside / "map.png", compress_level=1, pnginfo=notes)
        for number in count(1):
            path = folder / (f"{stem}-{number}.heatmap.png" if number > 1 else f"{stem}.heatmap.png")
            with suppress(FileExistsError):
                if _digest_in(path) != digest:
                    path.touch(exist_ok=False)  # takes the name, so that no other process can
                (aside / "map.png").replace(path)
                break
    if number > 1:
        remark(f"{stem}.heatmap.png is taken by another file, so this map is {path}.")


def _digest_in(path: Path) -> object:
    with suppress(OSError, SyntaxError, ValueError):
        if path.is_file() and not path.is_symlink():
            with PngImagePlugin.PngImageFile(path) as earlier:
                return earlier.info.get(_KEY)
    return None
