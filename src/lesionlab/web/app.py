"""The routes: the API, and those that only the page uses."""

import asyncio
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from pydantic import TypeAdapter
from starlette.types import ASGIApp, Scope

from lesionlab import __version__
from lesionlab.datasets.public import NAMES
from lesionlab.images.limits import MAX_BYTES, TOO_MANY_BYTES
from lesionlab.images.sources import IMAGE_SUFFIXES, is_image
from lesionlab.model.inputs import Upload
from lesionlab.model.prevalence import Prevalence, class_shares
from lesionlab.model.screening import screened
from lesionlab.model.session import Model
from lesionlab.parallel import cores
from lesionlab.web.containers import Unpacked, in_memory, sifted, zip_contents
from lesionlab.web.guard import guarded
from lesionlab.web.intake import Intake, read_json, read_uploads
from lesionlab.web.page import as_csv, illustrated
from lesionlab.web.schemas import REFUSALS, UPLOAD_BODY, About, Answer, Health, Table

_STATIC = Path(__file__).with_name("static")
_TABLE = TypeAdapter(Table)
_NAMES = TypeAdapter(list[str])
_MAX_JSON_BYTES = 20_000_000


class _Static(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if path.endswith(".js"):  # Windows may call it text/plain, which browsers will not run
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def create_app(model: Model, *, token: str | None = None, prevalence: Prevalence = None) -> ASGIApp:
    """The page and API for one model. Without a token, it answers only under loopback names."""
    card = model.card
    shares = class_shares(card, prevalence)
    mix = None if shares is None else dict(zip(card.classes, shares.tolist(), strict=True))
    about = About(**dict(screened(card)), prevalence=mix, note=card.notice)
    limits = {"bytes": MAX_BYTES, "tooLarge": TOO_MANY_BYTES, "suffixes": IMAGE_SUFFIXES}
    setup = {"model": about.model_dump(mode="json"), "limits": limits, "datasetNames": NAMES}
    edition = f'"{hashlib.sha256(about.model_dump_json().encode()).hexdigest()}"'  # differs where the answers would
    intake = Intake()
    workers = ThreadPoolExecutor(cores() + 1)  # one spare, so that no core waits for the event loop
    bearer = [Depends(HTTPBearer(auto_error=False))] if token else []  # for the schema: `guarded` does the check
    app = FastAPI(
        title="lesionlab",
        version=__version__,
        description=card.notice,
        docs_url=None,  # these two pages load scripts from another host
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    async def answer(request: Request, work: Callable[[list[Upload]], Any]) -> Response:
        with intake.admit(request) as body:
            uploads = await read_uploads(request, body)
            return JSONResponse(await asyncio.get_running_loop().run_in_executor(workers, work, uploads))

    @app.post(
        "/predict", response_model=list[Answer], responses=REFUSALS, openapi_extra=UPLOAD_BODY, dependencies=bearer
    )
    async def predict(request: Request) -> Response:
        """An answer for each image, in the order sent. An unreadable or unfamiliar image is no failure."""
        return await answer(
            request, lambda uploads: [p.to_json() for p in model.stream(uploads, prevalence=prevalence)]
        )

    @app.get("/model", dependencies=bearer)
    async def model_card() -> About:
        """The model's classes, thresholds, scores and licence."""
        return about

    @app.get("/health")
    async def health() -> Health:
        """Answers at once, however busy the model is. It needs no token."""
        return Health(version=__version__)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/page/setup", include_in_schema=False)
    async def page_setup(request: Request) -> Response:
        """The page asks every few seconds, to learn of a restart."""
        same = request.headers.get("if-none-match") == edition
        return Response(status_code=304) if same else JSONResponse(setup | {"edition": edition})

    @app.post("/page/results", include_in_schema=False)
    async def results(request: Request, found: bool = False) -> Response:
        """A file that was `found` in a folder gets null if it turns out to be no image."""
        if request.headers.get("if-match", edition) != edition:
            raise HTTPException(412, "The server now runs another model.")

        def result(upload: Upload) -> dict[str, Any] | None:
            return None if found and not is_image(in_memory(upload)) else illustrated(model, upload, prevalence)

        return await answer(request, lambda uploads: list(map(result, uploads)))

    @app.post("/page/folder", include_in_schema=False)
    async def folder(request: Request) -> Response:
        with intake.admit(request, _MAX_JSON_BYTES) as body:
            return JSONResponse(await asyncio.to_thread(sifted, await read_json(body, _NAMES)))

    @app.post("/page/zip", include_in_schema=False)
    async def archive(request: Request) -> Response:
        with ExitStack() as admission:
            body = admission.enter_context(intake.admit(request, room=MAX_BYTES))
            upload, *_ = await read_uploads(request, body)
            return Unpacked(await asyncio.to_thread(zip_contents, upload), admission.pop_all())

    @app.post("/page/csv", include_in_schema=False)
    async def csv(request: Request) -> Response:
        with intake.admit(request, _MAX_JSON_BYTES) as body:
            return Response(await asyncio.to_thread(as_csv, await read_json(body, _TABLE)), media_type="text/csv")

    app.mount("/static", _Static(directory=_STATIC))
    return guarded(app, token)
