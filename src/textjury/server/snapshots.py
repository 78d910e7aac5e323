"""Following a model file as it is replaced.

Workers map the weights, and a mapped file that is written into (as `cp` does) crashes them. So the supervisor copies
each version to a private snapshot, tries it, and only then lists it for the workers.
"""

import logging
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from textjury.runtime.errors import ModelFileError
from textjury.runtime.limits import MAX_MODEL_BYTES
from textjury.server.served import ServedModel

log = logging.getLogger("textjury")

_POLL_SECONDS = 0.25


class Snapshots:
    """Each has a name of its own, as Windows lets no mapped file be renamed, replaced or deleted."""

    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self.listing, self._device = folder, folder / "snapshots.txt", device
        self.listing.touch()

    def latest(self) -> ServedModel:
        return ServedModel(self.folder / self._names()[-1], self._device)

    def publish(self, model: Path) -> ServedModel:
        """Make a copy of `model` the latest. If it cannot answer, raise and leave the earlier one."""
        copy = self.folder / f"{os.urandom(8).hex()}.jury"
        try:
            if model.stat().st_size > MAX_MODEL_BYTES or not model.is_file():
                raise ModelFileError(f"Cannot load {model}: it is not a file of at most {MAX_MODEL_BYTES >> 30} GiB.")
            shutil.copyfile(model, copy)
            served = ServedModel(copy, self._device)
            with self.listing.open("a") as listing:
                listing.write(f"{copy.name}\n")
            return served
        except ModelFileError as error:
            raise ModelFileError(str(error).replace(str(copy), str(model))) from None
        finally:
            kept = self._names()[-2:]  # a worker may be about to open the one before
            for path in self.folder.glob("*.jury"):
                if path.name not in kept:
                    with suppress(PermissionError):  # still mapped, on Windows. It goes next time
                        path.unlink()

    def _names(self) -> list[str]:
        return self.listing.read_text().split("\n")[:-1]


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder, locked so that systemd does not clear it out after ten days."""
    with TemporaryDirectory(prefix="textjury-", ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        if sys.platform == "linux":
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_SH)
        yield Path(folder)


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
