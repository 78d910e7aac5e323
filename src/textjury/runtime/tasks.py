"""Running long tasks side by side, with progress and cancellation. joblib may spread them over a cluster."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import joblib

from textjury.runtime.threads import Cancelled, joblib_is_local, thread_count

Result = TypeVar("Result")
Progress = Callable[[str, float, str], None]  # of a name, its fraction done and a note; called from any thread


class _Relay:
    """Passes progress on, and raises once the caller has been interrupted or another task has failed."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress, self.cancelled = progress, threading.Event()

    def __call__(self, name: str, fraction: float, note: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        if self._progress:
            self._progress(name, fraction, note)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Relay, ()  # another process has nobody to report to


def run_tasks(
    tasks: Sequence[Callable[[int, Progress], Result]], n_jobs: int | None, progress: Progress | None, *, in_turn: bool
) -> list[Result]:
    """Call each `task(threads, progress)`. With `in_turn`, those on this machine run one by one, with every thread."""
    jobs, threads, relay = n_jobs if len(tasks) > 1 else 1, 1, _Relay(progress)
    if joblib_is_local():
        jobs = 1 if in_turn else max(1, min(thread_count(n_jobs), len(tasks)))
        threads = thread_count(n_jobs) // jobs
    try:
        return joblib.Parallel(jobs, prefer="threads", batch_size=1)(
            joblib.delayed(task)(threads, relay) for task in tasks
        )
    finally:
        relay.cancelled.set()
