"""Reading zips, and zips inside them. `within` names the members that lead from the zip on disk to an inner one."""

import lzma
import os
import shutil
import tempfile
import threading
import weakref
import zipfile
import zlib
from contextlib import suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.files import cache_folder
from lesionlab.images.limits import MAX_BYTES, check_bytes

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, NotImplementedError)

MAX_HELD_FILES = 20_000

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a member's flag bits
_IN_MEMORY = 1_000_000  # bytes; a larger inner zip is unpacked to a file

# A zip's count of open members is not guarded against threads.
_lock = threading.Lock()


class Held:
    """A file that is in memory and stays there. As a zip, it may unpack to `MAX_BYTES`, the zips in it included."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._zips: dict[tuple[str, ...], zipfile.ZipFile] = {}
        self._files = self._bytes = 0

    def opened(self, within: tuple[str, ...]) -> zipfile.ZipFile:
        if within not in self._zips:
            data = _read(self.opened(within[:-1]), within[-1]) if within else self.data
            self._check(data.count(b"PK\1\2"), 0)  # each entry of the index begins so; reading millions is slow
            archive = self._zips[within] = zipfile.ZipFile(BytesIO(data))
            self._files += len(archive.infolist())
            self._bytes += sum(entry.file_size for entry in archive.infolist())
            self._check(self._files, self._bytes)
        return self._zips[within]

    @staticmethod
    def _check(files: int, size: int) -> None:
        if files > MAX_HELD_FILES or size > MAX_BYTES:
            limit = f"{MAX_HELD_FILES:,} files" if files > MAX_HELD_FILES else f"{MAX_BYTES // 10**6} MB"
            raise LesionlabError(f"The zip unpacks to more than the limit of {limit}. Unpack it, and add the folder.")


def list_members(path: Path | Held, within: tuple[str, ...]) -> dict[str, zipfile.ZipInfo]:
    """The zip's files, each under the posix path that it would unpack to."""
    with _lock:
        entries = _opened(path, within).infolist()
    members = {}
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        if not entry.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
                name = name.encode("cp437").decode()
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and not name.endswith("/"):
            members["/".join(parts)] = entry
    return members


def read_member(path: Path | Held, within: tuple[str, ...], member: str, most: int | None) -> bytes:
    """The member's bytes, or its first `most`."""
    with _lock:
        return _read(_opened(path, within), member, most)


def _read(archive: zipfile.ZipFile, member: str, most: int | None = None) -> bytes:
    entry = _entry(archive, member)
    check_bytes(most or entry.file_size)
    with archive.open(entry) as stream:
        return stream.read(most or entry.file_size + 1)  # a member may unpack to more than it declares


def _entry(archive: zipfile.ZipFile, member: str) -> zipfile.ZipInfo:
    entry = archive.getinfo(member)
    if entry.flag_bits & _ENCRYPTED:
        raise UnreadableImageError("The file is in an encrypted zip. Unpack the zip first.")
    return entry


def _opened(path: Path | Held, within: tuple[str, ...]) -> zipfile.ZipFile:
    if isinstance(path, Held):
        return path.opened(within)
    status = path.stat()
    return _cached(path, within, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns, os.getpid()))


@lru_cache(maxsize=128)
def _cached(path: Path, within: tuple[str, ...], version: tuple[int, ...]) -> zipfile.ZipFile:
    """Reading a large zip's index takes as long as reading a hundred of its images, so zips stay open."""
    if not within:
        return zipfile.ZipFile(path)
    # A compressed member cannot be read out of order. Its copy has no name, so not even a kill leaves it behind.
    outer = _cached(path, within[:-1], version)
    entry = _entry(outer, within[-1])
    folder = str(cache_folder()) if entry.file_size > _IN_MEMORY else None
    copy = tempfile.SpooledTemporaryFile(_IN_MEMORY, dir=folder)  # noqa: SIM115 (it is closed with the zip)
    try:
        with outer.open(entry) as stream:
            shutil.copyfileobj(stream, copy)
        inner = zipfile.ZipFile(copy)
    except BaseException:
        copy.close()
        raise
    weakref.finalize(inner, copy.close)
    return inner
