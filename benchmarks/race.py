"""Who first reaches the DCNN's best balanced accuracy on unseen lesions: a short recipe, or the DCNN in Keras.

Both get the same split, already decoded, and are scored on its validation side. Scoring is not timed.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from lesionlab import load_recipe
from lesionlab.metrics.quick import quick_scores
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import split_dataset
from lesionlab.steps.fitting import examples
from lesionlab.tables.options import ReadOptions
from lesionlab.training.loop import train_network
from lesionlab.training.sampling import draw_epoch

TARGET = 0.60
SHORT = {"size": 96, "freeze": 0.7, "epochs": 1, "per_class": 400, "learning_rate": 0.002, "layer_decay": 0.8}
MILD = {"colour": 0.05, "tint": 0.02, "zoom": (0.8, 1.0), "border": 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ham", type=Path)
    parser.add_argument("peers", type=Path, help="a Python that has TensorFlow and scikit-learn")
    parser.add_argument("--times", type=float, default=20, help="Keras gets this many times lesionlab's time")
    options = parser.parse_args()
    split = split_dataset(load_dataset(options.ham, ReadOptions()), 0)
    short, dcnn = load_recipe("quick", SHORT | MILD), load_recipe("dcnn", {"sample_lesions": False})
    ours, theirs = ([examples(split, each, side) for side in ("train", "validation")] for each in (short, dcnn))

    started = time.perf_counter()
    learner, _ = train_network(short, ours[0])
    seconds = time.perf_counter() - started
    reached = quick_scores(ours[1].labels, learner.logits(ours[1].pixels))["balanced_accuracy"]
    print(f"The target is {TARGET}.\nlesionlab: {reached:.3f} after {seconds:.1f} s", flush=True)
    if reached < TARGET:
        raise SystemExit("lesionlab missed the target, so there is no time for Keras to beat.")

    train, validation = theirs
    drawn = draw_epoch(train.draws(dcnn), np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as scratch:
        arrays = Path(scratch, "arrays.npz")
        np.savez(
            arrays,
            train=train.pixels.read(drawn),
            train_labels=train.labels[drawn],
            validation=validation.pixels.read(),
            validation_labels=validation.labels,
        )
        script = Path(__file__).with_name("contestants") / "keras_race.py"
        subprocess.run([options.peers, script, arrays, str(TARGET), str(options.times * seconds)], check=True)


if __name__ == "__main__":
    main()
