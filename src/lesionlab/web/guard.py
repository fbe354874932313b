"""Who may talk to the server, and what a browser may do with its answers."""

import ipaddress
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Whether a name or address can only mean this computer."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def guarded(app: ASGIApp, token: str | None) -> ASGIApp:
    """The same app, behind the checks and with the headers."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = _refusal(scope, token) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send_with_headers)

    return checked


def _refusal(scope: Scope, token: str | None) -> JSONResponse | None:
    headers = Headers(scope=scope)
    host = headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    # Any site can point a name of its own at this computer. It cannot know a token.
    if token is None and not is_loopback(name if port.isdigit() else host):
        return JSONResponse({"detail": "This server answers only as localhost. Give it a token for other names."}, 400)
    if _from_another_site(scope, headers, host):
        return JSONResponse({"detail": "Requests from other sites' pages are refused."}, 403)
    public = scope["path"] in ("/", "/health") or scope["path"].startswith("/static/")
    if token is not None and not public and not _carries(headers, token):
        detail = "Send the server's token in the header `Authorization: Bearer TOKEN`."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
    return None


def _from_another_site(scope: Scope, headers: Headers, host: str) -> bool:
    if (scope["method"], scope["path"], headers.get("sec-fetch-mode")) == ("GET", "/", "navigate"):
        return False  # a link to the page
    if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return True
    return "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}")


def _carries(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())
