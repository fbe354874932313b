"""Remarks and progress, on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_BAR_AFTER_SECONDS = 0.5
_LINE_EVERY_SECONDS = 30


def remark(text: str) -> None:
    """Tell the user something that is not a result."""
    if leads():
        print(text, file=sys.stderr, flush=True)


def leads() -> bool:
    """Whether this process speaks. Under torchrun, only the first does."""
    return os.environ.get("RANK", "0") == "0"


def some(names: Sequence[object], most: int = 5) -> str:
    """The first few names for a message: `a, b, c and 40 more`."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1, note="")`. A terminal or notebook gets a bar, a log gets a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    live = leads() and (console.is_terminal or console.is_jupyter)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    details = (TextColumn("{task.fields[note]}", markup=False), TimeRemainingColumn())
    bar = Progress(*columns, *details, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task(description, total=total, note="")
    started = last_line = time.monotonic()
    done = 0

    def advance(steps: int = 1, note: str = "") -> None:
        nonlocal done, last_line
        done += steps
        now = time.monotonic()
        if live:
            bar.update(task, completed=done, note=note)
            if now - started > _BAR_AFTER_SECONDS:
                bar.start()
        elif now - last_line > _LINE_EVERY_SECONDS and done:
            last_line = now
            left = (now - started) * (total - done) / done
            remark(f"{description}: {done / total:.0%}, {note}{', ' if note else ''}{left / 60:.1f} min left")

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """The same items, with progress shown."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance()
