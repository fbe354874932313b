"""Choose settings by how a short run does at a source that it has not seen. No test side is read.

    python benchmarks/held_out.py DATA_FILE "" "gamma=0.3 tint=0.15" [--home HAM10000]

Each trial is some settings on top of a short `quick`. With --home, it trains on the sources whose names start so; the
others' training images then join their validation images, as they are unseen too. Without it, it trains on all.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import recall_score, roc_auc_score

import lesionlab
from lesionlab.model.answers import malignant_share, reweight
from lesionlab.recipes.loading import parse_settings
from lesionlab.splits.loading import load_dataset
from lesionlab.splits.split import Split
from lesionlab.steps.fitting import examples
from lesionlab.steps.splitting import draw_splits, pixels_of
from lesionlab.tables.options import ReadOptions
from lesionlab.training.loop import train_network

SHORT = {"size": 96, "epochs": 2, "validation_share": 0.1, "test_share": 0.1}
MOST_SCORED = 2000  # images of a source


def trained_at(split: Split, home: str) -> tuple[Split, pd.DataFrame]:
    """The split with only the home sources in training, and the rows to score."""
    train, validation = split.rows("train"), split.rows("validation")
    ours = train[train["source"].str.startswith(home)]
    scored = pd.concat([validation, train[~train["group"].isin(ours["group"])]]).groupby("source").head(MOST_SCORED)
    classes = sorted(set(ours["label"]) & set(split.classes))
    return replace(split, sides={"train": ours.index.to_numpy()}, classes=classes), scored


def cell(split: Split, rows: pd.DataFrame, logits: np.ndarray) -> str:
    """Balanced accuracy over the model's classes, and the AUC of malignancy with classes weighed as in training."""
    classes, malignancy, probabilities = split.classes, split.dataset.malignancy, softmax(logits, axis=1)
    present = sorted(set(rows["label"]) & set(classes))
    balanced = recall_score(rows["label"], np.array(classes)[logits.argmax(axis=1)], labels=present, average="macro")
    mix = split.rows("train")["label"].value_counts()[classes].to_numpy()
    malignant = malignant_share(reweight(probabilities, mix, None), classes, malignancy)
    return f"{balanced:.3f} / {roc_auc_score(rows['label'].map(malignancy).astype(bool), malignant):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("trials", nargs="+")
    parser.add_argument("--home", default="")
    options = parser.parse_args()
    short = lesionlab.load_recipe("quick", SHORT)
    [whole] = draw_splits(load_dataset(options.data, ReadOptions()), short)
    split, scored = trained_at(whole, options.home)
    print("| Settings |", " | ".join(sorted(set(scored["source"]))), "|")
    for trial in options.trials:
        recipe = lesionlab.load_recipe(short, parse_settings(trial.split()))
        learner, _ = train_network(recipe, examples(split, recipe, "train"))
        pixels = pixels_of(split.dataset, recipe)
        cells = (
            cell(split, rows, learner.logits(pixels.take(rows.index.to_numpy())))
            for _, rows in scored.groupby("source")
        )
        print(f"| {trial or 'none'} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
