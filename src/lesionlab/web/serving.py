"""Starting the server."""

import errno
import os
import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import uvicorn
from starlette.types import ASGIApp

from lesionlab.console import remark
from lesionlab.errors import LesionlabError, UsageError
from lesionlab.host import quiet
from lesionlab.model.prevalence import Prevalence
from lesionlab.model.session import Model, load_model
from lesionlab.web.app import create_app
from lesionlab.web.guard import is_loopback


def serve(
    model: str | Path | Model | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    prevalence: Prevalence = None,
) -> None:
    """Serve the page and the API until interrupted.

    Args:
        model, prevalence: As for `predict`.
        host, port: Where to listen. Port 0 takes any free port.
        token: What clients must send; or else `LESIONLAB_TOKEN`. Beyond loopback, one is generated if need be.

    Example:
        serve("runs/quick", port=8080)
    """
    given = _given_token(token)
    with listen(host, port) as listener, quiet("uvicorn.error", "uvicorn.access", "uvicorn.asgi"):
        address, port = listener.getsockname()[:2]
        token = given or (None if is_loopback(address) else secrets.token_urlsafe(24))
        loaded = load_model(model)
        server = create_server(create_app(loaded, token=token, prevalence=prevalence))
        name = "localhost" if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
        # A fragment never leaves the browser. A token of the user's own is not printed, so it reaches no log.
        fragment = f"#token={quote(token)}" if token and not given else ""
        remark(f"Open http://{name}:{port}/{fragment} in a browser. Press Ctrl+C to stop.")
        if not is_loopback(address):
            remark(
                "Other computers can connect, under this one's name and with the token. "
                "Plain HTTP is not encrypted: beyond a network that you trust, put an HTTPS proxy in front."
            )
        remark(loaded.card.notice)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def create_server(app: ASGIApp) -> uvicorn.Server:
    """A server that logs nothing about requests."""
    # uvicorn's own configuration of logging would close the host's handlers.
    silent: dict[str, Any] = {"log_config": None, "log_level": "error", "access_log": False}
    return uvicorn.Server(uvicorn.Config(app, server_header=False, lifespan="off", ws="none", **silent))


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or an error that names the option to change."""
    if not 0 <= port <= 65535:
        raise UsageError(f"--port must be from 0 to 65535, not {port}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]") or "127.0.0.1", port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise LesionlabError(
                f"Port {port} is in use. Stop the program on it, or pick another with --port."
            ) from error
        raise UsageError(f"Cannot listen there: {error.strerror}. Check --host and --port.") from error
    # Without this, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _given_token(token: str | None) -> str | None:
    token = (token or os.environ.get("LESIONLAB_TOKEN", "")).strip()
    if not re.fullmatch("[!-~]*", token):
        raise UsageError("A token may hold only ASCII letters, digits and punctuation, with no spaces.")
    return token or None
