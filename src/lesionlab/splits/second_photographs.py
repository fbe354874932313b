"""Finding photographs of the same lesion from the images alone.

Every keypoint votes for the image that holds the keypoint most like it. Pairs with a few votes are then aligned.
"""

from collections.abc import Callable, Sequence
from itertools import batched

import numpy as np
from threadpoolctl import threadpool_limits

from lesionlab.console import progress, track
from lesionlab.datasets.memo import recall, remember
from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.decoding import decode
from lesionlab.images.keypoints import LEAST_SIDE, MIRRORED, Keypoints, find_keypoints, same_skin
from lesionlab.images.sources import Source
from lesionlab.parallel import in_parallel
from lesionlab.splits.neighbours import LENGTH, nearest_owners

_TOPIC = "keypoints-2"
_VOTERS = 200
_DIMENSIONS = 48
_SAMPLE_IMAGES = 250
_LEAST_VOTES = 3
_MOST_PARTNERS = 12
_BATCH = 250


def find_second_photographs(sources: Sequence[Source], digests: Sequence[str]) -> np.ndarray:
    """(P, 2) positions of images that show the same skin.

    Leave copies out of `sources`: they would take all of each other's votes.
    """

    def packed(positions: Sequence[int]) -> dict[int, bytes]:
        """Keypoints stay in the cache, and only a batch of them is in memory."""
        known = recall(_TOPIC, [digests[at] for at in positions])
        if missing := {digests[at]: sources[at] for at in positions if digests[at] not in known}:
            new = dict(zip(missing, in_parallel(_packed_keypoints, missing.values()), strict=True))
            remember(_TOPIC, new.items())
            known |= new
        return {at: known[digests[at]] for at in positions}

    # The work is spread over threads already.
    with threadpool_limits(1, "blas"):
        owners, voted = _votes(packed, len(sources))
        candidates = _candidates(owners, voted, len(sources)).tolist()
        found = []
        with progress("Aligning similar images", len(candidates)) as advance:
            for batch in batched(candidates, _BATCH, strict=False):
                stored = packed(np.unique(batch).tolist())
                verdicts = in_parallel(_verdict, [(stored[first], stored[second]) for first, second in batch])
                found += [pair for pair, same in zip(batch, verdicts, strict=True) if same]
                advance(len(batch))
    return np.array(found, dtype=np.int64).reshape(-1, 2)


def _packed_keypoints(source: Source) -> bytes:
    try:
        return find_keypoints(decode(source.read(), LEAST_SIDE)).pack()
    except UnreadableImageError as error:
        raise LesionlabError(f"{source.name} changed while it was being read. {error}") from error


def _verdict(pair: tuple[bytes, bytes]) -> bool:
    return same_skin(*map(Keypoints.unpack, pair))


def _votes(packed: Callable[[Sequence[int]], dict[int, bytes]], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each voting keypoint, its own image and the one that it votes for (-1 for none)."""

    def voters(stored: bytes) -> np.ndarray:
        return Keypoints.unpack(stored).descriptors()[:_VOTERS]

    sample = packed(range(0, count, 1 + count // _SAMPLE_IMAGES)).values()
    shorten = _shortener(np.concatenate([voters(stored) for stored in sample]))
    vectors = np.empty((count * _VOTERS, _DIMENSIONS), dtype=np.int8)
    owners = np.empty(len(vectors), dtype=np.int32)
    end = 0
    for batch in batched(track(range(count), "Finding keypoints", count), _BATCH, strict=False):
        shortened = in_parallel(lambda stored: shorten(voters(stored)), packed(batch).values())
        for owner, short in zip(batch, shortened, strict=True):
            start, end = end, end + len(short)
            vectors[start:end], owners[start:end] = short, owner
    return owners[:end], nearest_owners(vectors[:end], owners[:end])


def _shortener(sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A map from descriptors like `sample` to short int8 vectors, which are the same for a keypoint in a mirror."""
    if len(sample) < 2 * _DIMENSIONS:  # too few to learn from, as among blank images
        sample = np.random.default_rng(0).random((1000, len(MIRRORED)), dtype=np.float32) / 6
    lopsided = sample - sample[:, MIRRORED]
    handedness = np.linalg.eigh(lopsided.T @ lopsided).eigenvectors[:, -1]

    def right_handed(descriptors: np.ndarray) -> np.ndarray:
        return np.where((descriptors @ handedness < 0)[:, None], descriptors[:, MIRRORED], descriptors)

    sample = right_handed(sample)
    mean = sample.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    projection = (axes[:, -_DIMENSIONS:] / variances[-_DIMENSIONS:].clip(min=1e-4) ** 0.25).astype(np.float32)

    def shorten(descriptors: np.ndarray) -> np.ndarray:
        short = (right_handed(descriptors) - mean) @ projection
        return np.rint(LENGTH * short / np.linalg.norm(short, axis=1, keepdims=True).clip(min=1e-6)).astype(np.int8)

    return shorten


def _candidates(owners: np.ndarray, voted: np.ndarray, count: int) -> np.ndarray:
    """(P, 2) pairs: each image with the few that it shares most votes with, so that the work grows with the images."""
    cast = voted >= 0
    low, high = np.minimum(owners, voted)[cast], np.maximum(owners, voted)[cast]
    keys, votes = np.unique(low.astype(np.int64) * count + high, return_counts=True)
    keys, votes = keys[votes >= _LEAST_VOTES], votes[votes >= _LEAST_VOTES]
    pairs = np.column_stack(np.divmod(keys, count))
    order = np.lexsort((-votes.repeat(2), pairs.ravel()))
    images = pairs.ravel()[order]
    rank = np.arange(len(images)) - np.searchsorted(images, images)
    return pairs[np.unique(order[rank < _MOST_PARTNERS] // 2)]
