"""Lets in only the owner's own page: not other users of the machine, and not other sites."""

import re
import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

LOOPBACK = "127.0.0.1"

# With any port, since an SSH tunnel may start at another one.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(key: str) -> Middleware:
    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        if refusal := _refusal(request, key):
            raise web.HTTPForbidden(text=refusal)
        return await handler(request)

    return guarded


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _refusal(request: web.Request, key: str) -> str | None:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    if not _OWN_HOST.fullmatch(host):
        return f"This page answers only at {LOOPBACK} and localhost."
    from_elsewhere = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    follows_a_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    if origin not in (None, f"http://{host}") or (from_elsewhere and not follows_a_link):
        return "This page takes no requests from other sites."
    given = request.path.removeprefix("/").partition("/")[0]
    if not secrets.compare_digest(given.encode(errors="replace"), key.encode()):
        return "Open the whole address that `reviewflow ui` printed. It is new at each start."
    return None
