"""The page's folders and zips: which of their files are images, by the rules that `predict` follows."""

import asyncio
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from lesionlab.errors import LesionlabError, UnreadableImageError
from lesionlab.images.sources import Source, is_clutter, is_image, is_zip, may_be_image, unzipped
from lesionlab.images.zips import Held
from lesionlab.model.inputs import Upload
from lesionlab.web import intake

_CHUNK = 256_000


class Contents(NamedTuple):
    images: Sequence[Source] = ()
    others: Sequence[str] = ()  # the names that are passed over
    problem: str | None = None  # why it could not be opened


def sifted(names: Sequence[str]) -> list[str]:
    """For each path in a folder: "send" it, "pass" it over by name, or ignore it as a system's "clutter"."""

    def verdict(name: str) -> str:
        wanted = may_be_image(f"{name}/image.jpg" if is_zip(name) else name)  # no zip in a folder of masks
        return "clutter" if is_clutter(name) else "send" if wanted else "pass"

    return list(map(verdict, names))


def in_memory(upload: Upload) -> Source:
    return Source(upload.name, Path(upload.name), held=Held(upload.data))


def zip_contents(upload: Upload) -> Contents:
    """What an uploaded zip holds. One that is damaged or past a limit is refused before an image is unpacked."""
    try:
        taken = {file: is_image(file) for file in unzipped([in_memory(upload)])}
    except LesionlabError as error:
        return Contents(problem=str(error))
    return Contents([file for file in taken if taken[file]], [file.name for file in taken if not taken[file]])


class Unpacked(StreamingResponse):
    """A zip's images, handed back to the page so that the server keeps nothing. It ends the request's `admission`.

    The body is a form: `listing` as JSON, then for each of its names an `image`, a file or else why it is unreadable.
    """

    def __init__(self, contents: Contents, admission: ExitStack) -> None:
        boundary = secrets.token_hex(16)
        super().__init__(_form(contents, boundary), media_type=f"multipart/form-data; boundary={boundary}")
        self._admission = admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(intake.STALL_SECONDS):
                await send(message)

        with self._admission, suppress(TimeoutError):
            await super().__call__(scope, receive, send_in_time)


def _form(contents: Contents, boundary: str) -> Iterator[bytes]:
    def part(disposition: str, data: bytes) -> Iterator[bytes]:
        yield f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode()
        yield from (data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK))
        yield b"\r\n"

    listing = contents._asdict() | {"images": [image.name for image in contents.images]}
    yield from part('name="listing"', json.dumps(listing).encode())
    for image in contents.images:
        try:
            yield from part('name="image"; filename="image"', image.read())
        except UnreadableImageError as error:
            yield from part('name="image"', str(error).encode())
    yield f"--{boundary}--\r\n".encode()
