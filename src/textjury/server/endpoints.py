"""What each route does."""

import codecs
import re
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from textjury.model.explanation import Explanation, explain
from textjury.server import metrics
from textjury.server.batcher import Batcher
from textjury.server.openapi import Operation
from textjury.server.schema import (
    MAX_EXPLAINED_CHARACTERS,
    Description,
    ExplainRequest,
    Health,
    Prediction,
    Predictions,
    PredictRequest,
)
from textjury.server.settings import Settings

_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_HALF_A_PAIR = re.compile(b"%s(?!%s)|%s(?<!%s%s)" % (_HIGH, _LOW, _LOW, _HIGH, _LOW))


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def _decode[Body](body: bytearray, kind: type[Body]) -> Body:
    """A client that cuts a text short may leave half a surrogate pair. As in the library, it reads as "?"."""
    try:
        return msgspec.json.decode(body, type=kind)
    except msgspec.DecodeError:
        return msgspec.json.decode(_HALF_A_PAIR.sub(b"?", body.replace(rb"\\", rb"\u005c")), type=kind)


class Endpoints:
    def __init__(self, batcher: Batcher, settings: Settings, metrics_folder: Path) -> None:
        self._batcher, self._settings, self._metrics_folder = batcher, settings, metrics_folder
        self.operations = [
            Operation("/predict", self.predict, PredictRequest, Predictions),
            Operation("/explain", self.explain, ExplainRequest, Explanation),
            Operation("/model", self.describe, None, Description),
            Operation("/health", self.health, None, Health, public=True),
            Operation("/metrics", self.metrics, None, None),
        ]

    async def predict(self, request: Request) -> Response:
        """Label one text or a batch."""
        asked = await self._read(request, PredictRequest)
        if (asked.texts is None) == (asked.text is None):
            raise HTTPException(422, 'Give either "texts", a list of strings, or "text", one string.')
        texts = [asked.text] if asked.text is not None else asked.texts or []
        if len(texts) > (most := self._settings.max_batch):
            raise HTTPException(413, f"There are {len(texts):,} texts, and the limit is {most:,}. Send fewer at once.")

        def respond(predictions: list[Prediction]) -> Response:
            metrics.texts.inc(len(predictions))
            metrics.unfamiliar.inc(sum(map(attrgetter("unfamiliar"), predictions)))
            if asked.precision:
                metrics.abstentions.inc(sum(map(attrgetter("abstained"), predictions)))
            return json_response(Predictions(predictions))

        batcher = self._batcher
        if batcher.is_small(texts):
            return respond(await batcher.predict_small(texts, asked.options))
        return await batcher.in_thread(lambda: respond(batcher.served.predict(texts, asked.options)))

    async def explain(self, request: Request) -> Response:
        """The parts of a text that speak for and against a label. Offsets count Unicode code points."""
        asked = await self._read(request, ExplainRequest)
        if len(asked.text) > MAX_EXPLAINED_CHARACTERS:
            raise HTTPException(413, f"A text to explain may have at most {MAX_EXPLAINED_CHARACTERS:,} characters.")
        model = self._batcher.served.model
        return json_response(await self._batcher.in_thread(explain, model, asked.text, asked.label, asked.max_spans))

    async def describe(self, request: Request) -> Response:
        """The model's version, classes, members and validation score."""
        return json_response(self._batcher.served.description)

    async def health(self, request: Request) -> Response:
        """Answers once the model is loaded and its kernels are warm."""
        return json_response(Health("ok"))

    async def metrics(self, request: Request) -> Response:
        """Prometheus metrics, summed over all workers."""
        report = metrics.report(self._metrics_folder, self._batcher.served.description.version)
        return Response(report, media_type=CONTENT_TYPE_LATEST)

    async def _read[Body](self, request: Request, kind: type[Body]) -> Body:
        body = bytearray()
        self._check_size(int(request.headers.get("content-length", 0)))
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "Compressed bodies are not supported. Send plain JSON.")
        try:
            async for chunk in request.stream():
                self._check_size(len(body) + len(chunk))
                body += chunk
            return _decode(body.removeprefix(codecs.BOM_UTF8), kind)
        except ClientDisconnect:
            raise HTTPException(400, "The body was cut short.") from None
        except UnicodeError:
            raise HTTPException(400, "The body is not UTF-8.") from None
        except msgspec.ValidationError as error:
            raise HTTPException(422, f"{error!s:.300}.") from None
        except msgspec.DecodeError as error:
            raise HTTPException(400, f'The body must be JSON, such as {{"text": "Hello"}}. {error}.') from None

    def _check_size(self, size: int) -> None:
        if size > (most := self._settings.max_body):
            raise HTTPException(413, f"The body is larger than the limit of {most:,} bytes. Send fewer texts at once.")
