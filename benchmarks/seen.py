"""How many images `evaluate` leaves out when a run's own data comes back resized, re-encoded and renamed."""

import secrets
import tempfile
from pathlib import Path

import pandas as pd
from runs import run_and_images

from lesionlab import evaluate
from lesionlab.images.decoding import decode
from lesionlab.parallel import in_parallel


def main() -> None:
    model, split, _ = run_and_images(__doc__)
    split["copy"] = [f"{label}/{secrets.token_hex(8)}.jpg" for label in split["label"]]
    with tempfile.TemporaryDirectory() as scratch:
        copies = Path(scratch, "copies")

        def write(row: tuple) -> None:
            (copies / row.copy).parent.mkdir(parents=True, exist_ok=True)
            decode(row.file.read()).resize((256, 192)).save(copies / row.copy, quality=70)

        list(in_parallel(write, split.itertuples()))
        # With no ids and no search for second photographs, the card's fingerprints do all the work.
        evaluate(copies, model, out=Path(scratch, "out"), second_photographs=False)
        scored = pd.read_csv(Path(scratch, "out", "predictions.csv"))["image"]
    for side, left_out in (~split["copy"].isin(scored)).groupby(split["side"]):
        print(f"{side}: {left_out.sum():,} of {len(left_out):,} left out ({left_out.mean():.2%})")


if __name__ == "__main__":
    main()
