"""One worker process, from its start to its end."""

import multiprocessing
import shutil
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

from starlette.types import Receive, Scope, Send

from textjury.server.app import App
from textjury.server.batcher import Batcher
from textjury.server.served import ServedModel
from textjury.server.settings import Settings
from textjury.server.snapshots import Watcher


@dataclass
class Worker:
    """The ASGI application that uvicorn sends to each process. It accepts no connection until start-up is complete."""

    settings: Settings
    snapshot: Path  # in a private folder, which also holds the metrics
    threads: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._app(scope, receive, send)
        else:
            await self._live(receive, send)

    async def _live(self, receive: Receive, send: Send) -> None:
        """ASGI's lifespan: one message asks it to start, and the next to stop."""
        await receive()
        watcher = Watcher(self.snapshot)
        self._batcher = Batcher(ServedModel(self.snapshot, self.settings.device), self.threads)
        self._app: App = App(self._batcher, self.settings, self.snapshot.parent)
        threading.Thread(target=self._stop_if_orphaned, daemon=True).start()
        with watcher.calling(self._reload):
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})

    def _reload(self) -> None:
        self._batcher.served = ServedModel(self.snapshot, self.settings.device)

    def _stop_if_orphaned(self) -> None:
        """A supervisor that is killed outright must not leave workers holding its port."""
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            shutil.rmtree(self.snapshot.parent, ignore_errors=True)
            signal.raise_signal(signal.SIGTERM)
