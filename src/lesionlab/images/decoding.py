"""From a file's bytes, or an image in memory, to upright sRGB pixels."""

import re
import struct
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from importlib import import_module
from io import BytesIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from lesionlab.errors import UnreadableImageError
from lesionlab.host import setting, shared
from lesionlab.images.colour import eight_bits, flatten, to_srgb
from lesionlab.images.limits import MAX_PIXELS, TOO_MANY_PIXELS, check_bytes, check_pixels

FORMATS = "JPEG, PNG, TIFF, BMP, WebP, HEIC or DICOM"

# How each format begins, and its reader. No other decoder ever sees a user's bytes.
_READERS = {
    "DICOM": (rb".{128}DICM", "lesionlab.images.dicom", "open_dicom"),
    "JPEG": (rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
    "PNG": (rb"\x89PNG", "PIL.PngImagePlugin", "PngImageFile"),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin", "TiffImageFile"),
    "BMP": (rb"BM.{12}.\0\0\0", "PIL.BmpImagePlugin", "BmpImageFile"),
    "WebP": (rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
    "HEIC": (rb"....ftyp(hei.|hev.|mif1|msf1)", "pillow_heif", "HeifImageFile"),
}
_LARGE_PIXELS = 4_000_000

# Decoding 24 megapixels whole takes 200 MB, and twice that as WebP or DICOM, so such images take turns.
_large_turns = threading.Semaphore(2)
_hungry_turn = threading.Lock()

# Pillow's readers apply Pillow's own limit, which is lower than ours.
_our_limit = shared(
    lambda: setting(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS))
)


def decode(data: bytes, least: int | None = None) -> Image.Image:
    """A file's first image, upright and in sRGB. Raises UnreadableImageError with the cause.

    With `least`, a JPEG, or any image over four megapixels, comes at a reduced scale that keeps both sides at least
    that long. `info["full_size"]` is the upright (width, height) before reduction.
    """
    check_bytes(len(data))
    if (form := format_of(data)) is None:
        raise UnreadableImageError(f"The file is not a {FORMATS} image." if data else "The file is empty.")
    _, module, reader = _READERS[form]
    open_image = getattr(import_module(module), reader)
    with _explained(f"The {form} file"), _our_limit():
        image = open_image(BytesIO(data))
        check_pixels(*image.size)
        full_size = image.size
        if least and image.format == "JPEG":
            image.draft(None, (least, least))
            image.decodermaxblock = len(data)  # one call, so that threads do not queue for the GIL
        # A progressive JPEG is held whole at any scale.
        width, height = full_size if image.info.get("progressive") else image.size
        with _turn(form) if width * height > _LARGE_PIXELS else nullcontext(), closing(image):
            return _upright_rgb(image, least, full_size)


def as_rgb(image: Image.Image | np.ndarray) -> Image.Image:
    """What `decode` gives, for a PIL image or an array: (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA.

    An array holds uint8, uint16, or numbers in 0–1 or 0–255. The caller's image is left as it is.
    """
    if isinstance(image, np.ndarray):
        image = _from_array(image)
    check_pixels(*image.size)
    with _explained("The image"):
        return _upright_rgb(image, None, image.size)


def format_of(data: bytes) -> str | None:
    """The format that a file begins as, if it is one that is read."""
    return next((form for form, (start, _, _) in _READERS.items() if re.match(start, data, re.DOTALL)), None)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)) or array.dtype.kind not in "buif":
        raise UnreadableImageError(
            f"An array of {array.dtype} with shape {array.shape} is not an image. Give (height, width, 3) RGB values."
        )
    check_pixels(array.shape[1], array.shape[0])
    return Image.fromarray(eight_bits(array[..., 0] if array.shape[2:] == (1,) else array))


def _upright_rgb(image: Image.Image, least: int | None, full_size: tuple[int, int]) -> Image.Image:
    image.load()  # first: the TIFF reader turns its image as it loads, and a PNG's EXIF may follow its pixels
    orientation, profile = _orientation(image), image.info.get("icc_profile")
    image = flatten(image)
    if least and image.width * image.height > _LARGE_PIXELS and (factor := min(image.size) // least) > 1:
        image = image.reduce(min(factor, 8))
    image = to_srgb(image, profile)
    image.info = {"full_size": full_size[::-1] if orientation in (5, 6, 7, 8) else full_size}
    image.getexif()[ExifTags.Base.Orientation] = orientation  # turned last, when it is smallest
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, struct.error:  # damaged EXIF leaves the pixels whole
        return 1


@contextmanager
def _turn(form: str) -> Iterator[None]:
    with _hungry_turn if form in ("WebP", "DICOM") else nullcontext(), _large_turns:
        yield


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(f"{subject} is {TOO_MANY_PIXELS}") from error
    except MemoryError as error:
        raise UnreadableImageError(f"{subject} is too large for this computer's memory.") from error
    except Exception as error:  # decoders report bad bytes with every kind of exception
        cause = " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__
        raise UnreadableImageError(f"{subject} is truncated or damaged. Copy it again. Cause: {cause}.") from error
