"""The files in a folder tree or a zip, and which of them are images to classify."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.decoding import format_of
from lesionlab.images.limits import check_bytes
from lesionlab.images.zips import ZIP_ERRORS, Held, list_members, read_member

_DICOM_SUFFIXES = (".dcm", ".dicom")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"),
    *(".heic", ".heif", ".hif", *_DICOM_SUFFIXES),
)

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_MASK_FILE = re.compile(r"[_-](mask|segmentation|superpixels)\.\w+$")
_MASK_FOLDER = re.compile(
    r"masks?|segmentations?|superpixels|.*[_ -](masks|segmentations)|imd\d+_(lesion|roi)"
)  # IMD: PH2
_NO_EXTENSION = re.compile(r"[^.]*|.*\.\d+")
_HEADER_BYTES = 4096
# Zips inside zips may lie this deep, and add up to this many times the size of the one on disk, or else to 1 GB.
_DEEPEST, _GROWTH, _ALWAYS_ALLOWED = 4, 20, 10**9


@dataclass(frozen=True)
class Source:
    """A file on disk or, with `member`, inside the zip at `path`. `name` is what users see."""

    name: str
    path: Path
    member: str | None = None
    within: tuple[str, ...] = ()  # the zips inside `path` that lead to `member`, the outermost first
    held: Held | None = None  # an upload's content; `path` is then only a name, and is never opened

    @property
    def zips(self) -> list[PurePosixPath]:
        """The zips that hold the file, the outermost first; an inner one with its path in the one before."""
        names = () if self.member is None else (self.path.name, *self.within)
        return [PurePosixPath(name.replace("\\", "/")) for name in names]

    def read(self, most: int | None = None) -> bytes:
        """The file's bytes as they are now, or its first `most`. Raises UnreadableImageError."""
        try:
            if self.member is not None:
                return read_member(self.held or self.path, self.within, self.member, most)
            if self.held:
                return self.held.data[:most]
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableImageError("This is not a file.")
            check_bytes(most or status.st_size)
            with self.path.open("rb") as stream:
                return stream.read(most)
        except (FileNotFoundError, KeyError) as error:
            raise UnreadableImageError("The file is missing.") from error
        except OSError as error:
            raise UnreadableImageError(f"The file cannot be read: {error.strerror or error}.") from error
        except ZIP_ERRORS as error:
            raise UnreadableImageError(f"The file cannot be unpacked from its zip: {error}.") from error


def find_files(path: Path) -> list[Source]:
    """One file, or every file in a folder tree or zip, sorted by name: the posix path relative to `path`.

    Zips in a folder or a zip are opened, and are part of their members' names only where names would otherwise collide.
    """
    try:
        if stat.S_ISDIR(path.stat().st_mode):
            files = list(_walk(path, "", (path.resolve(),)))
        else:
            files = [Source(as_text(path.name), path)]
        return unzipped(files)
    except FileNotFoundError as error:
        raise LesionlabError(f"{error.filename} does not exist. Check the path.") from error
    except OSError as error:
        raise LesionlabError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from error


def unzipped(files: list[Source]) -> list[Source]:
    """The files, with each zip's members in its place, sorted by name."""
    return sorted(_unpacked(files, Counter()), key=lambda source: source.name)


def is_image(source: Source) -> bool:
    """Whether this is an image and no mask, by its name or, for DICOM and names with no extension, by its header."""
    if not may_be_image(source.name) or any(_MASK_FOLDER.fullmatch(archive.stem.lower()) for archive in source.zips):
        return False
    name = source.name.lower()
    if name.endswith(IMAGE_SUFFIXES) and not name.endswith(_DICOM_SUFFIXES):
        return True
    try:
        start = source.read(_HEADER_BYTES)
    except UnreadableImageError:
        start = b""
    if format_of(start) == "DICOM":
        from lesionlab.images.dicom_objects import holds_no_image

        return not holds_no_image(start, source.read)
    return name.endswith(_DICOM_SUFFIXES) or format_of(start) is not None


def may_be_image(name: str) -> bool:
    """From a name alone, with no file opened. DICOM files often have no extension."""
    *folders, last = name.lower().split("/")
    if last == "dicomdir" or _MASK_FILE.search(last) or any(map(_MASK_FOLDER.fullmatch, folders)):
        return False
    return last.endswith(IMAGE_SUFFIXES) or bool(_NO_EXTENSION.fullmatch(last))


def find_images(path: Path) -> list[Source]:
    """The images among `find_files(path)`. A file that `path` itself names is taken, whatever it is called."""
    files = find_files(path)
    return list(filter(is_image, files)) if path.is_dir() or is_zip(path.name) else files


def _walk(folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[Source]:
    """`above` holds the real paths of the folders on the way here: a link back to or over them is not followed."""
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not is_clutter(entry.name)]
    for entry in entries:
        path, name = folder / entry.name, prefix + as_text(entry.name)
        if not (path.is_dir() if entry.is_symlink() else entry.is_dir()):
            yield Source(name, path)
            continue
        real = path.resolve()
        if not any(visited.is_relative_to(real) for visited in above):
            yield from _walk(path, f"{name}/", (*above, real))


def _unpacked(files: list[Source], inner_bytes: Counter[Path]) -> list[Source]:
    """The files, with each zip's members in its place. `inner_bytes` adds up the zips inside each one on disk."""
    zips = {file: _unpacked(_members(file, inner_bytes), inner_bytes) for file in files if is_zip(file.name)}
    found = [file for file in files if file not in zips]
    beside = {file: _under(file.name[: file.name.rfind("/") + 1], members) for file, members in zips.items()}
    taken = Counter(source.name for sources in (found, *beside.values()) for source in sources)
    for file, members in beside.items():
        collides = any(taken[member.name] > 1 for member in members)
        found += _under(f"{file.name}/", zips[file]) if collides else members
    return found


def _members(file: Source, inner_bytes: Counter[Path]) -> list[Source]:
    within = () if file.member is None else (*file.within, file.member)
    place = "/".join([str(file.path), *within])
    if len(within) >= _DEEPEST:
        raise LesionlabError(f"{place} is past the limit of {_DEEPEST} zips inside each other. Unpack the outer ones.")
    try:
        listed = list_members(file.held or file.path, within)
    except ZIP_ERRORS as error:
        raise LesionlabError(f"{place} is damaged or incomplete ({error}). Copy or download it again.") from error
    except UnreadableImageError as error:
        raise LesionlabError(f"{place}: {error}") from error
    entries = {name: entry for name, entry in listed.items() if not is_clutter(name)}
    inner_bytes[file.path] += sum(entry.file_size for name, entry in entries.items() if is_zip(name))
    if not file.held and inner_bytes[file.path] > max(_ALWAYS_ALLOWED, _GROWTH * file.path.stat().st_size):
        raise LesionlabError(
            f"The zips in {file.path} are past the limit of {_GROWTH} times its size. Unpack it first."
        )
    return [Source(name, file.path, entry.filename, within, file.held) for name, entry in entries.items()]


def _under(prefix: str, sources: list[Source]) -> list[Source]:
    return [replace(source, name=prefix + source.name) for source in sources]


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_clutter(name: str) -> bool:
    """Whether a posix path is, or lies in, what a system leaves in folders and hides."""
    return any(part.startswith((".", "~$")) or part in _CLUTTER for part in name.lower().split("/"))


def as_text(name: str | Path) -> str:
    """A name's bytes that are not UTF-8 become escapes, so that it can be written to JSON and CSV."""
    return os.fsencode(name).decode(errors="backslashreplace")
