"""The largest image that lesionlab reads."""

from lesionlab.errors import UnreadableImageError

MAX_BYTES = 200_000_000
MAX_PIXELS = 250_000_000

TOO_MANY_BYTES = f"The file is over the limit of {MAX_BYTES // 10**6} MB. Save a smaller copy."
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels. Save a smaller copy."


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise UnreadableImageError(TOO_MANY_BYTES)


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"The image has {width}×{height} pixels, {TOO_MANY_PIXELS}")
    if not width or not height:
        raise UnreadableImageError("The image has no pixels.")
