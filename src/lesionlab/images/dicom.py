"""A DICOM file's first frame as a Pillow image, and whose it is."""

import zlib
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pydicom
from PIL import Image
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile
from PIL.JpegImagePlugin import JpegImageFile
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut, get_decoder

from lesionlab.errors import UnreadableImageError
from lesionlab.images.colour import eight_bits
from lesionlab.images.limits import check_bytes, check_pixels


class Identity(NamedTuple):
    """What a DICOM file says of whom it shows; "" where it is silent."""

    patient: str = ""
    birth_date: str = ""
    study: str = ""


def read_identity(data: bytes) -> Identity:
    """From a file's header alone. A file that is not DICOM, or is damaged, says nothing: decoding it tells why."""
    tags = ["PatientID", "PatientBirthDate", "StudyInstanceUID"]
    try:
        _check_inflated_size(BytesIO(data))
        dataset = pydicom.dcmread(BytesIO(data), stop_before_pixels=True, specific_tags=tags)
        return Identity(*(str(dataset.get(tag) or "").strip() for tag in tags))
    except Exception:  # pydicom has no one type for a damaged file
        return Identity()


def open_dicom(stream: BytesIO) -> Image.Image:
    """An image whose size is known and whose pixels are decoded when it is loaded."""
    _check_inflated_size(stream)
    stream.seek(0)
    dataset = pydicom.dcmread(stream, defer_size="1 MB")
    if "PixelData" not in dataset:
        raise UnreadableImageError("The DICOM file holds no image, or is truncated.")
    check_pixels(dataset.Columns, dataset.Rows)
    syntax = dataset.file_meta.TransferSyntaxUID
    if not get_decoder(syntax).is_available:
        raise UnreadableImageError(
            f"The DICOM file is compressed as {syntax.name}. Export it uncompressed, or install python-gdcm."
        )
    image: Image.Image = _Frame(dataset)
    if syntax in (uid.JPEGBaseline8Bit, *uid.JPEG2000TransferSyntaxes):
        frame = BytesIO(get_frame(dataset.PixelData, 0, number_of_frames=int(dataset.get("NumberOfFrames") or 1)))
        inner = JpegImageFile(frame) if syntax == uid.JPEGBaseline8Bit else Jpeg2KImageFile(frame)
        check_pixels(*inner.size)
        if inner.format == "JPEG" and dataset.PhotometricInterpretation.startswith("YBR_FULL"):
            image = inner  # a camera's own JPEG, which can be decoded at a reduced scale
    if profile := dataset.get("ICCProfile"):
        image.info["icc_profile"] = profile
    return image


class _Frame(Image.Image):
    """Decodes on `load`, as Pillow's own readers do, so that large frames can take turns."""

    def __init__(self, dataset: pydicom.Dataset) -> None:
        super().__init__()
        self._size = (dataset.Columns, dataset.Rows)
        self._dataset: pydicom.Dataset | None = dataset

    def load(self) -> Image.core.PixelAccess | None:
        if self._dataset is not None:
            image, self._dataset = _decoded(self._dataset), None
            self.im, self._mode = image.im, image.mode
        return super().load()


def _decoded(dataset: pydicom.Dataset) -> Image.Image:
    # pydicom would convert YBR in floating point, with several times the memory.
    values, form = get_decoder(dataset.file_meta.TransferSyntaxUID).as_array(dataset, index=0, raw=True)
    colours, bits = str(form["photometric_interpretation"]), int(form["bits_stored"])
    if bits > 16:
        raise UnreadableImageError(f"The DICOM file has {bits} bits a sample. Export it with 8 or 16.")
    if colours == "PALETTE COLOR":
        return Image.fromarray(eight_bits(apply_color_lut(values, dataset)))
    if values.ndim == 2:
        greys = _greys(dataset, bits)
        return Image.fromarray((255 - greys if colours == "MONOCHROME1" else greys)[values])
    values = np.ascontiguousarray(values >> (bits - 8) if bits > 8 else values, np.uint8)
    mode = "YCbCr" if colours.startswith("YBR_FULL") else "RGB"
    return Image.frombytes(mode, values.shape[1::-1], values.data)


def _greys(dataset: pydicom.Dataset, bits: int) -> np.ndarray:
    """The 8-bit grey of each stored value, through the file's window if it has one. Negative values index the end."""
    lowest = -(2 ** (bits - 1)) if dataset.PixelRepresentation else 0
    shown = apply_voi_lut(apply_modality_lut(np.arange(lowest, lowest + 2**bits), dataset), dataset).astype(float)
    return np.roll(np.rint(255 * (shown - shown.min()) / (np.ptp(shown) or 1)).astype(np.uint8), lowest)


def _check_inflated_size(stream: BytesIO) -> None:
    """pydicom inflates a deflated file whole before it reads any of it."""
    read_preamble(stream, force=False)
    meta = read_dataset(stream, is_implicit_VR=False, is_little_endian=True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (block := stream.read(2**14)):
            size += len(inflater.decompress(block))
            check_bytes(size)
