"""Fitting members side by side. joblib does the scheduling, so its other back ends spread them over a cluster."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np

from textjury.methods.base import Method, Task
from textjury.runtime.arrays import Arrays
from textjury.runtime.errors import InputError
from textjury.runtime.threads import Cancelled, joblib_is_local, thread_count

Progress = Callable[[str, float, str], None]


@dataclass(frozen=True)
class Fitted:
    arrays: Arrays
    held_out_scores: np.ndarray  # of every held-out set, in order
    trial_arrays: Arrays  # fitted without the last held-out set; kept only on request


class _Reporter:
    """Turns the progress of each of a member's fits into progress overall."""

    def __init__(self, name: str, fits: int, progress: Progress | None, cancelled: threading.Event | None) -> None:
        self._name, self._fits, self._progress, self._cancelled = name, fits, progress, cancelled
        self._finished, self._latest = 0, 0.0

    def __call__(self, fraction: float, note: str = "") -> None:
        if self._cancelled and self._cancelled.is_set():
            raise Cancelled
        self._finished += fraction < self._latest  # a new fit has begun
        self._latest = fraction
        if self._progress:
            self._progress(self._name, min((self._finished + fraction) / self._fits, 1), note)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reporter, (self._name, self._fits, None, None)  # another process has nobody to report to

    def finish(self) -> None:
        self._finished = self._fits
        self(1)


def fit_members(
    members: Sequence[tuple[str, Method, Task]],
    held_out_sets: Sequence[np.ndarray],
    *,
    keep_trials: bool,
    n_jobs: int | None,
    progress: Progress | None,
) -> list[Fitted]:
    cancelled, results = threading.Event(), dict[int, Fitted]()
    longest_first = sorted(range(len(members)), key=lambda n: -members[n][1].cost(members[n][2]))
    # On this machine, slow members take turns with every thread. On a cluster, they spread out like the others.
    local = joblib_is_local()
    alone = [number for number in longest_first if local and members[number][1].slow]
    together = [number for number in longest_first if number not in alone]
    try:
        for numbers, jobs, threads in [(together, n_jobs, 1), (alone, 1, thread_count(n_jobs))]:
            calls = []
            for name, method, task in (members[number] for number in numbers):
                report = _Reporter(name, len(held_out_sets) + 1, progress, cancelled)
                task = replace(task, threads=threads, report=report)
                calls.append(joblib.delayed(_fit)(method, task, report, held_out_sets, keep_trials))
            parallel = joblib.Parallel(jobs if len(calls) > 1 else 1, prefer="threads", batch_size=1)
            results.update(zip(numbers, parallel(calls), strict=True))
    finally:
        cancelled.set()
    return [results[number] for number in range(len(members))]


def _fit(
    method: Method, task: Task, report: _Reporter, held_out_sets: Sequence[np.ndarray], keep_trial: bool
) -> Fitted:
    learner, rows = method.learner(task), np.flatnonzero(task.targets.weights)
    splits = [(np.setdiff1d(rows, held_out, assume_unique=True), held_out) for held_out in held_out_sets]
    if splits:
        # A bootstrap sample of a handful of rows can lie wholly in one held-out set.
        scores = learner.validate([(kept if len(kept) else rows, held_out) for kept, held_out in splits])
        trial = learner.arrays() if keep_trial else {}
        learner.refit(rows)
    else:
        scores, trial = learner.fit(rows, rows[:0]), {}
    arrays = learner.arrays()
    if not all(np.isfinite(array).all() for array in [scores, *arrays.values()] if array.dtype.kind == "f"):
        raise InputError(f"training {method.name} diverged: lower its learning rate")
    report.finish()
    return Fitted(arrays, scores, trial)
