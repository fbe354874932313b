"""lesionlab beside its peers: the same network, size, batch and views, taking turns in one run.

Each contestant is a process of its own, and is timed on its second pass over the images. Run it on an idle machine.
"""

import argparse
import statistics
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from contestants.with_lesionlab import RESNET
from measuring import LESIONLAB, Command, measure

from lesionlab.images.sources import find_images

SCRIPTS = Path(__file__).with_name("contestants")
OPTIONS = ("documented", "fast")
CLASSES = ("akiec", "bcc", "bkl", "df", "mel", "nv", "vasc")
TITLES = {
    "resnet": "Train ResNet-18 at 224, images a second",
    "dcnn": "Train the DCNN, images a second",
    "lcnet": "Train LCNet, images a second",
    "predict": "Predict from JPEG files with ResNet-18 at 224, images a second",
    "one": "One image from a cold start, starts a second",
}


def resnet_model(ham: Path, quantise: bool) -> Path:
    """A ResNet-18 to predict with, trained once and kept. Only the int8 one must be good enough to stay int8."""
    out = Path("build", "bench", "int8" if quantise else "fp32")
    length = {"epochs": 2, "start_scale": 0.25} if quantise else {"epochs": 1, "per_class": 40}
    settings = RESNET | length | {"learning_rate": 0.003, "quantise": quantise}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    measure([*LESIONLAB, "train", ham, "--recipe=quick", *options, "--out", out])
    if quantise and (out / "model.onnx").stat().st_size > 20e6:  # opening it here would add to every peak
        print(f"The int8 model disagreed with fp32 too often, so {out} is fp32 and is timed as such.")
    return out


def contestants(task: str, folder: Path, data: Path, peers: Path) -> dict[str, Command]:
    """lesionlab first, as the others are measured against it."""
    own: Command = [sys.executable, SCRIPTS / "with_lesionlab.py", task, folder]
    if task == "one":
        image = min(folder.glob("*/*.jpg"))
        return {
            "lesionlab": [*LESIONLAB, "predict", image, "--model", resnet_model(data / "ham10000", True)],
            "lesionlab, the built-in model": [*LESIONLAB, "predict", image],
            "lesionlab --help": [*LESIONLAB, "--help"],
            "timm": [peers, SCRIPTS / "with_timm.py", task, image, "documented"],
        }
    if task == "predict":
        ours = [[*own, resnet_model(data / "ham10000", quantise)] for quantise in (True, False)]
    else:
        ours = [[*own, precision] for precision in ("auto", "fp32")]
    names = ("keras",) if task in ("dcnn", "lcnet") else ("fastai", "timm")
    return dict(zip(("lesionlab", "lesionlab, fp32"), ours, strict=True)) | {
        f"{name}, {option}": [peers, SCRIPTS / f"with_{name}.py", task, folder, option]
        for name in names
        for option in OPTIONS
    }


def rate_of(command: Command, whole: bool) -> tuple[float, float]:
    """The rate that the command prints or, with `whole`, one over its time; and its peak memory in MB."""
    printed, seconds, peak = measure(command)
    return 1 / seconds if whole else float(printed.split()[-1]), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/ and isic2018_validation/")
    parser.add_argument("peers", type=Path, help="a Python that has fastai, timm and TensorFlow")
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--images", type=int, default=384, help="use 10,000 or more on a GPU")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photographs = islice(cycle(find_images(options.data / "isic2018_validation")), options.images)
        for number, (source, label) in enumerate(zip(photographs, cycle(CLASSES), strict=False)):
            Path(scratch, label).mkdir(exist_ok=True)
            # Bytes after a JPEG's end change no pixel, but keep a repeated photograph from being one cached file.
            Path(scratch, label, f"{number}.jpg").write_bytes(source.read() + str(number).encode())
        for task in options.only:
            commands = contestants(task, Path(scratch), options.data, options.peers)
            rounds = [[rate_of(command, task == "one") for command in commands.values()] for _ in range(options.rounds)]
            rates = [statistics.median(rate for rate, _ in own) for own in zip(*rounds, strict=True)]
            peaks = [max(peak for _, peak in own) for own in zip(*rounds, strict=True)]
            print(f"\n| {TITLES[task]} | Median | lesionlab's lead | Peak MB |\n|---|---|---|---|")
            for name, rate, peak in zip(commands, rates, peaks, strict=True):
                print(f"| {name} | {rate:.3g} | {rates[0] / rate:.1f}× | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
