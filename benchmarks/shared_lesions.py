"""How many of the lesions that MILK10k shares with HAM10000, under other ids, the search finds in the two together.

    python benchmarks/shared_lesions.py DATA_FOLDER [--new-pairs FILE.png]

milk10k_overlap.csv is used only to count. The search is given each set's own lesion ids.
"""

import argparse
from pathlib import Path

import pandas as pd
from searching import draw, read_ham10000, read_images, search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/, milk10k/ and milk10k_overlap.csv")
    parser.add_argument("--new-pairs", type=Path, help="draw the pairs that neither the ids nor the list explain")
    options = parser.parse_args()

    files, ham = read_ham10000(options.data)
    files |= read_images(options.data / "milk10k")
    milk = pd.read_csv(options.data / "milk10k" / "MILK10k_Training_Metadata.csv", index_col="isic_id")["lesion_id"]
    lesions = pd.concat([ham, milk])
    groups, pairs = search(files, lesions)

    listed = pd.read_csv(options.data / "milk10k_overlap.csv").query("dataset == 'ham10000'")
    group_of = groups.groupby(lesions).first()
    joined = group_of[listed["milk_lesion"]].to_numpy() == groups[listed["image"]].to_numpy()
    found = listed["milk_lesion"][joined].nunique()
    count = listed["milk_lesion"].nunique()
    print(f"{found:,} of the {count:,} listed lesions are in their HAM10000 image's group ({found / count:.1%})")
    unlisted = group_of[list(set(milk) - set(listed["milk_lesion"]))]
    print(f"{unlisted.isin(groups[ham.index]).sum()} other lesions of MILK10k are in a group with HAM10000's")

    known = lesions.replace(dict(zip(listed["milk_lesion"], ham[listed["image"]], strict=True)))
    new = [pair for pair in pairs if known[pair[0]] != known[pair[1]] and milk.index.isin(pair).any()]
    print(f"{len(new)} of {len(pairs):,} pairs hold an image of MILK10k, and are explained by neither ids nor the list")
    if options.new_pairs:
        draw(new, files, options.new_pairs)


if __name__ == "__main__":
    main()
