"""Serves the page, and each method of a workbench as `POST api/NAME` with its arguments as a JSON object."""

from __future__ import annotations

import json
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError, validate_call

import optimizer
from optimizer.frontend.isolation import Bug
from optimizer.gui.guard import Guard

_PAGE = Path(__file__).with_name("page")
_METHODS = (
    *("overview", "reload", "scan", "last_listing", "view", "steering", "pictures", "matrices", "spy"),
    *("save_schedules", "apply", "revert", "verify", "benchmark", "tune"),
    *("annotation_files", "annotation", "lint", "test", "freed", "save_annotation"),
)


class Server:
    """It listens from the start, so its URL can be opened at once."""

    def __init__(self, bench: optimizer.Workbench, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise optimizer.InputError(f"--port {port}", 0, f"cannot listen there: {error.strerror}") from None
        token, port = secrets.token_hex(24), self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        self._config = uvicorn.Config(
            Guard(_application(bench, token), token, port),
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )

    def run(self) -> None:
        """Until a signal ends it."""
        uvicorn.Server(self._config).run([self._socket])


def _application(bench: optimizer.Workbench, token: str) -> FastAPI:
    def status(kind: str) -> object:
        return bench.tasks.get(kind)

    def cancel(kind: str) -> object:
        return (task := bench.tasks.get(kind)) and task.cancel()

    methods: dict[str, Callable[..., object]] = {name: getattr(bench, name) for name in _METHODS}
    methods = {name: validate_call(each) for name, each in (methods | {"status": status, "cancel": cancel}).items()}
    app = FastAPI(openapi_url=None)

    @app.get("/")
    def page() -> Response:
        modules = "".join(f'<link rel="modulepreload" href="/{token}/{each.name}">' for each in _PAGE.glob("*.js"))
        return HTMLResponse((_PAGE / "index.html").read_text(encoding="utf-8").format(token=token, modules=modules))

    @app.post(f"/{token}/api/{{name}}")
    def call(name: str, arguments: dict[str, Any]) -> Response:
        if name not in methods:
            return _json({"error": f"there is no action `{name}`"}, 404)
        try:
            return _json(methods[name](**arguments))
        except optimizer.InputError as error:
            return _json({"error": str(error)}, 400)
        except ValidationError as error:
            first = error.errors()[0]
            return _json({"error": f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}"}, 422)
        except RecursionError:
            return _json({"error": "the arguments are nested too deeply"}, 422)

    @app.exception_handler(RequestValidationError)
    def unreadable(*_: object) -> Response:
        """The usual answer quotes the body, which may not be text."""
        return _json({"error": "the body must be a JSON object"}, 422)

    @app.exception_handler(Exception)
    def bug(_: object, error: Exception) -> Response:
        return _json({"error": str(Bug.of(error))}, 500)

    app.mount(f"/{token}", StaticFiles(directory=_PAGE))
    return app


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, default=_plain, separators=(",", ":")), status, media_type="application/json")


def _plain(value: object) -> object:
    if isinstance(value, optimizer.Task):
        return value.status
    return str(value) if isinstance(value, Path | Exception) else vars(value)
