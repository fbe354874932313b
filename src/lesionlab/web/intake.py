"""Reading request bodies into memory, never onto disk, within limits that hold across all clients."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request
from pydantic import TypeAdapter, ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from lesionlab.images.limits import MAX_BYTES
from lesionlab.model.inputs import Upload

type Body = AsyncGenerator[bytes]

FIELD = "images"
MAX_IMAGES = 2000  # in one request
MAX_UPLOAD = MAX_BYTES  # in one request
MAX_HELD = 2 * MAX_BYTES  # over all requests
MAX_REQUESTS = 128  # being read, waiting or being answered
STALL_SECONDS = 30

_FRAMING = 1_000_000  # room for the parts' headers


class Intake:
    """Counts the requests in hand and their bytes. Only the event loop uses it, so it needs no lock."""

    def __init__(self) -> None:
        self.requests = 0
        self.held = 0

    @contextmanager
    def admit(self, request: Request, limit: int | None = None, room: int = 0) -> Iterator[Body]:
        """Yield the body's chunks, which count as held until the block ends. Refusals are HTTPExceptions.

        `room` more bytes count as held too, for what the body unpacks to.
        """
        size, limit = 0, limit or MAX_UPLOAD

        def check(more: int) -> None:
            if size + more > limit + _FRAMING:
                raise HTTPException(
                    413, f"The upload is over the limit of {limit // 10**6} MB. Send fewer or smaller images."
                )
            if self.held + more > MAX_HELD or self.requests > MAX_REQUESTS:
                raise HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})

        async def body() -> Body:
            nonlocal size
            chunks = request.stream()
            while chunk := await _next_chunk(chunks):
                check(len(chunk))
                size += len(chunk)
                self.held += len(chunk)
                yield chunk

        self.requests += 1
        self.held += room
        try:
            check(int(request.headers.get("content-length", 0)))
            yield body()
        finally:
            self.requests -= 1
            self.held -= size + room


class _InMemory(MultiPartParser):
    spool_max_size = MAX_HELD  # Starlette would write anything over 1 MB to a temporary file
    ended = False  # of a body that is cut off, Starlette gives the files so far, and no error

    def on_end(self) -> None:
        self.ended = True


async def read_uploads(request: Request, body: Body) -> list[Upload]:
    """The files of a multipart body's `images` field, in order; at least one."""
    how = f"Send each image as a file in the multipart field `{FIELD}`, as in `curl -F {FIELD}=@lesion.jpg`."
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, how)
    parser = _InMemory(request.headers, body, max_files=MAX_IMAGES)
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"Cannot read the upload: {getattr(error, 'message', error)}") from error
    if not parser.ended:
        await form.close()
        raise HTTPException(400, "The upload was cut off before its closing boundary. Send it again.")
    uploads: list[Upload] = []
    for field, file in form.multi_items():
        if isinstance(file, UploadFile) != (field == FIELD):  # an image must never be passed over in silence
            raise HTTPException(422, how)
        if isinstance(file, UploadFile):
            uploads.append(Upload(file.filename or str(len(uploads)), await file.read()))
            file.file.close()
    if not uploads:
        raise HTTPException(422, how)
    return uploads


async def read_json[T](body: Body, form: TypeAdapter[T]) -> T:
    try:
        return form.validate_json(b"".join([chunk async for chunk in body]))
    except ValidationError as error:
        raise HTTPException(422, f"The body is not the JSON expected: {error.errors()[0]['msg']}.") from error


async def _next_chunk(chunks: Body) -> bytes:
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await anext(chunks, b"")
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, "The upload stopped before its end.", {"Connection": "close"}) from error
