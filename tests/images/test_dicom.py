from io import BytesIO

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from lesionlab.errors import UnreadableImageError
from lesionlab.images import limits
from lesionlab.images.decoding import decode

ROWS, COLUMNS = np.mgrid[:48, :64]
PIXELS = np.dstack([60 + 3 * COLUMNS, 40 + 3 * ROWS, 200 - COLUMNS - ROWS]).astype(np.uint8)
YBR = pydicom.pixels.convert_color_space(PIXELS, "RGB", "YBR_FULL")
GREY = PIXELS[..., 0]


def dicom(values=PIXELS, colours="RGB", bits=8, syntax=uid.ExplicitVRLittleEndian, **elements):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.VLPhotographicImageStorage
    dataset.set_pixel_data(values, colours, bits)
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(elements)
    stream = BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def compressed(form, **options):
    stream = BytesIO()
    Image.fromarray(PIXELS).save(stream, form, **options)
    return encapsulate([stream.getvalue()])


HALF_CHROMA = np.dstack([YBR[:, ::2, 0], YBR[:, 1::2, 0], YBR[:, ::2, 1], YBR[:, ::2, 2]]).tobytes()
CAMERA = dicom(YBR, "YBR_FULL", syntax=uid.JPEGBaseline8Bit, PixelData=compressed("JPEG", quality=95))
COLOURED = {
    "plain": dicom(),
    "implicit": dicom(syntax=uid.ImplicitVRLittleEndian),
    "deflated": dicom(syntax=uid.DeflatedExplicitVRLittleEndian),
    "run-length": dicom(syntax=uid.RLELossless),
    "planes": dicom(PlanarConfiguration=1, PixelData=PIXELS.transpose(2, 0, 1).tobytes()),
    "12 bits": dicom(PIXELS * np.uint16(16), bits=12),
    "frames": dicom(np.stack([PIXELS, 255 - PIXELS])),
    "YBR": dicom(YBR, "YBR_FULL"),
    "YBR 4:2:2": dicom(PhotometricInterpretation="YBR_FULL_422", PixelData=HALF_CHROMA),
    "JPEG": CAMERA,
    "JPEG in RGB": dicom(syntax=uid.JPEGBaseline8Bit, PixelData=compressed("JPEG", quality=95, keep_rgb=True)),
    "JPEG said to be RGB": dicom(syntax=uid.JPEGBaseline8Bit, PixelData=compressed("JPEG", quality=95)),
    "JPEG 2000": dicom(syntax=uid.JPEG2000Lossless, PixelData=compressed("JPEG2000", no_jp2=True)),
}
GREYS = {
    "plain": dicom(GREY, "MONOCHROME2"),
    "inverted": dicom(255 - GREY, "MONOCHROME1"),
    "12 bits": dicom(GREY * np.uint16(16), "MONOCHROME2", 12),
    "signed": dicom((GREY.astype(np.int16) - 128) * 256, "MONOCHROME2", 16),
    "window": dicom(GREY + np.uint16(1000), "MONOCHROME2", 16, WindowCenter=1128, WindowWidth=256),
}


@pytest.mark.filterwarnings("ignore:.*Photometric Interpretation")
@pytest.mark.parametrize("form", COLOURED)
def test_each_colour_form_gives_the_same_picture(form):
    assert np.abs(np.asarray(decode(COLOURED[form]), float) - PIXELS).mean() < 2


@pytest.mark.parametrize("form", GREYS)
def test_each_grey_form_gives_the_same_picture(form):
    assert np.abs(np.asarray(decode(GREYS[form]), float) - GREY[..., None]).max() <= 1


def test_a_palette_gives_its_colours():
    table = {}
    for colour, values in {"Red": np.arange(256), "Green": np.full(256, 9), "Blue": 255 - np.arange(256)}.items():
        table[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        table[f"{colour}PaletteColorLookupTableData"] = (values * 257).astype("<u2").tobytes()
    assert decode(dicom(GREY, "PALETTE COLOR", **table)).getpixel((0, 0)) == (60, 9, 195)


def test_a_cameras_jpeg_is_decoded_at_a_reduced_scale():
    image = decode(CAMERA, 12)
    assert (image.size, image.info["full_size"]) == ((16, 12), (64, 48))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["plain", "deflated", "JPEG"])
def test_a_truncated_file_is_unreadable(form):
    with pytest.raises(UnreadableImageError, match="truncated"):
        decode(COLOURED[form][:-200])


def test_too_many_pixels_are_refused_before_decoding():
    with pytest.raises(UnreadableImageError, match="250 megapixels"):
        decode(dicom(Rows=20000, Columns=20000))


def test_a_file_that_inflates_past_the_limit_is_refused(monkeypatch):
    data = dicom(np.zeros((500, 500), np.uint8), "MONOCHROME2", syntax=uid.DeflatedExplicitVRLittleEndian)
    monkeypatch.setattr(limits, "MAX_BYTES", 100 * len(data))
    with pytest.raises(UnreadableImageError, match="over the limit"):
        decode(data)


def test_a_compression_that_cannot_be_read_is_named():
    if pydicom.pixels.get_decoder(uid.JPEGLosslessSV1).is_available:
        pytest.skip("a decoder for lossless JPEG is installed")
    with pytest.raises(UnreadableImageError, match="JPEG Lossless"):
        decode(dicom(syntax=uid.JPEGLosslessSV1, PixelData=encapsulate([b"xx"])))
