"""Predicting a folder of shards with Ray Data.

Each shard goes through the reader and the writer of a single machine, so its answers are the same. Its file appears
whole or not at all, so Ray can run a dead worker's shard again without losing or repeating a row.
"""

import json
import logging
import os
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import polars as pl
import ray
import ray.data

from textjury.cluster.connection import RETRIES, connect, plain_errors, worker_options
from textjury.cluster.shards import check_folder, find_shards, staged
from textjury.data.columns import ColumnFinder
from textjury.data.names import counted
from textjury.data.predictions import Predictor
from textjury.data.reader import Reader
from textjury.data.source import OutputFormat, Source
from textjury.runtime.errors import InputError, TextJuryError

log = logging.getLogger("textjury")


def predict_shards(
    address: str,
    data: Source,
    output: Path | None,
    output_format: OutputFormat | None,
    predictor_for: Callable[[pl.DataFrame, Source], Predictor],
    progress: Callable[[str, float, str], None],
) -> None:
    """`predictor_for(batch, source)` is given the first shard's first rows, and its columns hold for every shard."""
    if output is None:
        raise InputError("With --ray, name a folder for the answers with -o.")
    shards = find_shards(data, output_format)
    check_folder(output, shards, data.path)
    first = replace(data, path=next(iter(shards)))
    predictor = replace(predictor_for(next(iter(Reader(first))), first), n_jobs=1)
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # or Ray Data's own actors draw a false alarm on every run
    connect(address)
    _configure_ray_data()
    with staged(output, list(shards.values())) as folder, plain_errors():
        jobs = [(replace(data, path=path), folder / name) for path, name in shards.items()]
        largest_first = sorted(range(len(jobs)), key=lambda number: -jobs[number][0].path.stat().st_size)
        workers = max(1, min(len(jobs), int(ray.cluster_resources().get("CPU", 0))))
        reports = ray.data.from_items(largest_first, override_num_blocks=len(jobs)).map(
            _ShardWriter,
            fn_constructor_args=(ray.put((predictor, jobs)),),
            compute=ray.data.ActorPoolStrategy(
                min_size=1, initial_size=workers, max_size=workers, max_tasks_in_flight_per_actor=1
            ),
            **worker_options(),
        )
        for done, report in enumerate(reports.iter_rows(), 1):
            if report["error"]:
                raise TextJuryError(report["error"])
            for level, message in json.loads(report["messages"]):
                log.log(level, "%s: %s", jobs[report["item"]][0].path.name, message)
            progress("predicting", done / len(jobs), counted(done, "shard"))
    log.info("Wrote %s to %s.", counted(len(jobs), "shard"), output)


class _ShardWriter:
    """One for each worker. The workers of a node share the model's arrays, in Ray's object store."""

    def __init__(self, work: "ray.ObjectRef[tuple[Predictor, list[tuple[Source, Path]]]]") -> None:
        self._predictor, self._jobs = ray.get(work)

    def __call__(self, row: dict[str, int]) -> dict[str, Any]:
        """What the user should hear comes back as data, without Ray's tracebacks."""
        error, messages = "", BufferingHandler(capacity=10_000)
        log.setLevel(logging.INFO)
        log.addHandler(messages)
        try:
            self._write(*self._jobs[row["item"]])
        except (TextJuryError, OSError) as failure:
            error = str(failure)
        finally:
            log.removeHandler(messages)
        said = [(record.levelno, record.getMessage()) for record in messages.buffer]
        return {"item": row["item"], "error": error, "messages": json.dumps(said)}

    def _write(self, source: Source, target: Path) -> None:
        if not (source.path.exists() and target.parent.exists()):
            raise InputError("A node cannot see DATA or the output folder. Mount both at the same paths on every node.")
        with target.with_name(f".{target.name}.tries").open("ab") as tries:  # Ray Data would try again for ever
            if tries.tell() > RETRIES:
                raise InputError(f"{tries.tell()} workers died on {source}. They may need more memory.")
            tries.write(b".")
        batches = iter(Reader(source))
        first, known = next(batches), self._predictor
        finder = ColumnFinder(first, source)
        replace(known, text=finder.text(known.text)).write(chain([first], batches), target)


def _configure_ray_data() -> None:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = RETRIES
    context.execution_no_progress_timeout_s = -1  # a large shard can take a slow model hours
    logging.getLogger("ray.data").setLevel(logging.ERROR)
