"""Remarks and progress: INFO records of the logger "lesionlab", shown on standard error unless the host says no."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

_BAR_AFTER_SECONDS = 0.5
_LINE_EVERY_SECONDS = 30
# Control characters, those that reverse the direction of text, and bytes that were no text.
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_log = logging.getLogger("lesionlab")


class _StandardError(logging.Handler):
    """Shows a remark, unless the host has a handler for lesionlab's, or one that would show it a second time."""

    def emit(self, record: logging.LogRecord) -> None:
        streams = [getattr(handler, "stream", None) for handler in logging.root.handlers if _log.propagate]
        if _log.handlers == [self] and not {sys.stderr, sys.stdout, sys.__stderr__, sys.__stdout__} & set(streams):
            print(record.getMessage(), file=sys.stderr, flush=True)


_log.addHandler(_StandardError())
_log.setLevel(_log.level or logging.INFO)


class Preformatted:
    """A result that a notebook shows as it prints."""

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def remark(text: str) -> None:
    """Tell the user something that is not a result."""
    if leads():
        _log.info(printable(text))


def printable(text: object, keep: str = "\n") -> str:
    r"""Text that cannot steer a terminal: control characters but those in `keep` are spelt out, as in `\x1b`."""

    def spelt(match: re.Match[str]) -> str:
        code = ord(match[0])
        # JSON has none of the first kind and reads the second, so it stays JSON.
        return match[0] if match[0] in keep else f"\\x{code:02x}" if code < 0x20 else f"\\u{code:04x}"

    return _UNPRINTABLE.sub(spelt, str(text))


def leads() -> bool:
    """Whether this process speaks. Under torchrun, only the first does."""
    return os.environ.get("RANK", "0") == "0"


def some(names: Sequence[object], most: int = 5) -> str:
    """The first few names for a message: `a, b, c and 40 more`."""
    shown = printable(", ".join(map(str, names[:most])), keep="")
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1, note="")`. A terminal or notebook gets a bar, a log gets a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(file=getattr(sys.stderr, "unfiltered", sys.stderr))  # the command's own spells out escape codes
    live = leads() and _log.isEnabledFor(logging.INFO) and (console.is_terminal or console.is_jupyter)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    details = (TextColumn("{task.fields[note]}", markup=False), TimeRemainingColumn())
    bar = Progress(*columns, *details, console=console, transient=True, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task(printable(description), total=total, note="")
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
