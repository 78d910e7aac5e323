"""Keeping compiled kernels on disk. A file holds all that its kernel calls, so none depends on another.

Numba's own cache is of no use when read-only, fails on a damaged file or a full disk, misses edits to other source
files, and serves a single model of processor. This takes its place.
"""

import hashlib
import inspect
import pickle
import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.misc.appdirs import user_cache_dir

from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write, check_writable
from textjury.runtime.simd import processor, processor_has

config: Any = numba.config  # its stubs lack the settings

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from textjury([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_AVX2 = "+avx,+avx2,+bmi,+bmi2,+cx16,+f16c,+fma,+lzcnt,+movbe,+popcnt,+sse4.2,+xsave"
_AVX512 = f"{_AVX2},+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"


def portable_processors() -> list[tuple[str, str]]:
    """The names and features of the standard processors whose code this one can run, fastest first."""
    levels = [("x86-64-v4", _AVX512), ("x86-64-v3", _AVX2), ("generic", "")]
    return [level for level in levels if all(map(processor_has, re.findall(r"[\w.]+", level[1])))]


def folders() -> list[Path]:
    """Kernels are looked for in each, and kept in the first that takes them."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "textjury")]
    return [_PACKAGE / "__pycache__", Path(user_cache_dir("textjury", appauthor=False))]


def writable_folder() -> Path | None:
    for folder in folders():
        with suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            check_writable(folder / "kernel")
            return folder
    return None


class KernelCache:
    """What was compiled from one function, for one purpose, by the types of the arguments."""

    def __init__(self, function: Callable[..., Any], purpose: str) -> None:
        self._function, self._purpose = function, purpose

    def load(self, arguments: Any) -> Any:
        """None if there is nothing."""
        for kind in dict.fromkeys([processor(), *portable_processors()]):
            name = self._file_name(arguments, kind)
            for content in _intact(folder / name for folder in folders()):
                return pickle.loads(content)
        return None

    def save(self, arguments: Any, compiled: Any) -> None:
        if folder := writable_folder():
            content, path = serialize.dumps(compiled), folder / self._file_name(arguments, processor())
            with suppress(OSError, InputError), atomic_write(path) as file:
                file.write(hashlib.sha256(content).digest() + content)

    def symbol(self, arguments: Any) -> str:
        """A name for the linker, mangled as in C++. It is the same in every process, and for every processor."""
        name = f"{self._function.__name__}_{self._key(arguments)}"
        return f"_ZN8textjury{len(name)}{name}E"

    def _file_name(self, arguments: Any, kind: tuple[str, str]) -> str:
        return f"{self._function.__name__}-{self._key(arguments, kind)}.kernel"

    def _key(self, arguments: Any, kind: tuple[str, str] | None = None) -> str:
        """A hash of everything that decides the machine code."""
        function = self._function
        captured = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        code = function.__module__, function.__qualname__, _fingerprint(Path(inspect.getfile(function))), captured
        tools = numba.__version__, sys.implementation.cache_tag, sys.platform, platform.machine()
        key = code, self._purpose, list(map(str, arguments)), tools, kind, config.BOUNDSCHECK, config.OPT
        return hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def _intact(paths: Iterator[Path]) -> Iterator[bytes]:
    for path in paths:
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                yield stored[32:]


@cache
def _fingerprint(source: Path) -> list[bytes]:
    """Of a file and all that it imports from textjury, since kernels build in other files' functions and constants."""
    files = [source]
    for file in files:
        files += [imported for imported in _read(file)[1] if imported not in files]
    return [_read(file)[0] for file in files]


@cache
def _read(source: Path) -> tuple[bytes, list[Path]]:
    """A file's checksum, and the files that it imports."""
    text, modules = source.read_bytes(), []
    for module, names in _IMPORT.findall(text):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        modules += [place / name for name in re.findall(r"\w+", names.decode())] if place.is_dir() else [place]
    return hashlib.sha256(text).digest(), [file for module in modules if (file := module.with_suffix(".py")).is_file()]
