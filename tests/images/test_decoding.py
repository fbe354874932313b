import struct
import subprocess
import sys
import zlib
from io import BytesIO

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lesionlab.errors import UnreadableImageError
from lesionlab.images.decoding import as_rgb, decode

ROWS, COLUMNS = np.mgrid[:48, :64]
PIXELS = np.dstack([60 + 3 * COLUMNS, 40 + 3 * ROWS, 200 - COLUMNS - ROWS]).astype(np.uint8)
PLAIN = Image.fromarray(PIXELS)
GREY = np.asarray(PLAIN.convert("L"))


def saved(image, form, **options):
    stream = BytesIO()
    if form == "HEIF":
        pillow_heif.from_pillow(image).save(stream, quality=95, **options)
    else:
        image.save(stream, form, quality=95, **options)
    return stream.getvalue()


def error(image, expected=PIXELS):
    assert image.mode == "RGB"
    return np.abs(np.asarray(image, float) - np.atleast_3d(expected)).mean()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def linear_profile():
    """An ICC profile with sRGB's primaries and no gamma."""

    def xyz(*values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(value * 65536) for value in values))

    white = xyz(0.9642, 1, 0.8249)
    tags = {b"wtpt": white, b"rXYZ": xyz(0.4361, 0.2225, 0.0139), b"gXYZ": xyz(0.3851, 0.7169, 0.0971)}
    tags |= {b"bXYZ": xyz(0.1431, 0.0606, 0.7141)} | dict.fromkeys([b"rTRC", b"gTRC", b"bTRC"], b"curv" + bytes(16))
    start = 132 + 12 * len(tags)
    table = b"".join(name + struct.pack(">2I", start + 20 * at, 20) for at, name in enumerate(tags))
    header = struct.pack(">I4xI12s12x4s28x12s48x", start + 140, 0x02100000, b"mntrRGB XYZ ", b"acsp", white[8:])
    return header + struct.pack(">I", len(tags)) + table + b"".join(tags.values())


def blank_png(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b"")


FILES = {form: saved(PLAIN, form) for form in ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF")}


@pytest.mark.parametrize("form", FILES)
def test_each_format_gives_the_same_picture(form):
    assert error(decode(FILES[form])) < 2


@pytest.mark.parametrize("form", ["MPO", "TIFF"])
def test_a_file_of_several_pictures_gives_the_first(form):
    assert error(decode(saved(PLAIN, form, save_all=True, append_images=[ImageOps.invert(PLAIN)]))) < 2


@pytest.mark.parametrize(("mode", "form"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("LAB", "TIFF")])
def test_other_colour_spaces_give_the_same_picture(mode, form):
    assert error(decode(saved(PLAIN.convert(mode), form))) < 2


def test_a_palette_gives_its_colours():
    assert error(decode(saved(PLAIN.quantize(256), "PNG"))) < 4


@pytest.mark.parametrize(("dtype", "form"), [("<u2", "PNG"), ("<u2", "TIFF"), (">u2", "TIFF")])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(dtype, form):
    assert error(decode(saved(Image.fromarray((GREY * np.uint16(257)).astype(dtype)), form)), GREY) == 0


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("LA", {}), ("P", {"transparency": 0})])
def test_what_is_transparent_is_white(mode, options):
    assert error(decode(saved(Image.new(mode, (4, 4), 0), "PNG", **options)), 255) == 0


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_a_photograph_taken_sideways_comes_upright(form):
    image = decode(saved(Image.fromarray(np.rot90(PIXELS)), form, exif=exif(6)))
    assert error(image) < 2
    assert image.info["full_size"] == (64, 48)
    assert error(as_rgb(image), np.asarray(image)) == 0  # and is not turned twice


@pytest.mark.parametrize("orientation", range(9))
def test_every_orientation_agrees_with_pillows(orientation):
    data = saved(PLAIN, "PNG", exif=exif(orientation))
    expected = np.asarray(ImageOps.exif_transpose(Image.open(BytesIO(data))))
    assert error(decode(data), expected) == error(as_rgb(Image.open(BytesIO(data))), expected) == 0


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_a_colour_profile_is_applied(form):
    linear = Image.fromarray(np.rint(255 * ((PIXELS / 255 + 0.055) / 1.055) ** 2.4).astype(np.uint8))
    assert error(linear) > 30
    assert error(decode(saved(linear, form, icc_profile=linear_profile()))) < 3


