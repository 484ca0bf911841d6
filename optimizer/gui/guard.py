"""Lets a request through only if it comes from the user's own page."""

from __future__ import annotations

from secrets import compare_digest

from fastapi import Request
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST = 8 * 2**20
"""The most bytes in a request's body."""
_POLICY = "script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; default-src 'none'"
_HEADERS = {
    "Content-Security-Policy": f"{_POLICY}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the query's `token`, or the first part of the path. A cookie would go to every local port."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> PlainTextResponse | None:
        headers, host = request.headers, request.headers.get("host", "").lower()
        tokens = request.query_params.get("token", ""), request.scope["path"].removeprefix("/").partition("/")[0]
        if host not in self._hosts:
            return PlainTextResponse("The Host is not this machine's loopback address.\n", 403)
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return PlainTextResponse("The request comes from another page.\n", 403)
        if not any(compare_digest(each.encode(errors="replace"), self._token) for each in tokens):
            return PlainTextResponse("Open the whole URL that `annopt gui` has printed, with its token.\n", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST:
            return PlainTextResponse(f"A request must state its length, of at most {LARGEST // 2**20} MiB.\n", 413)
        return None
