"""How time and memory grow with the number of images, and with their size. Run it on an idle machine.

The network is tiny, so that lesionlab's own work shows. Each count starts from an empty cache, which `audit` fills.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path

from measuring import LESIONLAB, Command, measure

NO_SEARCH = "--no-second-photographs"  # second_photographs.py times it
TINY = "network=test_resnet weights=none size=32 freeze=0 layer_decay=1 learning_rate=0.005 views=1 oversample=1"
SMALL, LARGE = (128, 96), (6000, 4000)


def write_images(ham: Path, count: int, size: tuple[int, int], folder: Path) -> None:
    """Random parts of HAM10000's images, the classes taking turns, with a table that gives each its own lesion id."""
    import numpy as np
    import pandas as pd
    from PIL import Image

    from lesionlab.images.sources import find_images
    from lesionlab.parallel import in_parallel

    sources = {Path(source.name).stem: source for source in find_images(ham)}
    table = pd.read_csv(ham / "HAM10000_metadata")
    turns = zip(*(cycle(rows.itertuples()) for _, rows in table.groupby("dx")), strict=True)
    rows = pd.DataFrame(islice((row for turn in turns for row in turn), count))

    def write(number: int) -> None:
        image = Image.open(BytesIO(sources[rows["image_id"][number]].read()))
        left, top, width, height = np.random.default_rng(number).uniform([0, 0, 0.3, 0.3], 0.5) * (image.size * 2)
        part = image.resize(size, Image.Resampling.BILINEAR, (left, top, left + width, top + height))
        part.save(folder / f"{number}.jpg", quality=90)

    folder.mkdir()
    list(in_parallel(write, range(count)))
    columns = {"image": rows.index, "lesion_id": rows.index, **rows[["dx", "age", "sex", "localization"]]}
    pd.DataFrame(columns).to_csv(folder / "labels.csv", index=False)


def training(data: Path, out: Path, epochs: int) -> Command:
    settings = [f"--set={setting}" for setting in [*TINY.split(), f"epochs={epochs}"]]
    return [*LESIONLAB, "train", data, "--recipe=quick", NO_SEARCH, *settings, "--out", out]


def commands(data: Path, model: Path, out: Path, epochs: int) -> dict[str, Command]:
    python = "import lesionlab, sys; lesionlab.load_model(sys.argv[1]).predict(sys.argv[2])"
    return {
        "`audit`": [*LESIONLAB, "audit", data, NO_SEARCH, "--out", out / "audit.html"],
        "`train`, with its report": training(data, out / "run", epochs),
        "`evaluate`": [*LESIONLAB, "evaluate", data, NO_SEARCH, "--model", model],
        "`evaluate`, with its report": [
            *LESIONLAB,
            "evaluate",
            data,
            NO_SEARCH,
            "--model",
            model,
            "--out",
            out / "scores",
        ],
        "`predict`": [*LESIONLAB, "predict", data, "--model", model, "--out", out / "answers.csv"],
        "`Model.predict`": [sys.executable, "-c", python, model, data],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ham", type=Path)
    parser.add_argument("--small", type=int, nargs="*", default=[10, 10_000, 100_000], help="counts at 128 × 96")
    parser.add_argument("--large", type=int, nargs="*", default=[50, 200], help="counts at 24 megapixels")
    options = parser.parse_args()
    model = Path("build", "bench", "tiny")
    measure(training(options.ham, model, 2))
    for count, size in [(count, SMALL) for count in options.small] + [(count, LARGE) for count in options.large]:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["LESIONLAB_CACHE"] = str(Path(scratch, "cache"))
            data = Path(scratch, "images")
            # In a process of its own, as a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_images, options.ham, count, size, data).result()
            print(f"\n| {count:,} images of {size[0]} × {size[1]} | Seconds | Peak MB |\n|---|---|---|")
            for name, command in commands(data, model, Path(scratch), 1 if count > 1000 else 20).items():
                if count >= 21 or "train" not in name:  # a split takes three lesions of each class
                    _, seconds, peak = measure(command)
                    print(f"| {name} | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
