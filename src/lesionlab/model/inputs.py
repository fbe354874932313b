"""The things that can be given to `predict`, and how each becomes a picture."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from lesionlab.console import remark, some
from lesionlab.errors import LesionlabError, UnreadableImageError, UsageError
from lesionlab.images.channels import Channels, in_rgb_order
from lesionlab.images.decoding import as_rgb
from lesionlab.images.preparation import Preparation, decode_for
from lesionlab.images.sources import Source, as_text, find_files, is_image


@dataclass(frozen=True)
class Upload:
    """An image file that is already in memory."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Pixmap:
    """Decoded pixels, with the order of their channels if that is known."""

    image: Image.Image | np.ndarray
    channels: Channels


Input = Source | Upload | Pixmap | UnreadableImageError
Given = str | os.PathLike[str] | Source | Upload | Image.Image | np.ndarray
Inputs = Given | Iterable[Given]


def listed(images: Inputs) -> Iterable[Any]:
    """One image or many, as many."""
    stacked = isinstance(images, np.ndarray) and images.ndim == 4
    if isinstance(images, Iterable) and (stacked or not isinstance(images, str | bytes | np.ndarray)):
        return images
    return [images]


def named(images: Inputs, channels: Channels = None) -> Iterator[tuple[str, Input]]:
    """Each image with its name, folders and zips opened. Pictures in memory are named by their position."""
    if channels not in ("rgb", "bgr", None):
        raise UsageError(f'channels is "rgb" or "bgr", not {channels!r}.')
    for position, image in enumerate(listed(images)):
        if isinstance(image, str | os.PathLike):
            yield from _files(Path(image).expanduser())
        elif isinstance(image, Source | Upload):
            yield image.name, image
        elif isinstance(image, Image.Image | np.ndarray):
            # What Pillow read from a file is RGB, and its copies keep the file's `info`.
            from_file = isinstance(image, ImageFile.ImageFile) or getattr(image, "info", None)
            yield str(position), Pixmap(image, "rgb" if from_file else channels)
        else:
            raise UsageError(f"Cannot classify a {type(image).__name__}. Give paths, PIL images or RGB arrays.")


def picture(image: Input, preparation: Preparation) -> Image.Image:
    """The upright RGB picture, or `UnreadableImageError`."""
    if isinstance(image, UnreadableImageError):
        raise image
    if isinstance(image, Pixmap):
        return in_rgb_order(as_rgb(image.image), image.channels)
    return decode_for(image.read() if isinstance(image, Source) else image.data, preparation)


def _files(path: Path) -> Iterator[tuple[str, Input]]:
    name = as_text(path)
    if not path.is_dir() and path.suffix.lower() != ".zip":
        yield name, Source(name, path)
        return
    try:
        files = find_files(path)
    except LesionlabError as error:
        yield name, UnreadableImageError(str(error))
        return
    found = list(filter(is_image, files))
    if others := sorted({source.name for source in files} - {source.name for source in found}):
        remark(f"Passed over in {name}, as masks or not images ({len(others):,}): {some(others)}.")
    if not found:
        yield name, UnreadableImageError("It holds no images.")
    for source in found:
        yield str(Path(name, source.name)), source
