"""Prometheus metrics, summed over the supervisor and its workers.

Each process counts in its own file, in the folder that PROMETHEUS_MULTIPROC_DIR names. The client library reads that
variable when it is first imported.
"""

from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, Info, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

_requests = Counter("textjury_requests", "Requests answered.", ["path", "status"], registry=None)
_seconds = Histogram("textjury_request_seconds", "Time taken to answer.", ["path"], registry=None, buckets=_BUCKETS)
texts = Counter("textjury_texts", "Texts given to /predict.", registry=None)
unfamiliar = Counter("textjury_unfamiliar_texts", "Texts unlike the training texts.", registry=None)
abstentions = Counter("textjury_abstentions", "Texts on which the model abstained.", registry=None)
reloads = Counter("textjury_model_reloads", "Replacements of the model file.", ["result"], registry=None)


def count_request(path: str, status: int, seconds: float) -> None:
    counter, histogram = _series(path, status)
    counter.inc()
    histogram.observe(seconds)


@cache
def _series(path: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(path, status), _seconds.labels(path)


def report(folder: Path, model_version: str) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry, str(folder))
    Info("textjury_model", "The model being served.", registry=registry).info({"version": model_version})
    return generate_latest(registry)
