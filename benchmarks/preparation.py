"""Measure the papers' two preparations on HAM10000: the filter's MSE and PSNR, and the segmentation's Dice.

Usage: python benchmarks/preparation.py DATA, a folder with the images and their `*_segmentation.png` masks.
"""

import argparse
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from lesionlab.images.bilateral import bilateral_filter, mse, psnr
from lesionlab.images.decoding import decode
from lesionlab.images.preparation import Preparation, decode_for, prepare
from lesionlab.images.segmentation import lesion_mask
from lesionlab.images.sources import Source, find_files, is_image
from lesionlab.parallel import in_parallel

DCNN, LCNET = Preparation(75), Preparation(128)


def measure(pair: tuple[Source, Source]) -> tuple[float, float, float]:
    """One image's MSE, PSNR and Dice, each at its paper's input size."""
    image, mask = (source.read() for source in pair)
    resized = prepare(decode_for(image, DCNN), DCNN)
    filtered = bilateral_filter(resized)
    found = lesion_mask(prepare(decode_for(image, LCNET), LCNET))
    expert = np.asarray(decode(mask).resize(found.shape, Image.Resampling.NEAREST))[..., 0] > 127
    return mse(resized, filtered), psnr(resized, filtered), 2 * (found & expert).sum() / (found.sum() + expert.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    files = {PurePosixPath(source.name).stem: source for source in find_files(parser.parse_args().data)}
    masks = {stem: files.get(f"{stem}_segmentation") for stem, source in files.items() if is_image(source)}
    pairs = [(files[stem], mask) for stem, mask in masks.items() if mask]
    if not pairs:
        parser.error("DATA holds no image with a mask")
    errors, ratios, dice = np.array(list(in_parallel(measure, pairs))).T
    print(f"{len(pairs):,} images with an expert mask")
    print(f"Bilateral filter at {DCNN.size}: mean MSE {errors.mean():.2f}, mean PSNR {ratios.mean():.1f} dB")
    print(f"Segmentation at {LCNET.size}: mean Dice {dice.mean():.3f}, median {np.median(dice):.3f}")


if __name__ == "__main__":
    main()
