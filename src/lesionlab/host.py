"""Settings of the whole process, changed only for as long as a block lasts: lesionlab may be a guest in a program."""

import ctypes
import logging
import os
import platform
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, _GeneratorContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4  # glibc's malloc.h


@contextmanager
def setting(owner: object, name: str, value: object) -> Iterator[None]:
    """Give an attribute another value."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def shared(change: Callable[[], AbstractContextManager[object]]) -> Callable[[], _GeneratorContextManager[None]]:
    """`change` for blocks that may overlap, in any threads: the first to begin makes it, and the last undoes it."""
    lock, made, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def joined() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                made.enter_context(change())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    made.close()

    return joined


@contextmanager
def quiet(*loggers: str) -> Iterator[None]:
    """Let other libraries log only errors. Whatever the block does to these loggers is undone too."""
    with ExitStack() as changes:
        for logger in map(logging.getLogger, loggers):
            changes.enter_context(setting(logger, "handlers", list(logger.handlers)))
            changes.enter_context(setting(logger, "propagate", logger.propagate))
            changes.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield


@contextmanager
def without_root_logging() -> Iterator[None]:
    """Drop what this thread passes to `logging.warning` and its like, which would also give the root a handler."""
    handler, thread = logging.NullHandler(), threading.get_ident()
    logging.root.addHandler(handler)
    try:
        with setting(logging.root, "filters", [*logging.root.filters, lambda record: record.thread != thread]):
            yield
    finally:
        logging.root.removeHandler(handler)


@contextmanager
def temporary_folders_in(folder: Path, *modules: str) -> Iterator[None]:
    """Have these modules make their temporary folders in `folder`. `tempfile.tempdir` would move the host's too."""
    moved = SimpleNamespace(vars(tempfile), TemporaryDirectory=partial(tempfile.TemporaryDirectory, dir=folder))
    with ExitStack() as changes:
        for module in modules:
            changes.enter_context(setting(import_module(module), "tempfile", moved))
        yield


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands each large activation back to the system, and faulting it in again costs up to 40% of a step."""
    tuned = any(name.startswith("MALLOC_") and "ARENA" not in name for name in os.environ)
    if platform.libc_ver()[0] != "glibc" or tuned or "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", ""):
        yield  # the user's own settings could not be put back
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_MAX, 0)
    libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield
    finally:
        # glibc raises both thresholds as large blocks are freed, but not once `mallopt` has been called. So they are
        # left where its own rule ends: mallopt(3), under M_MMAP_THRESHOLD.
        libc.mallopt(_MMAP_MAX, 65536)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_TRIM_THRESHOLD, 64 << 20)
        libc.malloc_trim(0)
