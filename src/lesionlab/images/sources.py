"""The files in a folder tree or a zip, and which of them are images to classify."""

import lzma
import os
import re
import stat
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.decoding import format_of
from lesionlab.images.limits import check_bytes

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    *(".heic", ".heif", ".hif", ".dcm", ".dicom"),
)

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_MASK_FILE = re.compile(r"[_-](mask|segmentation|superpixels)\.\w+$")
_MASK_FOLDER = re.compile(r"masks?|segmentations?|superpixels|.*[_ -](masks|segmentations)")
_NO_EXTENSION = re.compile(r"[^.]*|.*\.\d+")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, NotImplementedError)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # a zip member's flag bits

# A zip's count of open members is not guarded against threads.
_zip_lock = threading.Lock()


@dataclass(frozen=True)
class Source:
    """A file on disk or, with `member`, inside the zip at `path`. `name` is what users see."""

    name: str
    path: Path
    member: str | None = None

    def read(self) -> bytes:
        """The file's bytes as they are now. Raises UnreadableImageError."""
        try:
            if self.member is not None:
                return _read_member(self.path, self.member)
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableImageError("This is not a file.")
            check_bytes(status.st_size)
            return self.path.read_bytes()
        except (FileNotFoundError, KeyError) as error:
            raise UnreadableImageError("The file is missing.") from error
        except OSError as error:
            raise UnreadableImageError(f"The file cannot be read: {error.strerror or error}.") from error
        except _ZIP_ERRORS as error:
            raise UnreadableImageError(f"The file cannot be unpacked from its zip: {error}.") from error


def find_files(path: Path) -> list[Source]:
    """One file, or every file in a folder tree or zip, sorted by name: the posix path relative to `path`.

    Zips in a folder are opened, and are part of their members' names only where names would otherwise collide.
    """
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            files = list(_walk(path, "", (path.resolve(),)))
        else:
            files = [Source(_printable(path.name), path)]
        zips = {file: _members(file.path) for file in files if _is_zip(file.path)}
    except FileNotFoundError as error:
        raise LesionlabError(f"{error.filename} does not exist. Check the path.") from error
    except OSError as error:
        raise LesionlabError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error

    found = [file for file in files if file not in zips]
    beside = {file: _under(file.name[: file.name.rfind("/") + 1], members) for file, members in zips.items()}
    taken = Counter(source.name for sources in (found, *beside.values()) for source in sources)
    for file, members in beside.items():
        collides = any(taken[member.name] > 1 for member in members)
        found += _under(f"{file.name}/", zips[file]) if collides else members
    return sorted(found, key=lambda source: source.name)


def is_image(source: Source) -> bool:
    """Whether this is an image and no mask, going by its name or, where that has no extension, by how it begins."""
    in_masks = source.member is not None and _MASK_FOLDER.fullmatch(source.path.stem.lower())
    if in_masks or not may_be_image(source.name):
        return False
    return source.name.lower().endswith(IMAGE_SUFFIXES) or _begins_as_image(source)


def may_be_image(name: str) -> bool:
    """From a name alone, with no file opened. DICOM files often have no extension."""
    *folders, last = name.lower().split("/")
    if _MASK_FILE.search(last) or any(map(_MASK_FOLDER.fullmatch, folders)):
        return False
    return last.endswith(IMAGE_SUFFIXES) or bool(_NO_EXTENSION.fullmatch(last))


def find_images(path: Path) -> list[Source]:
    """The images among `find_files(path)`. A file that `path` itself names is taken, whatever it is called."""
    files = find_files(path)
    return list(filter(is_image, files)) if path.is_dir() or _is_zip(path) else files


def _begins_as_image(source: Source) -> bool:
    try:
        return format_of(source.read()) is not None
    except UnreadableImageError:
        return False


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[Source]:
    """`above` holds the real paths of the folders on the way here: a link back to or over them is not followed."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not _is_clutter(entry.name)]
    for entry in entries:
        path, name = folder / entry.name, prefix + _printable(entry.name)
        if not (path.is_dir() if entry.is_symlink() else entry.is_dir()):
            yield Source(name, path)
            continue
        real = path.resolve()
        if not any(visited.is_relative_to(real) for visited in above):
            yield from _walk(path, f"{name}/", (*above, real))


def _members(path: Path) -> list[Source]:
    try:
        with _zip_lock:
            entries = _open_zip(path).infolist()
    except _ZIP_ERRORS as error:
        raise LesionlabError(f"{path} is damaged or incomplete ({error}). Copy or download it again.") from error
    members = {}
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        if not entry.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
                name = name.encode("cp437").decode()
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        if parts and not name.endswith("/") and not any(map(_is_clutter, parts)):
            members["/".join(parts)] = entry.filename
    return [Source(name, path, member) for name, member in members.items()]


def _read_member(path: Path, member: str) -> bytes:
    with _zip_lock:
        archive = _open_zip(path)
        entry = archive.getinfo(member)
        if entry.flag_bits & _ENCRYPTED:
            raise UnreadableImageError("The file is in an encrypted zip. Unpack the zip first.")
        check_bytes(entry.file_size)
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)  # a member may unpack to more than it declares


def _open_zip(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _cached_zip(path, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns, os.getpid()))


@lru_cache(maxsize=32)
def _cached_zip(path: Path, version: tuple[int, ...]) -> zipfile.ZipFile:
    """Reading a large zip's index takes as long as reading a hundred of its images, so zips stay open."""
    return zipfile.ZipFile(path)


def _under(prefix: str, sources: list[Source]) -> list[Source]:
    return [replace(source, name=prefix + source.name) for source in sources]


def _is_zip(path: Path) -> bool:
    return path.name.lower().endswith(".zip")


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _printable(name: str) -> str:
    """A name's bytes that are not UTF-8 become escapes, so that it can be written to JSON and CSV."""
    return os.fsencode(name).decode(errors="backslashreplace")
