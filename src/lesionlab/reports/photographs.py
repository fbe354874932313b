"""Photographs as `data:` addresses, for the private pages."""

import base64
import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from lesionlab.errors import UnreadableImageError
from lesionlab.images.decoding import decode
from lesionlab.images.sources import Source
from lesionlab.parallel import in_parallel

_SIDE = 256


def address(pixels: np.ndarray, quality: int = 80) -> str:
    """A small JPEG of the pixels alone, with none of the file's metadata."""
    image = Image.fromarray(pixels)
    image.thumbnail((_SIDE, _SIDE))
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def thumbnails(files: Iterable[Source]) -> list[str | None]:
    """Each file's `address`, or None for one that has gone or changed since it was read."""
    return list(in_parallel(_thumbnail, files))


def _thumbnail(file: Source) -> str | None:
    try:
        return address(np.asarray(decode(file.read(), _SIDE)))
    except UnreadableImageError:
        return None
