"""How many copies, augmented as Keras's ImageDataGenerator does, join their originals among HAM10000.

    python benchmarks/augmented_copies.py DATA_FOLDER [--images N] [--copies N] [--seed N]

Each copy gets a lesion id of its own. The originals are of the odd-numbered lesions, on which nothing was tuned.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from searching import read_ham10000, search

from lesionlab.images.decoding import decode

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from patches import augmented, encoded

SQUARE = (224, 224)
FILLS = ["nearest", "reflect", "constant"]

# All are zoomed by up to 20% on each axis, shifted by up to 20% and flipped, then saved as a JPEG of quality 75.
KINDS = {
    "turned by up to 40°": lambda image, random: augmented(image, random),
    "any turn, sheared by up to 15°": lambda image, random: augmented(image, random, 180, 15, random.choice(FILLS)),
    "any turn, then squeezed": lambda image, random: augmented(image, random, 180, 0.2, random.choice(FILLS)).resize(
        SQUARE
    ),
    "squeezed, then any turn": lambda image, random: augmented(
        image.resize(SQUARE, Image.Resampling.NEAREST), random, 180, 0.2, random.choice(FILLS)
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/")
    parser.add_argument("--images", type=int, default=500, help="how many originals to augment in each of four ways")
    parser.add_argument("--copies", type=int, default=1, help="how many copies to make of each")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    files, lesions = read_ham10000(options.data)
    random = np.random.default_rng(options.seed)
    held_out = lesions.index[pd.factorize(lesions, sort=True)[0] % 2 == 1]
    chosen = random.choice(held_out, (len(KINDS), options.images), replace=False)
    copies = pd.DataFrame({"kind": np.repeat(list(KINDS), options.images), "original": chosen.ravel()})
    copies = pd.concat([copies] * options.copies, ignore_index=True).rename(index="copy_{}".format)
    for name, kind, original in copies.itertuples():
        files[name] = encoded(KINDS[kind](decode(files[original]), random), quality=75)

    groups, _ = search(files, pd.concat([lesions, copies.index.to_series()]))
    copies["joined"] = groups[copies.index].to_numpy() == groups[copies["original"]].to_numpy()
    for kind, joined in copies.groupby("kind", sort=False)["joined"]:
        print(f"{kind:32} {joined.sum():,} of {len(joined):,} join their original's group ({joined.mean():.1%})")


if __name__ == "__main__":
    main()
