"""Joining a running cluster, and what each worker asks of it."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from textjury.runtime.errors import InputError, TextJuryError

RETRIES = 3  # of work whose process or node died

_NO_USAGE_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0"}
# Ray does not confine a worker to the CPU that it grants. These tell joblib, and so textjury, and Polars.
_ONE_THREAD = {"LOKY_MAX_CPU_COUNT": "1", "POLARS_MAX_THREADS": "1"}


def worker_options(device: str = "auto") -> dict[str, Any]:
    """A worker sees only a GPU that it has reserved. With "auto", a node's workers would all take its first."""
    gpus, hidden = (1, {}) if device.startswith("cuda") else (0, {"CUDA_VISIBLE_DEVICES": ""})
    return {"num_cpus": 1, "num_gpus": gpus, "runtime_env": {"env_vars": _ONE_THREAD | _NO_USAGE_REPORTS | hidden}}


def connect(address: str) -> None:
    """Join the cluster whose head is at HOST:PORT or, with "auto", the one that this machine belongs to.

    No cluster is ever started here: that opens ports, which is for its owner to decide.
    """
    advice = "Give the head's HOST:PORT, or auto. Start the cluster first, with `ray start`."
    if address != "auto":
        parts = re.fullmatch(r"\[?([\w.:-]+)\]?:(\d{1,5})", address)
        if not parts or int(parts[2]) > 65535:
            raise InputError(f"'{address}' is not a Ray address. {advice}")
        try:
            socket.create_connection((parts[1], int(parts[2])), timeout=10).close()  # Ray would retry for minutes
        except OSError, UnicodeError:
            raise InputError(f"No Ray cluster answers at {address}. {advice}") from None
    os.environ.update(_NO_USAGE_REPORTS)
    try:
        ray.init(address, ignore_reinit_error=True, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, RayError) as error:
        raise InputError(f"Cannot join the Ray cluster ({address}): {_gist(error)}") from None


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ray wraps a worker's error in its traceback. Users should meet it as they would on one machine."""
    try:
        yield
    except RayError as error:
        cause = error.cause if isinstance(error, RayTaskError) else error
        if isinstance(cause, TextJuryError | MemoryError | OSError):
            raise cause from None
        raise TextJuryError(f"The cluster failed with {type(cause).__name__}: {_gist(cause)}") from error


def _gist(error: BaseException) -> str:
    return " ".join(str(error).split())[:500]
