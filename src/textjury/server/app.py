"""The ASGI application: every request is routed, checked, answered and counted here."""

import logging
import time
import traceback
from importlib.resources import files
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from textjury.runtime.errors import InputError
from textjury.server import metrics, openapi
from textjury.server.access import check_request
from textjury.server.batcher import Batcher
from textjury.server.endpoints import Endpoints, json_response
from textjury.server.schema import Problem
from textjury.server.settings import Settings

log = logging.getLogger("textjury")

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class App:
    def __init__(self, batcher: Batcher, settings: Settings, metrics_folder: Path) -> None:
        self._settings = settings
        operations = Endpoints(batcher, settings, metrics_folder).operations
        self._operations = {operation.path: operation for operation in operations}
        # These say nothing about the model, so anyone may have them.
        self._files = {
            path: Response((files(__package__) / "page" / name).read_bytes(), 200, _PAGE_HEADERS, kind)
            for path, (name, kind) in _PAGE.items()
        } | {"/openapi.json": json_response(openapi.document(operations, keyed=settings.api_key is not None))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, path = time.perf_counter(), scope["path"]
        # A path that a client made up may hold its text, and would make a new series each time.
        route = path if path in self._operations else "other"
        try:
            response = await self._answer(Request(scope, receive))
        except HTTPException as refusal:
            response = json_response(Problem(refusal.detail), refusal.status_code)
            response.headers.update(refusal.headers or {})
        except InputError as error:
            response = json_response(Problem(f"{error!s:.300}"), 422)
        except Exception as error:
            # Without the error's message, which may quote the user's text.
            where = traceback.extract_tb(error.__traceback__)[-1]
            log.error("%s failed with %s at %s:%s.", route, type(error).__name__, where.filename, where.lineno)
            response = json_response(Problem("The server failed. Its log says where."), 500)
        metrics.count_request(route, response.status_code, time.perf_counter() - start)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        path, method = request.scope["path"], "GET" if request.method == "HEAD" else request.method
        operation = self._operations.get(path)
        if operation is None and path not in self._files:
            raise HTTPException(404, f"There is no such path. Try {', '.join(self._operations)} or /openapi.json.")
        if method != (allowed := operation.method if operation else "GET"):
            raise HTTPException(405, f"{path} takes {allowed}.", {"Allow": allowed})
        if operation is None:
            return self._files[path]
        if not operation.public:
            check_request(method, dict(request.scope["headers"]), self._settings)
        return await operation.handler(request)
