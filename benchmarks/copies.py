"""How many altered copies of HAM10000's images their fingerprints find, and how many unseen images they take for seen.

python benchmarks/copies.py DATA_FOLDER [--every N]
"""

import argparse
import time
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from lesionlab.datasets.survey import LEAST_SIDE
from lesionlab.images.decoding import decode
from lesionlab.images.fingerprints import find_copies, fingerprint
from lesionlab.images.sources import Source, find_images
from lesionlab.parallel import in_parallel

TURN, MIRROR = Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT

# Every copy is then saved as a JPEG of quality 60.
CHANGES = {
    "JPEG quality 60 alone": lambda image: image,
    "quarter turn": lambda image: image.transpose(TURN),
    "mirror": lambda image: image.transpose(MIRROR),
    "600×450": lambda image: image.resize((600, 450)),
    "224×224": lambda image: image.resize((224, 224)),
    "128×128": lambda image: image.resize((128, 128)),
    "128×96, turned and mirrored": lambda image: image.resize((128, 96)).transpose(TURN).transpose(MIRROR),
}


def altered_fingerprints(source: Source) -> list[bytes]:
    image = decode(source.read())
    fingerprints = []
    for change in CHANGES.values():
        saved = BytesIO()
        change(image).save(saved, "JPEG", quality=60)
        fingerprints.append(fingerprint(decode(saved.getvalue(), LEAST_SIDE)))
    return fingerprints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/")
    parser.add_argument("--every", type=int, default=1, help="alter only every Nth image")
    options = parser.parse_args()

    sources = find_images(options.data / "ham10000")
    table = pd.read_csv(options.data / "ham10000" / "HAM10000_metadata", index_col="image_id")
    lesions = table["lesion_id"][[Path(source.name).stem for source in sources]].to_numpy()
    originals = list(in_parallel(lambda source: fingerprint(decode(source.read(), LEAST_SIDE)), sources))

    started = time.process_time()
    pairs = find_copies(originals)
    print(f"{len(sources):,} originals: {len(pairs)} pairs of copies in {time.process_time() - started:.1f} s of CPU")
    for first, second in pairs[lesions[pairs[:, 0]] != lesions[pairs[:, 1]]]:
        print(f"  under two lesion ids: {sources[first].name} and {sources[second].name}")

    # A model that saw six sevenths of the lesions is shown the altered copies.
    seen = pd.factorize(lesions, sort=True)[0] % 7 > 0
    card = [originals[position] for position in np.flatnonzero(seen)]
    chosen = np.arange(0, len(sources), options.every)
    altered = zip(*in_parallel(altered_fingerprints, (sources[position] for position in chosen)), strict=True)
    print(f"{len(chosen):,} altered images, {seen[chosen].sum():,} of them seen:")
    for name, copies in zip(CHANGES, altered, strict=True):
        pairs = find_copies(copies, originals)
        found = np.mean(np.isin(np.arange(len(chosen)), pairs[chosen[pairs[:, 0]] == pairs[:, 1], 0]))
        left_out = np.isin(np.arange(len(chosen)), find_copies(copies, card)[:, 0])
        print(
            f"  {name:28} original found {found:.2%}; left out: {left_out[seen[chosen]].mean():.2%} of seen, "
            f"{left_out[~seen[chosen]].mean():.2%} of unseen"
        )


if __name__ == "__main__":
    main()
