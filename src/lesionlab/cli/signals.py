"""Stopping the command with no traceback, and no temporary file left. This module imports nothing that is slow."""

import os
import signal
from types import FrameType

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")


class Stopping:
    """In this block, a signal unwinds the stack, and a second one kills. The exit status is 128 and its number."""

    def __enter__(self) -> None:
        numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
        heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
        self._status = 0
        self._before = {number: signal.signal(number, self._stop) for number in heeded}

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        # A library may have turned the interruption into an error of its own.
        if self._status and not isinstance(error, SystemExit):
            raise SystemExit(self._status)

    def _stop(self, number: int, frame: FrameType | None) -> None:
        self._status = 128 + number
        signal.signal(number, signal.SIG_DFL)
        while frame:
            # An extension module that is being imported may swallow an exception, print it, or abort.
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                os._exit(self._status)
            frame = frame.f_back
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(self._status)
