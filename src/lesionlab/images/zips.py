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
from pathlib import Path

from lesionlab.errors import UnreadableImageError
from lesionlab.files import cache_folder
from lesionlab.images.limits import check_bytes

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, NotImplementedError)

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a member's flag bits
_IN_MEMORY = 1_000_000  # bytes; a larger inner zip is unpacked to a file

# A zip's count of open members is not guarded against threads.
_lock = threading.Lock()


def list_members(path: Path, within: tuple[str, ...]) -> dict[str, zipfile.ZipInfo]:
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


def read_member(path: Path, within: tuple[str, ...], member: str, most: int | None) -> bytes:
    """The member's bytes, or its first `most`."""
    with _lock:
        archive = _opened(path, within)
        entry = _entry(archive, member)
        check_bytes(most or entry.file_size)
        with archive.open(entry) as stream:
            return stream.read(most or entry.file_size + 1)  # a member may unpack to more than it declares


def _entry(archive: zipfile.ZipFile, member: str) -> zipfile.ZipInfo:
    entry = archive.getinfo(member)
    if entry.flag_bits & _ENCRYPTED:
        raise UnreadableImageError("The file is in an encrypted zip. Unpack the zip first.")
    return entry


def _opened(path: Path, within: tuple[str, ...]) -> zipfile.ZipFile:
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
