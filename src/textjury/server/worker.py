"""One worker process, from its start to its end."""

import multiprocessing
import shutil
import signal
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette

from textjury.server.app import application
from textjury.server.batcher import Batcher
from textjury.server.settings import Settings
from textjury.server.snapshots import Snapshots, Watcher


def worker(settings: Settings, snapshots: Snapshots, threads: int) -> Starlette:
    """What uvicorn calls in each process. It accepts no connection until the model is loaded."""
    batcher = Batcher(threads)

    def load() -> None:
        batcher.served = snapshots.latest()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        watcher = Watcher(snapshots.listing)
        load()
        threading.Thread(target=_stop_if_orphaned, args=[snapshots.folder], daemon=True).start()
        with watcher.calling(load):
            yield

    return application(batcher, settings, snapshots.folder, lifespan)


def _stop_if_orphaned(folder: Path) -> None:
    """A supervisor that is killed outright must not leave workers holding its port."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        shutil.rmtree(folder, ignore_errors=True)
        signal.raise_signal(signal.SIGTERM)
