"""A joblib back end that runs each call as a Ray task."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ray
from joblib.parallel import ThreadingBackend
from ray import cloudpickle

from textjury.cluster.connection import RETRIES, plain_errors, worker_options

_TASKS_AT_ONCE = 32  # for each caller; Ray queues those that it has no CPU for


class RayBackend(ThreadingBackend):
    """For `joblib.parallel_config(backend=RayBackend())`. A thread here waits for each task.

    Ray's own back end fills the cluster with actors that reserve no CPU, and gives up when one of them dies.
    """

    supports_sharedmem = False

    def __init__(self, device: str = "auto", **options: Any) -> None:
        super().__init__(**options)
        self._task = ray.remote(max_retries=RETRIES, **worker_options(device))(_call)

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return _TASKS_AT_ONCE if n_jobs is not None and n_jobs < 0 else super().effective_n_jobs(n_jobs)

    def submit(self, func: Callable[[], Any], callback: Callable[..., None] | None = None) -> Any:
        return super().submit(partial(self._on_cluster, func), callback)

    def _on_cluster(self, function: Callable[[], Any]) -> Any:
        # As bytes, because Ray would hand over arrays read-only, and every kernel would be compiled again for those.
        with plain_errors():
            return cloudpickle.loads(ray.get(self._task.remote(cloudpickle.dumps(function))))


def _call(function: bytes) -> bytes:
    return cloudpickle.dumps(cloudpickle.loads(function)())
