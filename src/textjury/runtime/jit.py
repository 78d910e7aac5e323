"""How every Numba kernel in textjury is compiled."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from textjury.runtime.forks import free_in_children
from textjury.runtime.kernel_cache import KernelCache, writable_folder

# No fastmath: sums keep their written order, so results do not depend on how a loop was vectorized.
_njit: Any = numba.njit  # its stubs lack some options
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_EVERY_TIME = "No folder can keep the result. Set NUMBA_CACHE_DIR, or run `textjury prepare` when building the image."


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    dispatcher = _njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a kernel, inlined into it. It cannot allocate, which spares it all reference counting."""
    return cast(Function, _njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Says once why the first run is slow."""

    given = False

    def on_start(self, happening: event.Event) -> None:
        if not self.given and happening.data["dispatcher"].py_func.__module__.startswith("textjury."):
            self.given = True
            later = "Later runs skip this step." if writable_folder() else _EVERY_TIME
            logging.getLogger("textjury").info("Compiling for this processor. %s", later)

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
free_in_children(global_compiler_lock)  # held during a kernel's first call
