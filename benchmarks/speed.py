"""lesionlab beside its peers: the same network, size, batch and views, taking turns in one run.

Each contestant is a process of its own, and is timed on its second pass over the images. Run it on an idle machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from contestants.with_lesionlab import RESNET

from lesionlab import load_model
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

Command = list[str | Path]


def resnet_model(ham: Path, quantise: bool) -> Path:
    """A ResNet-18 to predict with, trained once and kept. Its accuracy does not matter here."""
    out = Path("build", "bench", "int8" if quantise else "fp32")
    settings = RESNET | {"epochs": 1, "per_class": 200, "learning_rate": 0.001, "quantise": quantise}
    options = [f"--set={key}={value}" for key, value in settings.items()]
    command = [sys.executable, "-m", "lesionlab", "train", ham, "--recipe=quick", *options, "--out", out]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    if load_model(out).card.quantised != quantise:
        print(f"The int8 model disagreed with fp32 too often, so {out} is fp32 and is timed as such.")
    return out


def contestants(task: str, folder: Path, data: Path, peers: Path) -> dict[str, Command]:
    """lesionlab first, as the others are measured against it."""
    own: Command = [sys.executable, SCRIPTS / "with_lesionlab.py", task, folder]
    if task == "one":
        image, command = min(folder.glob("*/*.jpg")), [sys.executable, "-m", "lesionlab"]
        return {
            "lesionlab": [*command, "predict", image, "--model", resnet_model(data / "ham10000", True)],
            "lesionlab --help": [*command, "--help"],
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


def measure(command: Command, whole: bool) -> tuple[float, float]:
    """The rate that the command prints or, with `whole`, one over its time; and its peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    return 1 / (time.perf_counter() - started) if whole else float(printed.split()[-1]), usage.ru_maxrss / 1024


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
            rounds = [[measure(command, task == "one") for command in commands.values()] for _ in range(options.rounds)]
            rates = [statistics.median(rate for rate, _ in own) for own in zip(*rounds, strict=True)]
            peaks = [max(peak for _, peak in own) for own in zip(*rounds, strict=True)]
            print(f"\n| {TITLES[task]} | Median | lesionlab's lead | Peak MB |\n|---|---|---|---|")
            for name, rate, peak in zip(commands, rates, peaks, strict=True):
                print(f"| {name} | {rate:.3g} | {rates[0] / rate:.1f}× | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
