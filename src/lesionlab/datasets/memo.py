"""What was worked out from images' content, kept between runs."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from lesionlab.errors import LesionlabError
from lesionlab.files import cache_folder

_WAIT_SECONDS = 120


def recall(topic: str, keys: Sequence[str] | None = None) -> dict[str, bytes]:
    """What is remembered under a few hundred `keys`, or under any. A topic's name carries its format's version."""
    chosen = "" if keys is None else f" WHERE key IN ({', '.join('?' * len(keys))})"
    with _opened(topic) as database:
        return dict(database.execute(f"SELECT key, value FROM memo{chosen}", keys or ()))


def remember(topic: str, entries: Iterable[tuple[str, bytes]]) -> None:
    """Keep (key, value) entries, all or none. Several processes may do so at once."""
    with _opened(topic) as database:
        database.executemany("INSERT OR REPLACE INTO memo VALUES (?, ?)", entries)


@contextmanager
def _opened(topic: str) -> Iterator[sqlite3.Connection]:
    path = cache_folder("search") / f"{topic}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, value BLOB)")
            yield database
    except sqlite3.Error as error:
        raise LesionlabError(
            f"Cannot use the cache {path}: {error}. Run `lesionlab cache --clear`, or set LESIONLAB_CACHE to move it."
        ) from error
