"""How many of HAM10000's second photographs the search finds when it is given no ids.

    python benchmarks/second_photographs.py DATA_FOLDER [--every N] [--false-pairs FILE.png]

The search was tuned on the even-numbered lesions (in the order of their ids); the odd ones are held out.
To time it, name an empty folder in LESIONLAB_CACHE.
"""

import argparse
from itertools import combinations
from pathlib import Path

import pandas as pd
from searching import draw, read_ham10000, search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds ham10000/")
    parser.add_argument("--every", type=int, default=1, help="use every Nth lesion, to see how the time grows")
    parser.add_argument("--false-pairs", type=Path, help="draw the found pairs that have two lesion ids")
    options = parser.parse_args()

    files, ids = read_ham10000(options.data)
    lesions = pd.Series(pd.factorize(ids, sort=True)[0], ids.index)
    lesions = lesions[lesions // 2 % options.every == 0]
    groups, pairs = search(files, pd.Series("", lesions.index))
    same = {pair for names in lesions.groupby(lesions).groups.values() for pair in combinations(sorted(names), 2)}
    for title, chosen in (
        ("tuning half", lesions % 2 == 0),
        ("held-out half", lesions % 2 == 1),
        ("all", lesions >= 0),
    ):
        names = set(lesions.index[chosen])
        true, found = (set(filter(names.issuperset, each)) for each in (same, pairs))
        joined = sum(groups[first] == groups[second] for first, second in true)
        print(
            f"{title:14} {len(true):,} same-lesion pairs: {len(true & found) / len(true):.1%} found, "
            f"{joined / len(true):.1%} in one group; {len(found - true)} of {len(found):,} found pairs "
            f"({len(found - true) / len(found):.2%}) have two lesion ids"
        )
    if options.false_pairs:
        draw([pair for pair in pairs if pair not in same], files, options.false_pairs)


if __name__ == "__main__":
    main()
