"""Which images show the same lesion, judged by their content alone."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lesionlab.datasets.memo import recall, remember
from lesionlab.images.fingerprints import find_copies

_TOPIC = "pairs-4"


def find_same_lesion(rows: pd.DataFrame, second_photographs: bool) -> dict[tuple[int, int], str]:
    """Pairs of positions (i < j) in surveyed rows, each a "copy" or a second "photograph"."""
    # The searches see each content once, in the order of the digests, so names and row order change nothing.
    digests, first, content = np.unique(rows["digest"].to_numpy(str), return_index=True, return_inverse=True)
    copies = _cached("copies", digests, lambda: find_copies(rows["fingerprint"].iloc[first].tolist()))
    same_bytes = _members(content)
    finds = dict.fromkeys(_expanded(copies, same_bytes), "copy")
    finds |= {pair: "copy" for positions in same_bytes for pair in combinations(positions, 2)}
    if second_photographs and len(rows):
        originals = _members(components(len(digests), copies)[content])
        finds |= dict.fromkeys(_expanded(_photographs(rows, originals), originals), "photograph")
    return finds


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """For each of `count` items, the number of the set that (P, 2) `pairs` join it to, in order of first appearance."""
    graph = coo_array((np.ones(len(pairs), dtype=bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _photographs(rows: pd.DataFrame, originals: Sequence[list[int]]) -> np.ndarray:
    """(P, 2) positions in `originals`: the sets of copies, each of which its largest image stands for."""
    merit = list(zip(rows["width"] * rows["height"], rows["digest"], strict=True))
    largest = rows.iloc[[max(copies, key=merit.__getitem__) for copies in originals]]
    digests = largest["digest"].tolist()

    def search() -> np.ndarray:
        from lesionlab.splits.second_photographs import find_second_photographs  # OpenCV is slow to import

        return find_second_photographs(largest["file"].tolist(), digests)

    return _cached("photographs", digests, search)


def _cached(kind: str, contents: Iterable[str], search: Callable[[], np.ndarray]) -> np.ndarray:
    key = f"{kind} {hashlib.sha256(''.join(contents).encode()).hexdigest()}"
    if known := recall(_TOPIC, [key]):
        return np.frombuffer(known[key], dtype=np.int64).reshape(-1, 2)
    pairs = search()
    remember(_TOPIC, [(key, pairs.astype(np.int64).tobytes())])
    return pairs


def _members(sets: np.ndarray) -> list[list[int]]:
    """The positions in each set, given each position's set."""
    members: list[list[int]] = [[] for _ in range(sets.max(initial=-1) + 1)]
    for position, number in enumerate(sets.tolist()):
        members[number].append(position)
    return members


def _expanded(pairs: np.ndarray, members: Sequence[list[int]]) -> list[tuple[int, int]]:
    """Pairs of sets as the pairs of their members."""
    return [(min(pair), max(pair)) for one, other in pairs for pair in product(members[one], members[other])]
