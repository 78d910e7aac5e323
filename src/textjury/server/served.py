"""A model as the server uses it: mapped, warm, and answering in the API's terms."""

import hashlib
from functools import partial
from itertools import chain, repeat, starmap
from pathlib import Path
from typing import Any

from msgspec import UNSET

from textjury.model import storage
from textjury.model.predictions import Predictions
from textjury.model.rehearsal import rehearse
from textjury.runtime.threads import thread_count
from textjury.server.schema import Candidate, Description, Options, Prediction


class ServedModel:
    """`snapshot` may be replaced or deleted afterwards, but never written into."""

    def __init__(self, snapshot: Path, device: str = "auto") -> None:
        with snapshot.open("rb") as file:
            version, size = hashlib.file_digest(file, "sha256").hexdigest()[:12], file.tell()
            self.model = model = storage.load(snapshot, device=device, mapped=True)
        self.description = Description(version, size, model.multilabel, model.classes, model.summary)
        # A slow model has one worker, and a quick one a worker for each CPU.
        self._cpus, self._calls = thread_count(-1) if model.slow else 1, set[object]()
        rehearse(model)

    def predict(self, texts: list[str], options: Options) -> list[Prediction]:
        rule = self.model.rule(options.precision, dict(options.thresholds), dict(options.recall))
        self._calls.add(call := object())
        try:
            jobs = max(1, self._cpus // len(self._calls))  # more threads than CPUs would only fight for the GIL
            parts = self.model.map_predictions(partial(_in_api_terms, options.top_k), texts, jobs, rule)
        finally:
            self._calls.remove(call)
        return list(chain.from_iterable(parts))


def _in_api_terms(top_k: int, predictions: Predictions) -> list[Prediction]:
    abstained: Any = repeat(UNSET) if predictions.abstained is None else predictions.abstained.tolist()
    top: Any = [list(starmap(Candidate, own)) for own in predictions.top_labels(top_k)] if top_k else repeat(UNSET)
    confidence, unfamiliar = predictions.confidence.tolist(), predictions.unfamiliar.tolist()
    return list(map(Prediction, predictions.labels(), confidence, unfamiliar, abstained, top, strict=False))
