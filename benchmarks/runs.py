"""What the benchmarks of a trained run share."""

import argparse
from pathlib import Path

import pandas as pd
from PIL import Image

from lesionlab import Model, load_model
from lesionlab.images.decoding import decode
from lesionlab.images.sources import Source, find_images


def run_and_images(description: str) -> tuple[Model, pd.DataFrame, argparse.Namespace]:
    """From the command line: a run's model, its split.csv with each row's `file`, and the options."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data that the run was trained on")
    parser.add_argument("run", type=Path)
    parser.add_argument("--side", default="test", help="use validation while changing anything")
    parser.add_argument("--count", type=int, default=200, help="how many of that side's images to use")
    options = parser.parse_args()
    files = {source.name: source for source in find_images(options.data)}
    split = pd.read_csv(options.run / "split.csv")
    return load_model(options.run), split.assign(file=split["image"].map(files)), options


def sample(split: pd.DataFrame, options: argparse.Namespace) -> list[Image.Image]:
    files: list[Source] = split[split["side"] == options.side].sample(options.count, random_state=0)["file"].tolist()
    return [decode(file.read()) for file in files]
