"""Finding photographs of the same lesion from the images alone.

Every keypoint is matched with the few most like it in other images. Two matches that lie alike in both images are a
vote for that pair of images, and the pairs with most votes are then aligned.
"""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lesionlab.console import progress, track
from lesionlab.datasets.memo import recall, remember
from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.decoding import decode
from lesionlab.images.keypoints import LEAST_SIDE, MIRRORED, Keypoints, find_keypoints, same_skin, turned_alike
from lesionlab.images.sources import Source
from lesionlab.parallel import in_parallel
from lesionlab.splits.neighbours import LENGTH, near_neighbours

_TOPIC = "keypoints-2"
_VOTERS = 200
_DIMENSIONS = 48
_SAMPLE_IMAGES = 250
_PARTS = 16  # the matches are judged a part at a time, to save memory
_COMPARED = 3  # each match is compared with this many others of its pair of images
_LEAST_SPAN = 6  # pixels
_MOST_SPAN_RATIO = 2.5
_MOST_PARTNERS = 12
_BATCH = 250


class _Voters(NamedTuple):
    """The best keypoints of every image, end to end."""

    owners: np.ndarray
    points: np.ndarray
    angles: np.ndarray
    neighbours: np.ndarray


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
        votes = _votes(_voters(packed, len(sources)), len(sources))
        candidates = _candidates(votes, len(sources)).tolist()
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


def _voters(packed: Callable[[Sequence[int]], dict[int, bytes]], count: int) -> _Voters:
    sample = packed(range(0, count, 1 + count // _SAMPLE_IMAGES)).values()
    shorten = _shortener(np.concatenate([Keypoints.unpack(stored).descriptors()[:_VOTERS] for stored in sample]))

    def best(stored: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keypoints = Keypoints.unpack(stored)
        return shorten(keypoints.descriptors()[:_VOTERS]), keypoints.points[:_VOTERS], keypoints.angles[:_VOTERS]

    most, end = count * _VOTERS, 0
    vectors, owners = np.empty((most, _DIMENSIONS), dtype=np.int8), np.empty(most, dtype=np.int32)
    points, angles = np.empty((most, 2), dtype=np.float32), np.empty(most, dtype=np.uint8)
    for batch in batched(track(range(count), "Finding keypoints", count), _BATCH, strict=False):
        for owner, found in zip(batch, in_parallel(best, packed(batch).values()), strict=True):
            start, end = end, end + len(found[0])
            vectors[start:end], points[start:end], angles[start:end] = found
            owners[start:end] = owner
    return _Voters(owners[:end], points[:end], angles[:end], near_neighbours(vectors[:end], owners[:end]))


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


def _votes(voters: _Voters, count: int) -> np.ndarray:
    """A number for each vote, which names its pair of images: `count` times the first, plus the second."""
    owners, neighbours = voters.owners, voters.neighbours
    parts = (owners[:, None] + owners[neighbours]) % _PARTS
    votes = []
    for part in range(_PARTS):
        rows, columns = np.nonzero((parts == part) & (neighbours >= 0))
        ends = np.sort([rows, neighbours[rows, columns]], axis=0)
        ours, theirs = np.divmod(np.unique(ends[0] * len(owners) + ends[1]), len(owners))
        pairs = owners[ours].astype(np.int64) * count + owners[theirs]
        order = np.argsort(pairs, kind="stable")
        ours, theirs, pairs = ours[order], theirs[order], pairs[order]
        for step in range(1, _COMPARED + 1):
            first = np.flatnonzero(pairs[:-step] == pairs[step:])
            both = np.stack([first, first + step])
            votes.append(pairs[first[_lie_alike(voters, ours[both], theirs[both])]])
    return np.concatenate(votes)


def _lie_alike(voters: _Voters, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For (2, M) keypoints in each of two images: whether each two face the line between them alike, or mirrored."""

    def span_and_bearings(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = (voters.points[ends[1]] - voters.points[ends[0]]).T
        return np.hypot(x, y), (np.arctan2(y, x) * 128 / np.pi).astype(np.int16).astype(np.uint8) - voters.angles[ends]

    (span, bearings), (their_span, their_bearings) = span_and_bearings(ours), span_and_bearings(theirs)
    shorter, longer = np.sort([span, their_span], axis=0)
    facing = turned_alike(bearings, their_bearings).all(axis=0) | turned_alike(bearings, -their_bearings).all(axis=0)
    return facing & (shorter > _LEAST_SPAN) & (longer < _MOST_SPAN_RATIO * shorter)


def _candidates(cast: np.ndarray, count: int) -> np.ndarray:
    """(P, 2) pairs: each image with the few that it shares most votes with, so that the work grows with the images."""
    keys, votes = np.unique(cast, return_counts=True)
    pairs = np.column_stack(np.divmod(keys, count))
    order = np.lexsort((-votes.repeat(2), pairs.ravel()))
    images = pairs.ravel()[order]
    rank = np.arange(len(images)) - np.searchsorted(images, images)
    return pairs[np.unique(order[rank < _MOST_PARTNERS] // 2)]
