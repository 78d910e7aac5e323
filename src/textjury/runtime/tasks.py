"""Running long tasks side by side, with progress and cancellation. joblib may spread them over a cluster."""

import threading
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import joblib

from textjury.runtime.crew import check, crew, current, side_by_side, together
from textjury.runtime.threads import Cancelled, joblib_is_local, thread_count

Progress = Callable[[str, float, str], None]  # of a name, its fraction done and a note; called from any thread
Report = Callable[[float], None]  # of one piece's fraction done


class _Relay:
    """Passes progress on, and raises once the caller has been interrupted or another task has failed."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress, self.cancelled = progress, threading.Event()

    def __call__(self, name: str, fraction: float, note: str) -> None:
        check()
        if self.cancelled.is_set():
            raise Cancelled
        if self._progress:
            self._progress(name, fraction, note)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Relay, ()  # another process has nobody to report to


def run_tasks[Result](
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


def lead_tasks[Result](
    tasks: Sequence[Callable[[int, Progress], Result]], n_jobs: int | None, progress: Progress | None
) -> list[Result]:
    """Like `run_tasks`, for tasks that stay on this machine and `spread` their heavy pieces.

    A back end that starts workers for each caller cannot serve several at once, and gets whole tasks.
    """
    backend = joblib.parallel.get_active_backend(prefer="threads")[0]  # only this thread can see the caller's choice
    if not joblib_is_local() and not isinstance(backend, joblib.parallel.ThreadingBackend):
        return run_tasks(tasks, n_jobs, progress, in_turn=False)
    with crew(n_jobs):
        assert current.crew
        if not joblib_is_local():
            current.crew.cluster = partial(_on_cluster, backend, n_jobs)
        return together(*(partial(task, 1, _Relay(progress)) for task in tasks))


def spread[Result](pieces: Sequence[Callable[[Report], Result]], report: Report) -> list[Result]:
    """Call each `piece(report)`, on the crew's threads or its cluster. `report` hears the mean of their fractions."""
    if current.crew and current.crew.cluster:
        with current.crew.waiting():
            results = current.crew.cluster(pieces)
        report(1)
        return results
    fractions, in_order = [0.0] * len(pieces), threading.Lock()

    def advance(number: int, fraction: float) -> None:
        with in_order:
            fractions[number] = max(fractions[number], fraction)
            report(sum(fractions) / len(pieces))

    def run(number: int) -> Result:
        result = pieces[number](partial(advance, number))
        advance(number, 1)
        return result

    return side_by_side(run, range(len(pieces)))


def _on_cluster[Result](backend: Any, n_jobs: int | None, pieces: Sequence[Callable[[Report], Result]]) -> list[Result]:
    parallel = joblib.Parallel(n_jobs, copy(backend), batch_size=1)  # a back end serves one caller at a time
    return parallel(joblib.delayed(piece)(lambda _: None) for piece in pieces)
