"""A model as the server uses it: mapped, warm, and answering in the API's terms."""

import hashlib
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from msgspec import UNSET

from textjury.model import storage
from textjury.model.explanation import explain
from textjury.model.predictions import Verdicts
from textjury.runtime.threads import thread_count
from textjury.server.schema import Candidate, Description, Prediction

_REHEARSAL = ["The payment, the game and the film were not good: why?", "Zqxjkv naïve 你好 🙂", ""]


class ServedModel:
    """`snapshot` may be replaced or deleted afterwards, but never written into."""

    def __init__(self, snapshot: Path, device: str = "auto") -> None:
        with snapshot.open("rb") as file:
            version, size = hashlib.file_digest(file, "sha256").hexdigest()[:12], file.tell()
            self.model = model = storage.load(snapshot, device=device, mapped=True)
        self.description = Description(version, size, model.multilabel, model.classes, model.summary)
        # A slow model has one worker, and a quick one a worker for each CPU.
        self._cpus, self._calls = thread_count(-1) if model.slow else 1, set[object]()
        # Kernels compile, or load from the cache, on first use. No request should wait for that.
        self.predict(_REHEARSAL, top_k=1, precision=0.5)
        for text in _REHEARSAL:
            explain(model, text)

    def predict(self, texts: list[str], top_k: int, precision: float | None) -> list[Prediction]:
        self._calls.add(call := object())
        try:
            jobs = max(1, self._cpus // len(self._calls))  # more threads than CPUs would only fight for the GIL
            parts = self.model.map_verdicts(lambda verdicts: self._read(verdicts, top_k, precision), texts, jobs)
        finally:
            self._calls.remove(call)
        return list(chain.from_iterable(parts))

    def _read(self, verdicts: Verdicts, top_k: int, precision: float | None) -> list[Prediction]:
        classes = self.model.labels
        labels = classes.plain(verdicts.chosen)
        abstained: Any = repeat(UNSET)
        top: Any = repeat(UNSET)
        if precision is not None:
            abstained = (~self.model.trusted(verdicts, precision)).tolist()
            labels = [None if unsure else label for label, unsure in zip(labels, abstained, strict=True)]
        if top_k:
            numbers, probabilities = verdicts.top(top_k)
            top = map(list, map(map, repeat(Candidate), classes.array[numbers].tolist(), probabilities.tolist()))
        return list(map(Prediction, labels, verdicts.confidence.tolist(), abstained, top))
