"""Writing a file so that a failure loses nothing."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from textjury.runtime.errors import InputError

_OPEN_FILES = Path("/proc/self/fd")
_CANNOT_RENAME = (errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EXDEV)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `atomic_write` could not write, before any work is spent on its content."""
    path = Path(path)
    try:
        if path.is_dir():
            raise OSError(errno.EISDIR, "it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "it is read-only")
        if not _is_stream(path):
            with _draft(path.resolve()):
                pass
    except FileNotFoundError:
        raise InputError(f"Cannot write {path}: the folder {path.resolve().parent} does not exist.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block succeeds.

    An earlier file keeps its permissions, and a symbolic link is followed. Devices and pipes are written directly.
    """
    path = Path(path)
    check_writable(path)
    try:
        with path.open("ab") if _is_stream(path) else _replacement(path.resolve()) as file:
            yield file
    except OSError as error:
        if error.errno and not error.filename:  # a failed write does not say where
            error.filename = str(path)
        raise


@contextmanager
def _replacement(target: Path) -> Iterator[BinaryIO]:
    with _draft(target) as (file, name):
        if target.exists() and os.name == "posix":
            mode = stat.S_IMODE(target.stat().st_mode)
            if mode != stat.S_IMODE(os.fstat(file.fileno()).st_mode):  # mounted object storage has one mode for all
                os.fchmod(file.fileno(), mode)
        yield file
        file.flush()
        os.fsync(file.fileno())
        if not name.exists():
            # Any `src_dir_fd` selects linkat(), the only call that follows this kind of link.
            os.link(_OPEN_FILES / str(file.fileno()), name, src_dir_fd=file.fileno())
        file.close()
        try:
            name.replace(target)
        except OSError as error:
            if error.errno not in _CANNOT_RENAME:
                raise
            shutil.copyfile(name, target)  # on object storage, a file appears only once it is closed


def _is_stream(path: Path) -> bool:
    # /dev/stdout may lead to a regular file, which the shell has open: replacing it would lose what else goes there.
    return (path.exists() and not path.is_file()) or path.as_posix().startswith(("/dev/std", "/dev/fd/"))


@contextmanager
def _draft(target: Path) -> Iterator[tuple[BinaryIO, Path]]:
    """A new file beside `target`, and its temporary name. On Linux it is nameless, so even a kill leaves nothing."""
    name = target.with_name(f".textjury-{os.urandom(8).hex()}.tmp")
    try:
        with _open_nameless(target.parent) or name.open("xb") as file:
            yield file, name
    finally:
        with suppress(OSError):
            name.unlink()


def _open_nameless(folder: Path) -> BinaryIO | None:
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):  # not every file system has them
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
