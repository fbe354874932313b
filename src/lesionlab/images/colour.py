"""From any depth, colour space and transparency to 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from lesionlab.errors import UnreadableImageError

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def eight_bits(values: np.ndarray) -> np.ndarray:
    """Samples as uint8. uint16 is white at 65,535; other types at the first of 1, 255 and 65,535 that holds them."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind == "u" and values.dtype.itemsize == 2:
        return (values >> 8).astype(np.uint8)
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= 65535:
        raise UnreadableImageError(f"Pixel values run from {low} to {high}. Scale them to 0–1 or 0–255.")
    white = 1 if high <= 1.001 else 255 if high < 255.5 else 65535
    return np.rint(values * np.float32(255 / white)).astype(np.uint8)


def flatten(image: Image.Image) -> Image.Image:
    """The image with 8 bits a channel and no palette, and white behind whatever is transparent."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(eight_bits(np.asarray(image)))
    plain = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    if image.has_transparency_data:
        layer = image if image.mode == f"{plain}A" else image.convert(f"{plain}A")
        page = Image.new(plain, image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode in (plain, "CMYK") else image.convert(plain)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """A flattened image, whose colours the ICC `profile` describes, as a new sRGB image."""
    transform = _transform(profile, image.mode) if profile else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> ImageCmsTransform | None:
    """None for a profile that changes nothing, and, as in browsers, for one that is broken or does not fit."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    probe = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)).convert(mode)
    change = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(change).max() > 2 else None
