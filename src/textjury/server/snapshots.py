"""Following a model file as it is replaced.

Workers map the weights, and a mapped file that is written into (as `cp` does) crashes them. So the supervisor copies
each version to a private snapshot, tries it, and only then renames it to where the workers look.
"""

import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from textjury.runtime.errors import ModelFileError
from textjury.runtime.limits import MAX_MODEL_BYTES
from textjury.server.served import ServedModel

log = logging.getLogger("textjury")

_POLL_SECONDS = 0.25


def publish(model: Path, snapshot: Path, device: str) -> ServedModel:
    """Make a copy of `model` the snapshot. If it cannot answer, raise and leave the earlier snapshot."""
    draft = snapshot.with_suffix(".draft")
    try:
        if model.stat().st_size > MAX_MODEL_BYTES or not model.is_file():
            raise ModelFileError(f"Cannot load {model}: it is not a file of at most {MAX_MODEL_BYTES >> 30} GiB.")
        shutil.copyfile(model, draft)
        served = ServedModel(draft, device)
        draft.replace(snapshot)
        return served
    except ModelFileError as error:
        raise ModelFileError(str(error).replace(str(draft), str(model))) from None
    finally:
        draft.unlink(missing_ok=True)


class Watcher:
    """Make it before the file is first read, so that no change slips by.

    It polls, because change notices miss network file systems and the swapped links of mounted volumes.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._handled = self._latest = self._state()

    def has_changed(self) -> bool:
        """True once for each new version, when it has stood still from one call to the next."""
        earlier, self._latest = self._latest, self._state()
        if self._latest is None or self._latest != earlier or self._latest == self._handled:
            return False
        self._handled = self._latest
        return True

    @contextmanager
    def calling(self, reload: Callable[[], None]) -> Iterator[None]:
        """Within the block, a thread calls `reload` for each new version, and logs those that it refuses."""
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(_POLL_SECONDS):
                try:
                    if self.has_changed():
                        reload()
                except Exception as error:
                    log.warning("The earlier model stays in service. %s", error)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _state(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None
