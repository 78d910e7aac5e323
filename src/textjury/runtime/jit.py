"""How every Numba kernel in textjury is compiled."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, cast

from numba import types
from numba._dynfunc import make_function
from numba.core import compiler, event, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import Environment

from textjury.runtime.forks import free_in_children
from textjury.runtime.kernel_cache import KernelCache, writable_folder
from textjury.runtime.lowering import Pipeline, drafting
from textjury.runtime.machine_code import Draft, Program, emit, load

_Dispatcher: Any = registry.CPUDispatcher  # its stubs lack its internals

# No fastmath: sums keep their written order, so results do not depend on how a loop was vectorized.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_EVERY_TIME = "No folder can keep the result. Set NUMBA_CACHE_DIR, or run `textjury prepare` when building the image."


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk. Other kernels do not inline it."""
    return cast(Function, _Entrance(function))


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A step of a kernel, inlined into it. It cannot allocate, which spares it all reference counting."""
    return cast(Function, _Function(function, forceinline=True, _nrt=False))


class _Function(_Dispatcher):
    """One that only compiled code can call."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        super().__init__(function, targetoptions=_OPTIONS | options, pipeline_class=Pipeline)

    def __reduce__(self) -> str:
        return self.py_func.__qualname__  # by name, as a plain function is

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile another version for each constant that is passed."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


class _Compiled(NamedTuple):
    signature: Any
    description: Any  # what Numba needs to call the kernel
    program: Program


class _Stored(_Function):
    """One that has machine code of its own, which is kept on disk."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._files = KernelCache(function, type(self).__name__)

    def compile(self, arguments: Any) -> Any:
        with global_compiler_lock:
            if arguments not in self.overloads:
                self._install(self._files.load(arguments) or self._compile_anew(arguments))
            return self.overloads[arguments].entry_point

    def _compile_anew(self, arguments: Any) -> _Compiled:
        _explain_wait()
        self._cache_misses[arguments] += 1
        details = {"dispatcher": self, "args": arguments, "return_type": None}
        with event.trigger_event("numba:compile", details), drafting(self.targetctx):
            compiled = self._build(arguments, self._files.symbol(arguments))
        if all(piece.lasting for piece in compiled.program.values()):
            self._files.save(arguments, compiled)
        return compiled

    def _build(self, arguments: Any, name: str) -> _Compiled:
        raise NotImplementedError

    def _install(self, compiled: _Compiled) -> None:
        signature, description, program = compiled
        module, name = description.lookup_module(), self.py_func.__name__
        entry = make_function(module, name, "", load(program), Environment({}), ())
        self.targetctx.insert_user_function(entry, description)
        result = compiler.compile_result(signature=signature, fndesc=description, entry_point=entry, objectmode=False)
        self.add_overload(result)


class _Kernel(_Stored):
    def _build(self, arguments: Any, name: str) -> _Compiled:
        result = self._compiler.compile(arguments, None)
        description = result.fndesc
        program = emit(result.library, description.mangled_name, name)
        description.mangled_name, description.typemap, description.calltypes = name, None, None
        return _Compiled(result.signature, description, program)


class _Entrance(_Stored):
    """Python's way into a kernel. It is compiled apart, as many kernels are only ever called by others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._kernel = _Kernel(function)

    @property
    def _numba_type_(self) -> Any:
        return self._kernel._numba_type_

    def _build(self, arguments: Any, name: str) -> _Compiled:
        self._kernel.compile(arguments)
        result = self._kernel.overloads[arguments]
        description, constants = result.fndesc, Environment.from_fndesc(result.fndesc)
        context = self.targetctx.subtarget(enable_nrt=True, fndesc=description, environment=constants)
        draft = Draft(context.codegen(), name)
        with context.push_code_library(draft):
            context.create_cpython_wrapper(draft, description, constants, None, release_gil=True)
        program = emit(draft, description.llvm_cpython_wrapper_name, name, quickly=True)
        return _Compiled(result.signature, description, program)


@cache
def _explain_wait() -> None:
    later = "Later runs skip this step." if writable_folder() else _EVERY_TIME
    logging.getLogger("textjury").info("Compiling for this processor. %s", later)


free_in_children(global_compiler_lock)  # held during a kernel's first call
