"""Standard output and error, made safe for any text: whoever writes it, and whatever the locale."""

import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

from lesionlab.console import printable

_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_PLAIN = {"…": "...", "–": "-", "−": "-", "—": "-", "×": "x", "±": "+-", "≥": ">=", "≤": "<=", "→": "->"}


class _Filtered(io.TextIOBase):
    """Spells out control characters, and those that the stream's encoding lacks."""

    def __init__(self, stream: TextIO) -> None:
        self.unfiltered = stream

    def write(self, text: str) -> int:
        if not isinstance(text, str):  # Typer asks in this way whether a stream takes bytes
            raise TypeError("write() takes text")
        plain = {} if text.startswith(("{", "[")) else _PLAIN  # JSON keeps its values

        def encodable(match: re.Match[str]) -> str:
            fits = match[0].encode(self.unfiltered.encoding or "utf-8", "ignore")
            return match[0] if fits else plain.get(match[0]) or json.dumps(match[0])[1:-1]

        lines = (printable(line, keep="\n\t") for line in text.split("\r\n"))  # a row of CSV ends so
        self.unfiltered.write(_NOT_ASCII.sub(encodable, "\r\n".join(lines)))
        return len(text)

    def flush(self) -> None:
        self.unfiltered.flush()

    def close(self) -> None:
        """The stream is not ours to close, or to flush when this is collected."""

    def isatty(self) -> bool:
        return self.unfiltered.isatty()

    def fileno(self) -> int:
        return self.unfiltered.fileno()


@contextmanager
def filtered_streams() -> Iterator[None]:
    with redirect_stdout(_Filtered(sys.stdout)), redirect_stderr(_Filtered(sys.stderr)):
        yield
