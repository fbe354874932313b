"""Work on many images at once. Pillow, OpenCV and hashlib release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

_GROWN = 8


def cores() -> int:
    """How many cores this process may use."""
    return os.process_cpu_count() or 1


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T], ahead: int = 32) -> Iterator[R]:
    """`map` on every core, in order, never more than `ahead` results in front of the caller."""
    with ThreadPoolExecutor(min(cores(), ahead)) as pool:
        yield from pool.map(function, items, buffersize=ahead)


def quickly_in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `in_parallel`, for calls so short that handing each to a thread would cost as much as the call."""
    return chain.from_iterable(in_parallel(lambda task: list(map(function, task)), growing_batches(items), 2 * cores()))


def growing_batches[T](items: Iterable[T], least: int = 1) -> Iterator[tuple[T, ...]]:
    """Tasks for `in_parallel`. Early ones are small, to busy every core; later, larger ones wait less on the GIL."""
    remaining, taken = iter(items), 0
    while batch := tuple(islice(remaining, max(least, min(taken // (_GROWN * cores()), _GROWN)))):
        taken += len(batch)
        yield batch
