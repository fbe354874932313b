"""How many arrays are refused as BGR when the call states no channel order: as OpenCV reads them, and as RGB."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from lesionlab.errors import UnreadableImageError
from lesionlab.images.channels import in_rgb_order
from lesionlab.images.decoding import as_rgb
from lesionlab.images.sources import find_images


def refused(array: np.ndarray) -> bool:
    try:
        in_rgb_order(as_rgb(array), None)
    except UnreadableImageError:
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="Up to 500 images are drawn from each.")
    for folder in parser.parse_args().folders:
        files = find_images(folder)
        drawn = [files[at] for at in np.random.default_rng(0).permutation(len(files))[:500]]
        arrays = (cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR) for file in drawn)
        bgr, rgb = np.sum([(refused(array), refused(array[..., ::-1])) for array in arrays], axis=0)
        count = len(drawn)
        print(
            f"{folder.name}, {count} images: refused {bgr} ({bgr / count:.1%}) as BGR, {rgb} ({rgb / count:.1%}) as RGB"
        )


if __name__ == "__main__":
    main()
