"""Predicting a folder of shards with Ray Data.

Each shard goes through the reader and the writer of a single machine, so its answers are the same. Its file appears
whole or not at all, so Ray can run a dead worker's shard again without losing or repeating a row.
"""

import json
import logging
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import ray
import ray.data

from textjury.cluster.connection import RETRIES, connect, plain_errors, worker_options
from textjury.data.predictions import Predictor
from textjury.data.shards import Shard
from textjury.runtime.errors import InputError, TextJuryError

log = logging.getLogger("textjury")


def on_cluster(address: str, predictor: Predictor, shards: list[Shard]) -> Iterator[Counter[str]]:
    """Write the shards, and give the counts of each as it is finished."""
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # or Ray Data's own actors draw a false alarm on every run
    connect(address)
    _configure_ray_data()
    tries = shards[0].receipt.with_name(f"tries-{os.urandom(8).hex()}")
    try:
        with plain_errors():
            largest_first = sorted(range(len(shards)), key=lambda number: -shards[number].source.path.stat().st_size)
            workers = max(1, min(len(shards), int(ray.cluster_resources().get("CPU", 0))))
            reports = ray.data.from_items(largest_first, override_num_blocks=len(shards)).map(
                _ShardWriter,
                fn_constructor_args=(ray.put((replace(predictor, n_jobs=1), shards, tries)),),
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, initial_size=workers, max_size=workers, max_tasks_in_flight_per_actor=1
                ),
                **worker_options(),
            )
            for report in reports.iter_rows():
                if report["error"]:
                    raise TextJuryError(report["error"])
                for level, message in json.loads(report["messages"]):
                    log.log(level, "%s", message)
                yield Counter(json.loads(report["counts"]))
    finally:
        shutil.rmtree(tries, ignore_errors=True)


class _ShardWriter:
    """One for each worker. The workers of a node share the model's arrays, in Ray's object store."""

    def __init__(self, work: ray.ObjectRef[tuple[Predictor, list[Shard], Path]]) -> None:
        self._predictor, self._shards, self._tries = ray.get(work)

    def __call__(self, row: dict[str, int]) -> dict[str, Any]:
        """What the user should hear comes back as data, without Ray's tracebacks."""
        error, counts, messages = "", Counter[str](), BufferingHandler(capacity=10_000)
        log.setLevel(logging.INFO)
        log.addHandler(messages)
        try:
            counts = self._write(row["item"])
        except (TextJuryError, OSError) as failure:
            error = str(failure)
        finally:
            log.removeHandler(messages)
        said = [(record.levelno, record.getMessage()) for record in messages.buffer]
        return {"error": error, "messages": json.dumps(said), "counts": json.dumps(counts)}

    def _write(self, number: int) -> Counter[str]:
        shard = self._shards[number]
        if not (shard.source.path.exists() and shard.target.parent.exists()):
            raise InputError("A node cannot see DATA or the output folder. Mount both at the same paths on every node.")
        # Ray Data would try again for ever. Each try leaves a file, as object storage cannot add to one.
        marks = [self._tries / f"{number}.{attempt}" for attempt in range(RETRIES + 1)]
        if (mark := next((mark for mark in marks if not mark.exists()), None)) is None:
            raise InputError(f"{len(marks)} workers died on {shard.source}. They may need more memory.")
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_bytes(b"")
        return shard.write(self._predictor)


def _configure_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = RETRIES
    context.execution_no_progress_timeout_s = -1  # a large shard can take a slow model hours
    logging.getLogger("ray.data").setLevel(logging.ERROR)
