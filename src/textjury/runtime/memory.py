"""Arrays that grow with the data. They lie in memory up to a budget, and past it in mapped files.

The files have no name, so the system frees them however the process ends. They are filled by writing, never through
the map: a full disk is then an error, where a map with holes would get the process killed.
"""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import IO, Any

import numpy as np

from textjury.runtime.crew import side_by_side
from textjury.runtime.errors import TextJuryError

_SHARE = 1 / 12  # of the machine's memory. The rest serves tables, other programs, and the files' cache
_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
_USUAL_MEMORY = 16 * 2**30
_SMALL = 2**22  # bytes, not worth a file

_held: dict[int, int] = {}  # the bytes of each living array in memory


@cache
def budget() -> int:
    """In bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE if hasattr(os, "sysconf") else _USUAL_MEMORY]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # there is no container, or its limit is "max"
            limits.append(int(Path(path).read_text()))
    return int(_SHARE * min(limits))


def has_room(size: int) -> bool:
    """Whether so many more bytes would be kept in memory."""
    return size <= _SMALL or size + sum(_held.copy().values()) <= budget()


def zeros(size: int, dtype: Any) -> np.ndarray:
    if has_room(size * np.dtype(dtype).itemsize):
        return _in_memory(size, dtype)
    run = np.zeros(2**20, dtype)
    return joined((run[: size - start] for start in range(0, size, len(run))), dtype, size)


def joined(parts: Iterable[np.ndarray], dtype: Any, expected: int = 0) -> np.ndarray:
    """`np.concatenate`, holding one part at a time."""
    pile = Pile(dtype, expected)
    for part in parts:
        pile.append(part)
    return pile.array()


class Pile:
    """An array that is built from its parts. Knowing about how long it will be saves moving it."""

    def __init__(self, dtype: Any, expected: int = 0) -> None:
        self._room, self._size, self._expected = np.empty(0, dtype), 0, expected
        self._file: IO[bytes] | None = None

    def append(self, *parts: np.ndarray) -> None:
        *starts, size = accumulate(map(len, parts), initial=self._size)
        if self._file is None and size > len(self._room):
            self._move(self._expected if size <= self._expected else size + size // 2)
        if self._file is None:  # fresh memory is slow to write, so the threads share the work
            side_by_side(lambda n: np.copyto(self._room[starts[n] :][: len(parts[n])], parts[n]), range(len(parts)))
        else:
            with _plain_errors():
                self._file.writelines(np.ascontiguousarray(part, self._room.dtype).data for part in parts)
        self._size = size

    def array(self) -> np.ndarray:
        """Call it once, after the last part."""
        if self._file is None:
            return self._room[: self._size]
        with _plain_errors(), self._file as file:
            file.flush()
            return np.frombuffer(mmap.mmap(file.fileno(), 0), self._room.dtype)

    def _move(self, size: int) -> None:
        filled = self._room[: self._size]
        if has_room(size * filled.itemsize):
            self._room = _in_memory(size, filled.dtype)
        else:
            with _plain_errors():
                self._room, self._file = np.empty(0, filled.dtype), tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, _discard, self._file)
        self._size = 0
        self.append(filled)


def _in_memory(size: int, dtype: Any) -> np.ndarray:
    array = np.zeros(size, dtype)
    _held[id(array)] = array.nbytes
    weakref.finalize(array, _held.pop, id(array))
    return array


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries once more to write what found no space
        file.close()


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TextJuryError(
            f"This much data needs scratch files, and {tempfile.gettempdir()} cannot hold them ({error.strerror}). "
            "Free some space there, or set TMPDIR to a folder on a larger disk."
        ) from None
