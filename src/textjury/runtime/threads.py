"""Running kernels side by side. Pools live for one call, so a forked process inherits none."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from numbers import Integral

import numpy as np

from textjury.runtime.errors import InputError


def thread_count(n_jobs: int | None) -> int:
    """As in scikit-learn: -1 is every CPU that this process may use, -2 all but one, and None is one."""
    if not isinstance(n_jobs, Integral | None) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all of them, not {n_jobs!r}")
    if n_jobs is None or n_jobs > 0:
        return n_jobs or 1
    import joblib  # slow to import, and knows about container quotas

    return max(1, joblib.cpu_count() + 1 + n_jobs)


class Cancelled(Exception):
    """Ends a thread's work once the caller has been interrupted, or another thread has failed."""


def joblib_is_local() -> bool:
    """Whether joblib will use threads, as it does unless the caller has chosen a back end such as a cluster."""
    import joblib

    return getattr(joblib.parallel.get_active_backend(prefer="threads")[0], "supports_sharedmem", False)


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    if len(items) < 2 or (threads := thread_count(n_jobs)) == 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a slow item


def slices_of_work(costs: np.ndarray, budget: float) -> list[slice]:
    """Cut items into consecutive runs that each cost about `budget`. There is always at least one run."""
    spent = np.cumsum(costs)
    if not len(spent) or spent[-1] <= budget:
        return [slice(0, len(spent))]
    cuts = np.flatnonzero(np.diff(spent // budget)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(spent)])]
