"""Opening every image once: whether it can be read, its size, and what identifies its content."""

import hashlib
import struct
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from lesionlab.console import track
from lesionlab.datasets.dataset import Dataset, Problem
from lesionlab.datasets.memo import recall, remember
from lesionlab.errors import UnreadableImageError
from lesionlab.images.decoding import decode
from lesionlab.images.fingerprints import FINGERPRINT_BYTES, fingerprint
from lesionlab.images.sources import Source
from lesionlab.parallel import quickly_in_parallel

_TOPIC = "survey-1"
_RECORD = struct.Struct(f"<II{FINGERPRINT_BYTES}s")
LEAST_SIDE = 200
_SAVE_EVERY = 1000


class _Facts(NamedTuple):
    digest: str
    width: int
    height: int
    fingerprint: bytes


def survey(dataset: Dataset) -> Dataset:
    """The readable rows, with `digest`, `width`, `height` and `fingerprint`; the others become bad problems."""
    known = recall(_TOPIC)

    # Every file is read every time: a size and a date do not prove that it is unchanged.
    def examine(source: Source) -> _Facts | str:
        try:
            data = source.read()
            digest = hashlib.sha256(data).hexdigest()
            if digest in known:
                return _Facts(digest, *_RECORD.unpack(known[digest]))
            image = decode(data, LEAST_SIDE)
        except UnreadableImageError as error:
            return str(error)
        width, height = image.info["full_size"]
        return _Facts(digest, width, height, fingerprint(image))

    rows = dataset.rows
    results: list[_Facts | str] = []
    examined = track(quickly_in_parallel(examine, rows["file"]), "Checking images", len(rows))
    for batch in batched(examined, _SAVE_EVERY, strict=False):
        results += batch
        if new := [facts for facts in batch if isinstance(facts, _Facts) and facts.digest not in known]:
            remember(_TOPIC, [(facts.digest, _RECORD.pack(*facts[1:])) for facts in new])

    named = zip(rows["image"], results, strict=True)
    problems = [Problem("unreadable", name, cause) for name, cause in named if isinstance(cause, str)]
    read = {position: facts for position, facts in enumerate(results) if isinstance(facts, _Facts)}
    columns = {column: [getattr(facts, column) for facts in read.values()] for column in _Facts._fields}
    dataset = dataset.take(rows.index.isin(read), "Unreadable")
    return replace(dataset, rows=dataset.rows.assign(**columns), problems=(*dataset.problems, *problems))