def test_damaged_metadata_leaves_the_picture_readable():
    assert error(decode(saved(PLAIN, "PNG", icc_profile=b"no profile", exif=b"Exif\0\0no exif here"))) == 0


@pytest.mark.parametrize(
    ("least", "size"), [(None, (800, 1200)), (401, (800, 1200)), (200, (200, 300)), (9, (100, 150))]
)
def test_a_jpeg_is_reduced_no_further_than_asked(least, size):
    image = decode(saved(PLAIN.resize((1200, 800)), "JPEG", exif=exif(8)), least)
    assert (image.size, image.info["full_size"]) == (size, (800, 1200))


def test_a_large_image_of_another_format_is_reduced_too():
    image = decode(saved(Image.new("L", (2400, 1800), 90), "BMP"), 400)
    assert (image.size, image.info["full_size"], error(image, 90)) == ((600, 450), (2400, 1800), 0)


@pytest.mark.parametrize("form", FILES)
def test_a_truncated_file_is_unreadable(form):
    with pytest.raises(UnreadableImageError, match="truncated or damaged"):
        decode(FILES[form][: len(FILES[form]) * 3 // 4])


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "empty"), (b"BMI,age\n" * 9, "not a JPEG"), (saved(PLAIN, "GIF"), "not a JPEG")]
)
def test_only_the_listed_formats_are_opened(data, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        decode(data)


def test_the_limit_is_250_megapixels():
    with pytest.raises(UnreadableImageError, match=r"20000×12501 .* 250 megapixels"):
        decode(blank_png(20000, 12501))
    data = saved(Image.new("L", (8, 8), 128), "JPEG")
    at = data.index(b"\xff\xc0") + 5  # the frame's height and width; libjpeg fills the rest with grey
    assert decode(data[:at] + struct.pack(">2H", 12500, 20000) + data[at + 4 :], 224).size == (2500, 1563)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(list(FILES.values())), st.floats(0, 1), st.binary(min_size=1, max_size=2))
def test_a_damaged_file_gives_a_picture_or_a_cause(data, place, noise):
    at = int(place * len(data))
    try:
        assert decode(data[:at] + noise + data[at + len(noise) :], 16).mode == "RGB"
    except UnreadableImageError as refusal:
        assert str(refusal).endswith(".")


@pytest.mark.parametrize(
    "array",
    [
        PIXELS,
        PIXELS / 255,
        PIXELS.astype(float),
        PIXELS.astype(int),
        PIXELS * np.uint16(257),
        np.asfortranarray(PIXELS),
    ],
)
def test_arrays_of_the_usual_types_give_the_same_picture(array):
    assert error(as_rgb(array)) == 0


@pytest.mark.parametrize(
    "array", [PIXELS.transpose(2, 0, 1), PIXELS[None], PIXELS[:0], PIXELS / 127 - 1, PIXELS * np.nan, np.array([["a"]])]
)
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(UnreadableImageError):
        as_rgb(array)


def test_the_callers_image_is_left_alone():
    image = Image.open(BytesIO(saved(PLAIN, "JPEG", exif=exif(6))))
    assert as_rgb(image).size == (48, 64)
    assert (image.size, image.getexif()[0x0112]) == ((64, 48), 6)


def test_decoding_a_jpeg_imports_nothing_slow():
    code = "import sys; from lesionlab.images import decoding, sources; decoding.decode(sys.stdin.buffer.read());"
    run = subprocess.run(
        [sys.executable, "-c", f"{code} print(*sys.modules)"], input=FILES["JPEG"], capture_output=True
    )
    modules = set(run.stdout.decode().split())
    assert "PIL.JpegImagePlugin" in modules
    assert not modules & {"pydicom", "pillow_heif", "cv2", "pandas", "scipy"}
