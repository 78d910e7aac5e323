"""The Starlette application: its routes, and how each request is checked, answered and counted."""

import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Lifespan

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


Handler = Callable[[Request], Awaitable[Response]]


def application(
    batcher: Batcher, settings: Settings, metrics_folder: Path, lifespan: Lifespan | None = None
) -> Starlette:
    operations = Endpoints(batcher, settings, metrics_folder).operations
    paths = [operation.path for operation in operations]
    # These say nothing about the model, so anyone may have them.
    public = {
        path: Response((files(__package__) / "page" / name).read_bytes(), 200, _PAGE_HEADERS, kind)
        for path, (name, kind) in _PAGE.items()
    } | {"/openapi.json": json_response(openapi.document(operations, keyed=settings.api_key is not None))}

    async def send_file(request: Request) -> Response:
        return public[request.scope["path"]]

    async def misdirected(request: Request, refusal: Any) -> Response:
        path = request.scope["path"]
        # A path that a client made up may hold its text, and would make a new series each time.
        metrics.count_request(path if path in paths else "other", refusal.status_code, 0)
        if refusal.status_code == 404:
            return json_response(Problem(f"There is no such path. Try {', '.join(paths)} or /openapi.json."), 404)
        allowed = min(refusal.headers["Allow"].split(", "))  # GET, not HEAD
        return json_response(Problem(f"{path} takes {allowed}."), 405, refusal.headers)

    routes = [
        Route(one.path, _guarded(one.handler, one.path, None if one.public else settings), methods=[one.method])
        for one in operations
    ] + [Route(path, _guarded(send_file, "other", None)) for path in public]
    app = Starlette(routes=routes, exception_handlers={404: misdirected, 405: misdirected}, lifespan=lifespan)
    app.router.redirect_slashes = False
    return app


def _guarded(handler: Handler, name: str, access: Settings | None) -> Handler:
    async def answer(request: Request) -> Response:
        start = time.perf_counter()
        try:
            if access:
                check_request(request.method, dict(request.scope["headers"]), access)
            response = await handler(request)
        except HTTPException as refusal:
            response = json_response(Problem(refusal.detail), refusal.status_code, refusal.headers)
        except InputError as error:
            response = json_response(Problem(f"{error!s:.300}"), 422)
        except Exception as error:
            # Starlette would log the error's message, which may quote the user's text.
            where = traceback.extract_tb(error.__traceback__)[-1]
            log.error("%s failed with %s at %s:%s.", name, type(error).__name__, where.filename, where.lineno)
            response = json_response(Problem("The server failed. Its log says where."), 500)
        metrics.count_request(name, response.status_code, time.perf_counter() - start)
        return response

    return answer
