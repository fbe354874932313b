"""For millions of short vectors, each one's near neighbours from other images, in N log N time."""

from collections.abc import Iterator

import numpy as np

from lesionlab.console import track
from lesionlab.parallel import in_parallel

LENGTH = 127  # of every vector: products of such whole numbers are exact in float32, so no core count changes them

_KEPT = 3
_TREES = 8
_LEAF = 1500
_MOST_BRANCHES = 64
_SAMPLE_PER_BRANCH = 30
_CHUNK = 8192


def near_neighbours(vectors: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each of (N, D) int8 vectors, the positions of up to three similar ones of other owners: (N, 3), -1 for none.

    Each of several random k-means trees offers the nearest within a leaf, so the very nearest is sometimes missed.
    """

    def search(leaf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        members, whose = vectors[leaf].astype(np.float32), owners[leaf]
        similarity = members @ members.T.copy()  # without the copy, NumPy takes a slower path for symmetric products
        np.fill_diagonal(similarity, 0)
        nearest = similarity.argmax(axis=1)
        own = np.flatnonzero(whose[nearest] == whose)  # so few that masking every row would be a waste
        similarity[own] *= whose[own, None] != whose
        nearest[own] = similarity[own].argmax(axis=1)
        return leaf, leaf[nearest], similarity[np.arange(len(leaf)), nearest]

    random = np.random.default_rng(0)
    found, best = np.full((len(vectors), _KEPT), -1, dtype=np.int32), np.zeros((len(vectors), _KEPT), dtype=np.int16)
    for _ in track(range(_TREES), "Searching for second photographs", _TREES):
        leaves = _leaves(vectors, np.arange(len(vectors), dtype=np.int32), random)
        for leaf, nearest, similarity in in_parallel(search, leaves):
            worst = best[leaf].argmin(axis=1)
            better = (similarity > best[leaf, worst]) & (found[leaf] != nearest[:, None]).all(axis=1)
            place = leaf[better], worst[better]
            found[place], best[place] = nearest[better], similarity[better]
    return found


def _leaves(vectors: np.ndarray, members: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    if len(members) <= _LEAF:
        if len(members) > 1:
            yield members
        return
    count = min(_MOST_BRANCHES, 2 * len(members) // _LEAF + 1)
    sample = vectors[random.choice(members, count * _SAMPLE_PER_BRANCH, replace=False)].astype(np.float32)
    centres = sample[:count]
    for _ in range(2):
        sums = np.eye(count, dtype=np.float32)[(sample @ centres.T).argmax(axis=1)].T @ sample
        centres = np.rint(LENGTH * sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1))
    chunks = np.split(members, range(_CHUNK, len(members), _CHUNK))
    branch = np.concatenate([(vectors[chunk] @ centres.T).argmax(axis=1).astype(np.uint8) for chunk in chunks])
    if branch.min() == branch.max():  # equal vectors can only be dealt out
        branch = random.integers(count, size=len(members), dtype=np.uint8)
    for part in np.split(members[np.argsort(branch, kind="stable")], np.cumsum(np.bincount(branch))[:-1]):
        yield from _leaves(vectors, part, random)
