"""The API's routes, and the OpenAPI document made from them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from textjury.server.schema import Problem


@dataclass(frozen=True)
class Operation:
    """The handler's name and docstring become the operation's name and summary."""

    path: str
    handler: Callable[[Request], Awaitable[Response]]
    takes: type | None  # None for GET
    gives: type | None  # None for plain text
    public: bool = False  # needs no API key

    @property
    def method(self) -> str:
        return "POST" if self.takes else "GET"


def document(operations: Sequence[Operation], keyed: bool) -> dict[str, Any]:
    types = [Problem, *(kind for operation in operations for kind in (operation.takes, operation.gives) if kind)]
    references, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")

    def content(kind: type | None) -> dict[str, Any]:
        return {"application/json": {"schema": references[types.index(kind)]}} if kind else {"text/plain": {}}

    def described(operation: Operation) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "operationId": operation.handler.__name__,
            "summary": operation.handler.__doc__,
            "responses": {
                "200": {"description": "Done.", "content": content(operation.gives)},
                "4XX": {"description": "Refused, for the reason given.", "content": content(Problem)},
            },
        }
        if operation.takes:
            entry["requestBody"] = {"required": True, "content": content(operation.takes)}
        if keyed and not operation.public:
            entry["security"] = [{"key": []}]
        return entry

    return {
        "openapi": "3.1.0",
        "info": {"title": "textjury", "version": version("textjury")},
        "paths": {operation.path: {operation.method.lower(): described(operation)} for operation in operations},
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }
