"""How well, and how fast, the same-lesion search does on HAM10000 as class folders with random names and no table.

    python benchmarks/second_photographs.py DATA_FOLDER [--every N] [--false-pairs FILE.png]

The search's thresholds were set on the even-numbered lesions (in the order of their ids); the odd ones are held out.
"""

import argparse
import os
import secrets
import tempfile
import time
from itertools import combinations
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from lesionlab.datasets.dataset import Dataset
from lesionlab.images.sources import find_images
from lesionlab.splits.loading import load_dataset
from lesionlab.tables.options import ReadOptions

TILE = (240, 180)
PAIRS_ACROSS = 4


def write_class_folders(ham: Path, every: int, folder: Path) -> pd.DataFrame:
    """The truth, by each image's new name: its `image_id`, its `lesion` number, and whether it is `held_out`."""
    truth = pd.read_csv(ham / "HAM10000_metadata")
    truth["lesion"] = pd.factorize(truth["lesion_id"], sort=True)[0]
    truth["held_out"] = truth["lesion"] % 2 == 1
    truth = truth[truth["lesion"] // 2 % every == 0]
    truth.index = [f"{label}/{secrets.token_hex(8)}.jpg" for label in truth["dx"]]
    sources = {Path(source.name).stem: source for source in find_images(ham)}
    for name, image_id in truth["image_id"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(sources[image_id].read())
    return truth


def timed_load(folder: Path, title: str) -> Dataset:
    wall, cpu = time.perf_counter(), time.process_time()
    dataset = load_dataset(folder, ReadOptions())
    print(f"{title}: {time.perf_counter() - wall:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
    return dataset


def report(dataset: Dataset, truth: pd.DataFrame) -> list[tuple[str, str]]:
    """Print the figures, and return the found pairs whose lesion ids differ."""
    lesion, held_out = truth["lesion"].to_dict(), truth["held_out"].to_dict()
    group = dict(zip(dataset.rows["image"], dataset.rows["group"], strict=True))
    found = {tuple(sorted(pair[:2])) for pair in dataset.same_lesion}
    true = {pair for names in truth.groupby("lesion").groups.values() for pair in combinations(sorted(names), 2)}
    print(f"{len(group):,} images in {len(set(group.values())):,} groups; the largest holds", end=" ")
    print(dataset.rows["group"].value_counts().max())
    for title, halves in (("tuning half", {False}), ("held-out half", {True}), ("all", {False, True})):
        own_true, own_found = (
            {pair for pair in pairs if {*map(held_out.get, pair)} <= halves} for pairs in (true, found)
        )
        joined = sum(group[first] == group[second] for first, second in own_true)
        print(
            f"{title:14} {len(own_true):,} same-lesion pairs: {len(own_true & found) / len(own_true):.1%} found, "
            f"{joined / len(own_true):.1%} in one group; {len(own_found - true)} of {len(own_found):,} found pairs "
            f"({len(own_found - true) / len(own_found):.2%}) have two lesion ids"
        )
    false = [(first, second) for first, second in found if lesion[first] != lesion[second]]
    return sorted(false, key=lambda pair: sorted(truth["image_id"][list(pair)]))


def draw(pairs: list[tuple[str, str]], truth: pd.DataFrame, folder: Path, path: Path) -> None:
    """Some of HAM10000's lesions have two ids, so such pairs must be looked at before they are called false."""
    width, height = 2 * TILE[0] + 10, TILE[1] + 10
    sheet = Image.new("RGB", (PAIRS_ACROSS * width, (len(pairs) // PAIRS_ACROSS + 1) * height), "white")
    for number, pair in enumerate(pairs):
        row, column = divmod(number, PAIRS_ACROSS)
        for side, name in enumerate(pair):
            corner = (column * width + side * TILE[0], row * height)
            with Image.open(folder / name) as image:
                sheet.paste(image.resize(TILE), corner)
            ImageDraw.Draw(sheet).text(corner, truth["image_id"][name], fill="blue", font_size=14)
    sheet.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/")
    parser.add_argument("--every", type=int, default=1, help="use every Nth lesion, to see how the time grows")
    parser.add_argument("--false-pairs", type=Path, help="draw the found pairs that have two lesion ids")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LESIONLAB_CACHE"] = str(Path(scratch, "cache"))
        folder = Path(scratch, "images")
        truth = write_class_folders(options.data / "ham10000", options.every, folder)
        timed_load(folder, "First run")
        dataset = timed_load(folder, "Second run")
        print(f"Cache: {sum(path.stat().st_size for path in Path(scratch).rglob('*.sqlite')) / 1e6:.0f} MB")
        false = report(dataset, truth)
        if options.false_pairs:
            draw(false, truth, folder, options.false_pairs)


if __name__ == "__main__":
    main()
