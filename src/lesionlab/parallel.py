"""Work on many images at once. Pillow, OpenCV and hashlib release the GIL, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_GROWN = 8


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T], ahead: int = 32) -> Iterator[R]:
    """`map` on every core, in order, never more than `ahead` results in front of the caller."""
    pool = ThreadPoolExecutor(min(cores(), ahead))
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def quickly_in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `in_parallel`, for calls so short that handing each to a thread would cost as much as the call."""
    return chain.from_iterable(in_parallel(lambda task: list(map(function, task)), growing_batches(items), 2 * cores()))


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of `size` items; the last may be shorter."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def growing_batches(items: Iterable[T], least: int = 1) -> Iterator[list[T]]:
    """Tasks for `in_parallel`. Early ones are small, to busy every core; later, larger ones wait less on the GIL."""
    remaining, taken = iter(items), 0
    while batch := list(islice(remaining, max(least, min(taken // (_GROWN * cores()), _GROWN)))):
        taken += len(batch)
        yield batch
