"""Fingerprints that recognise a copy of an image: resized, re-encoded, turned or mirrored.

A fingerprint is the signs of 24 × 24 middle frequencies of an image's texture. It holds no colour, brightness or
amplitude, so the photograph cannot be rebuilt from it. Model cards store fingerprints: a change to `fingerprint`
makes those of every existing model useless.
"""

import hashlib
from collections.abc import Sequence
from itertools import chain, product

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from lesionlab.errors import LesionlabError
from lesionlab.parallel import in_parallel

_GRID = 64
_BAND = 24
_FREQUENCIES = np.arange(3, 3 + _BAND)  # the lowest say "a dark spot on pink", as nearly every lesion does
FINGERPRINT_BYTES = _BAND * _BAND // 8

_NOISE = 4.0  # the variance, in grey levels, under which texture is mostly JPEG's own
_EDGE = 15.0  # the variance over which texture begins to count as an edge
_BLANK = 0.15  # the texture of real lesions has a strength of 0.3 to 1.2

_MOST_DIFFERENT = 0.25  # share of bits: copies differ in about 0.08, the closest of unrelated lesions in 0.33
_COARSE = 12
_MOST_DIFFERENT_COARSELY = 0.30
_TILE = 384


def _blur(sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(_GRID), np.arange(_GRID)) / sigma) ** 2)
    weights[weights < 1e-6] = 0
    return weights / weights.sum(axis=1, keepdims=True)


_FINE, _WIDE = _blur(1.0), _blur(1.5)
_COSINES = np.cos(np.pi * np.outer(_FREQUENCIES, np.arange(_GRID) + 0.5) / _GRID) * np.sqrt(2 / _GRID)


def fingerprint(image: Image.Image) -> bytes:
    """`FINGERPRINT_BYTES` bytes. An image with no texture gets ones that match only the very same pixels."""
    grey = image.convert("L").resize((2 * _GRID, 2 * _GRID), Image.Resampling.BICUBIC)
    pixels = np.asarray(grey.convert("F").resize((_GRID, _GRID), Image.Resampling.BILINEAR), dtype=np.float64)
    detail = pixels - _FINE @ pixels @ _FINE.T
    variance = _WIDE @ detail**2 @ _WIDE.T
    # All texture counts alike, but hard edges count for nothing: vignettes, rulers and captions repeat between lesions.
    edge = max(_EDGE, 8 * float(np.median(variance)))
    texture = detail / np.sqrt(variance + _NOISE) / (1 + (variance / edge) ** 2)
    spectrum = _COSINES @ texture @ _COSINES.T
    if np.sqrt(np.mean(spectrum**2)) < _BLANK:
        return hashlib.shake_256(image.tobytes()).digest(FINGERPRINT_BYTES)
    return np.packbits(spectrum > 0).tobytes()


@threadpool_limits.wrap(1)  # the products are small, and BLAS threads that wait on a busy core cost 40 times the work
def find_copies(fingerprints: Sequence[bytes], among: Sequence[bytes] | None = None) -> np.ndarray:
    """Sorted (P, 2) positions of copies: (in `fingerprints`, in `among`), or (i, j) with i < j within the one list."""
    left = _signs(fingerprints)
    right = left if among is None else _signs(among)
    left_parts, right_parts = _by_parity(left), _by_parity(right)

    def from_row(row: int) -> list[np.ndarray]:
        found = []
        upright = left_parts[:, :, row : row + _TILE]
        both_ways = _flat(upright), _flat(upright.transpose(1, 0, 2, 4, 3))
        for column in range(row if among is None else 0, len(right), _TILE):
            close = _coarse_matches(both_ways, _flat(right_parts[:, :, column : column + _TILE]))
            first, second = close[:, 0] + row, close[:, 1] + column
            both = np.column_stack([first, second])
            pairs = both[first < second] if among is None else both
            if len(pairs):
                found.append(pairs[_difference(left[pairs[:, 0]], right[pairs[:, 1]]) <= _MOST_DIFFERENT])
        return found

    found = chain.from_iterable(in_parallel(from_row, range(0, len(left), _TILE)))
    return np.unique(np.concatenate([np.empty((0, 2), dtype=np.int64), *found]), axis=0)


def _signs(fingerprints: Sequence[bytes]) -> np.ndarray:
    """(N, 24, 24) of ±1."""
    if any(len(each) != FINGERPRINT_BYTES for each in fingerprints):
        raise LesionlabError(f"A fingerprint is not {FINGERPRINT_BYTES} bytes long, so the model file is damaged.")
    bits = np.unpackbits(np.frombuffer(b"".join(fingerprints), dtype=np.uint8))
    return (2 * bits.view(np.int8) - 1).reshape(-1, _BAND, _BAND)


def _by_parity(signs: np.ndarray) -> np.ndarray:
    """The coarse signs as (2, 2, N, 6, 6), by whether their two frequencies are odd."""
    coarse = signs[:, :_COARSE, :_COARSE].reshape(-1, _COARSE // 2, 2, _COARSE // 2, 2)
    return np.ascontiguousarray(coarse.transpose(2, 4, 0, 1, 3), dtype=np.float32)


def _flat(parts: np.ndarray) -> np.ndarray:
    return parts.reshape(4, parts.shape[2], -1)


def _coarse_matches(both_ways: Sequence[np.ndarray], others: np.ndarray) -> np.ndarray:
    """The few pairs of a tile that are worth a whole comparison."""
    # A mirror only negates the odd frequencies along it, so one sum of magnitudes bounds four orientations at once.
    agreements = (np.abs(parts @ others.transpose(0, 2, 1)).sum(axis=0) for parts in both_ways)
    close = np.maximum(*agreements) >= _COARSE**2 * (1 - 2 * _MOST_DIFFERENT_COARSELY)
    return np.column_stack(np.divmod(np.flatnonzero(close), close.shape[1]))


def _difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair, the share of signs that differ in the best of the eight orientations."""
    mirrors = np.ones(_BAND, dtype=np.int8), np.where(_FREQUENCIES % 2, -1, 1).astype(np.int8)
    counts = [
        np.count_nonzero(turned * np.outer(down, across) != second, axis=(1, 2))
        for turned, down, across in product((first, first.transpose(0, 2, 1)), mirrors, mirrors)
    ]
    return np.min(counts, axis=0) / _BAND**2
