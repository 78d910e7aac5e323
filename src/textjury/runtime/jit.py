"""How every Numba kernel in textjury is compiled."""

import contextlib
import inspect
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

from textjury.runtime import simd

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: sums keep their written order, so results do not depend on how a loop was vectorized.
_njit: Any = numba.njit  # its stubs lack some options
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    # Numba's cache misses edits to what a kernel calls in other files, but it does go by the kernel's name.
    sources = {inspect.getfile(value.py_func) for value in function.__globals__.values() if is_jitted(value)}
    sources = (sources | {simd.__file__, __file__}) - {inspect.getfile(function)}
    function.__qualname__ += f"_{sum(map(_checksum, sources)):x}"
    dispatcher = _njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no cache folder is writable: compile in each process
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """A step of a kernel, inlined into it. It cannot allocate, which spares it all reference counting."""
    return cast(Function, _njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


@cache
def _checksum(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    given = False

    def on_start(self, happening: event.Event) -> None:
        if not self.given and happening.data["dispatcher"].py_func.__module__.startswith("textjury."):
            self.given = True
            logging.getLogger("textjury").info("Compiling for this processor. Later runs skip this step.")

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
