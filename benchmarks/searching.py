"""What the benchmarks of the search for second photographs share."""

import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from lesionlab.images.decoding import decode
from lesionlab.images.sources import find_images
from lesionlab.splits.loading import inspect_dataset
from lesionlab.tables.options import ReadOptions

TILE = (240, 180)
PAIRS_ACROSS = 4


def read_images(folder: Path) -> dict[str, bytes]:
    """Each image's file, by its name without the extension."""
    return {Path(source.name).stem: source.read() for source in find_images(folder)}


def read_ham10000(data: Path) -> tuple[dict[str, bytes], pd.Series]:
    """Each image's file, and its lesion id."""
    table = pd.read_csv(data / "ham10000" / "HAM10000_metadata", index_col="image_id")
    return read_images(data / "ham10000"), table["lesion_id"]


def search(files: Mapping[str, bytes], lesions: pd.Series) -> tuple[pd.Series, list[tuple[str, str]]]:
    """For the images that `lesions` names, with those ids ("" for none): each one's group, and the pairs found."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in lesions.index:
            Path(scratch, f"{name}.jpg").write_bytes(files[name])
        table = pd.DataFrame({"image": lesions.index, "label": "nv", "lesion_id": lesions.to_numpy()})
        table.to_csv(Path(scratch, "labels.csv"), index=False)
        wall, cpu = time.perf_counter(), time.process_time()
        dataset = inspect_dataset(scratch, ReadOptions())
        print(f"Searched in {time.perf_counter() - wall:.1f} s, with {time.process_time() - cpu:.1f} s of CPU")
    groups = pd.Series(dataset.rows["group"].to_numpy(), [Path(name).stem for name in dataset.rows["image"]])
    print(f"{len(groups):,} images in {groups.nunique():,} groups; the largest holds {groups.value_counts().max()}")
    pairs = (sorted((Path(first).stem, Path(second).stem)) for first, second, _ in dataset.same_lesion)
    return groups, sorted(map(tuple, pairs))


def draw(pairs: Sequence[tuple[str, str]], files: Mapping[str, bytes], path: Path) -> None:
    """Some lesions have two ids, so pairs whose ids differ must be looked at before they are called false."""
    width, height = 2 * TILE[0] + 10, TILE[1] + 10
    sheet = Image.new("RGB", (PAIRS_ACROSS * width, (len(pairs) // PAIRS_ACROSS + 1) * height), "white")
    for number, pair in enumerate(pairs):
        row, column = divmod(number, PAIRS_ACROSS)
        for side, name in enumerate(pair):
            corner = (column * width + side * TILE[0], row * height)
            sheet.paste(decode(files[name]).resize(TILE), corner)
            ImageDraw.Draw(sheet).text(corner, name, fill="blue", font_size=14)
    sheet.save(path)
