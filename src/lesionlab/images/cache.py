"""Prepared images on disk as raw uint8, decoded once and shared by every run on the same content."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock

from lesionlab.console import track
from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.files import atomic, cache_folder, sweep
from lesionlab.images.preparation import Preparation, decode_for, prepare
from lesionlab.images.sources import Source
from lesionlab.parallel import quickly_in_parallel

# Raise this when decoding or preparation changes, so that older caches are not used.
_CACHE_FORMAT = 1


@dataclass(frozen=True)
class Pixels:
    """Images in a cache file. They are read, not mapped, so that a large cache never counts as memory in use."""

    path: Path
    size: int
    slots: np.ndarray

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def nbytes(self) -> int:
        return len(self) * self.size**2 * 3

    def take(self, chosen: np.ndarray | slice) -> Pixels:
        return replace(self, slots=self.slots[chosen])

    def batches(self, size: int) -> list[Pixels]:
        return [self.take(slice(start, start + size)) for start in range(0, len(self), size)]

    def read(self, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The chosen images as (N, size, size, 3) uint8."""
        slots = self.slots[chosen]
        images = np.empty((len(slots), self.size, self.size, 3), np.uint8)
        with self.path.open("rb") as stream:
            for image, slot in zip(images, slots, strict=True):
                stream.seek(int(slot) * image.nbytes)
                stream.readinto(image.data)
        return images


def cached_pixels(files: Sequence[Source], digests: Sequence[str], preparation: Preparation) -> Pixels:
    """The prepared images, in the order given. The cache is named after their content, so it is never stale."""
    by_digest = dict(zip(digests, files, strict=True))
    distinct, slots = np.unique(np.array(digests), return_inverse=True)
    key = hashlib.sha256(f"{_CACHE_FORMAT} {preparation} {' '.join(distinct)}".encode()).hexdigest()[:32]
    path = cache_folder("pixels") / f"{key}.u8"

    def load(digest: str) -> bytes:
        file = by_digest[digest]
        try:
            data = file.read()
            if not hashlib.sha256(data).hexdigest().startswith(digest):
                raise UnreadableImageError("The file changed during the run. Start again.")
            return prepare(decode_for(data, preparation), preparation).tobytes()
        except UnreadableImageError as error:
            raise LesionlabError(f"{file.name}: {error}") from error

    sweep(path.parent)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or path.stat().st_size != len(distinct) * preparation.size**2 * 3:
            with atomic(path) as partial, partial.open("wb") as stream:
                stream.writelines(track(quickly_in_parallel(load, distinct), "Preparing images", len(distinct)))
    return Pixels(path, preparation.size, slots)
