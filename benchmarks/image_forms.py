"""Whether each image form gets the answer of its plain PNG; a grey or palette form, that of a PNG of its colours."""

import argparse
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np
import pillow_heif
import pydicom
from PIL import Image, ImageCms

from lesionlab import load_model
from lesionlab.images.decoding import decode
from lesionlab.images.sources import find_images
from lesionlab.model.inputs import Upload

pillow_heif.register_heif_opener()


def saved(image: Image.Image, form: str, **options: object) -> bytes:
    stream = BytesIO()
    image.save(stream, form, **options)
    return stream.getvalue()


def dicom(pixels: np.ndarray, colours: str) -> bytes:
    dataset, stream = pydicom.Dataset(), BytesIO()
    dataset.SOPClassUID = pydicom.uid.DermoscopicPhotographyImageStorage
    dataset.set_pixel_data(pixels, colours, 8 * pixels.itemsize)
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def sideways(image: Image.Image) -> bytes:
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), "PNG", exif=exif)


def sixteen_bits(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("L")) * np.uint16(257)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
FORMS: dict[str, Callable[[Image.Image], bytes]] = {
    "TIFF": lambda image: saved(image, "TIFF"),
    "BMP": lambda image: saved(image, "BMP"),
    "WebP, lossless": lambda image: saved(image, "WEBP", lossless=True, method=0),
    "HEIC, lossless": lambda image: saved(image, "HEIF", quality=-1, chroma=444, matrix_coefficients=0),
    "DICOM, RGB": lambda image: dicom(np.asarray(image), "RGB"),
    "DICOM, YBR": lambda image: dicom(
        pydicom.pixels.convert_color_space(np.asarray(image), "RGB", "YBR_FULL"), "YBR_FULL"
    ),
    "EXIF orientation": sideways,
    "colour profile": lambda image: saved(image, "PNG", icc_profile=SRGB),
    "CMYK": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "alpha": lambda image: saved(image.convert("RGBA"), "PNG"),
    "grey, 16 bits": lambda image: saved(Image.fromarray(sixteen_bits(image)), "PNG"),
    "grey, 16-bit DICOM": lambda image: dicom(sixteen_bits(image), "MONOCHROME2"),
    "JPEG, quality 95": lambda image: saved(image, "JPEG", quality=95),
    "WebP, quality 95": lambda image: saved(image, "WEBP", quality=95),
    "HEIC, quality 95": lambda image: saved(image, "HEIF", quality=95),
    "palette": lambda image: saved(image.quantize(256), "PNG"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()
    model = load_model(options.run)
    images = [decode(source.read()) for source in find_images(options.images)[: options.count]]

    def probabilities(form: Callable[[Image.Image], bytes]) -> np.ndarray:
        answers = model.stream((Upload("", form(image)) for image in images), withhold=False)
        return np.array([list(answer.probabilities.values()) for answer in answers])

    colour = probabilities(lambda image: saved(image, "PNG"))
    reduced = {
        "grey": probabilities(lambda image: saved(image.convert("L"), "PNG")),
        "palette": probabilities(lambda image: saved(image.quantize(256).convert("RGB"), "PNG")),
    }
    for name, form in FORMS.items():
        found, plain = probabilities(form), reduced.get(name.split(",")[0], colour)
        same, gaps = (found.argmax(axis=1) == plain.argmax(axis=1)).sum(), np.abs(found - plain).max(axis=1)
        print(f"{name:<20} same class {same} of {len(images)}; gap median {np.median(gaps):.3f}, most {gaps.max():.3f}")


if __name__ == "__main__":
    main()
