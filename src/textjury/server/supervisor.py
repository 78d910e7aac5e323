"""The process that `textjury serve` starts: it holds the port, follows the model file and keeps the workers alive."""

import logging
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from textjury.runtime.errors import InputError, TextJuryError
from textjury.runtime.threads import thread_count
from textjury.server.access import check_exposure
from textjury.server.settings import Settings
from textjury.server.snapshots import Snapshots, Watcher, private_folder

log = logging.getLogger("textjury")

_MOST_WORKERS_UNASKED = 4


def serve(model: Path, settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the folder is removed even during start-up
    with _bind(settings) as listener, private_folder() as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)  # before these imports, which read it
        from textjury.server import metrics
        from textjury.server.worker import worker

        snapshots, watcher = Snapshots(folder, settings.device), Watcher(model)
        slow = snapshots.publish(model).model.slow
        cpus = thread_count(-1)
        # A network would be built again in every worker, so it gets threads instead.
        workers = settings.workers or (1 if slow else min(cpus, _MOST_WORKERS_UNASKED))
        loaded, refused = metrics.reloads.labels("loaded"), metrics.reloads.labels("refused")

        def reload() -> None:
            with refused.count_exceptions():
                version = snapshots.publish(model).description.version
            loaded.inc()
            log.info("Loaded the new %s (version %s).", model, version)

        config = uvicorn.Config(
            partial(worker, settings, snapshots, threads=max(2, cpus // workers)),
            factory=True,
            workers=workers,
            interface="asgi3",
            lifespan="on",
            ws="none",
            log_level="warning",
            access_log=False,  # a query string may hold a user's text
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than the usual load balancer's
            timeout_lame_duck=1,  # so that requests already on their way are not met by a closed connection
            timeout_graceful_shutdown=30,
            timeout_worker_healthcheck=60,
        )
        listener.listen(config.backlog)
        log.info("Serving %s at %s with %d worker%s.", model, _url(listener), workers, "s" * (workers > 1))
        with watcher.calling(reload):
            _Workers(config, [listener]).run()


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        self.sockets[0].close()  # or new connections would queue here, unanswered, while the workers finish
        super().terminate_all()

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise TextJuryError("A worker could not start.")


def _bind(settings: Settings) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host.strip("[]"), settings.port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        check_exposure(str(address[0]), settings)
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "that is not a host name"
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {reason}. Try another --port or --host."
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
