"""Telling DICOM's images from its other objects: directories, reports, presentation states, documents."""

from collections.abc import Callable
from io import BytesIO

from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import UID

_IMAGE_GROUP = 0x0028  # of the tags that describe pixels
_ROWS = 0x00280010


def holds_no_image(start: bytes, whole: Callable[[], bytes]) -> bool:
    """Whether a DICOM file is surely no image. One that is cut short or damaged may be one, and is not passed over.

    `start` is the file's first kilobytes, which name its class. `whole` is called only for a class that is not known.
    """
    try:
        stream = BytesIO(start)
        read_preamble(stream, force=False)
        meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
        kind, syntax = UID(meta.get("MediaStorageSOPClassUID") or ""), meta.TransferSyntaxUID
        if kind.type == "SOP Class":
            return "Image" not in kind.name
        if syntax.is_deflated:
            return False
        body = BytesIO(whole()[stream.tell() :])
        tags = read_dataset(body, syntax.is_implicit_VR, syntax.is_little_endian, defer_size=0).keys()
    except Exception:  # pydicom reports bad bytes with every kind of exception
        return False
    # Tags are in order, so a file that goes on past the place of an image's size was not cut before it.
    return _ROWS not in tags and any(tag.group > _IMAGE_GROUP for tag in tags)
