"""From Python to LLVM's IR: Numba's compiler, with less waste.

Compiling takes time in proportion to the IR, much of which would only copy arrays' descriptors around. This and
its neighbours build on internals that bound Numba's version.
"""

import gc
import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from numba import types
from numba.core import cgutils, compiler, compiler_machinery, ir, lowering, typed_passes, untyped_passes
from numba.core.runtime.context import NRTContext
from numba.core.targetconfig import ConfigStack

from textjury.runtime.machine_code import Draft


def _field(context: Any, builder: Any, kind: Any, array: Any, name: str, *axis: int) -> Any:
    return builder.extract_value(array, [context.data_model_manager[kind].get_field_position(name), *axis])


class _References(NRTContext):
    def get_meminfos(self, builder: Any, kind: Any, value: Any) -> Any:
        if type(kind) is types.Array:
            return [(kind, _field(self._context, builder, kind, value, "meminfo"))]
        return super().get_meminfos(builder, kind, value) if self.counts(kind) else []

    def counts(self, kind: Any) -> bool:
        return self._enabled and self._context.data_model_manager[kind].contains_nrt_meminfo()


class _Lower(lowering.Lower):
    """Short cuts for the commonest steps, which mean just what Numba's do."""

    def init(self) -> None:
        super().init()
        self.context.nrt = _References(self.context, self.context.enable_nrt)
        # The caller holds its arguments until the call ends, so those that keep their value need no counting.
        steps = [step for block in self.blocks.values() for step in block.find_insts(ir.Assign)]
        self._borrowed = {
            step.target.name
            for step in steps
            if isinstance(step.value, ir.Arg)
            and self.typeof(step.target.name) == self.fndesc.argtypes[step.value.index]
        } - {step.target.name for step in steps if not isinstance(step.value, ir.Arg)}

    def lower_assign(self, kind: Any, step: Any) -> Any:
        if step.target.name in self._borrowed and self.context.nrt.counts(kind):
            return self.fnargs[step.value.index]
        return super().lower_assign(kind, step)

    def delvar(self, name: str) -> None:
        if name not in self._borrowed and self.context.nrt.counts(self.typeof(name)):
            super().delvar(name)

    def lower_call(self, result: Any, call: Any) -> Any:
        is_len = getattr(self.typeof(call.func.name), "typing_key", None) is len
        if not (is_len and call.args and type(self.typeof(call.args[0].name)) is types.Array):
            return super().lower_call(result, call)
        return self.context.cast(self.builder, self._field(call.args[0], "shape", 0), types.intp, result)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if not self._is_element(array, index):
            return super().lower_getitem(result, expression, array, index, signature)
        value = self.builder.load(self._element(array, index, signature))
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if not self._is_element(array, index):
            return super().lower_setitem(array, index, value, signature)
        kind, _, given = signature.args
        stored = self.context.cast(self.builder, self._cast_var(value, given), given, kind.dtype)
        return self.builder.store(stored, self._element(array, index, signature))

    def _is_element(self, array: Any, index: Any) -> bool:
        """Whether `array[index]` is one number of a plain, flat array."""
        kind = self.typeof(array.name)
        return (
            type(kind) is types.Array
            and (kind.ndim, kind.layout, kind.aligned) == (1, "C", True)
            and isinstance(kind.dtype, types.Integer | types.Float)
            and isinstance(self.typeof(index.name), types.Integer)
        )

    def _element(self, array: Any, index: Any, signature: Any) -> Any:
        builder, signed = self.builder, signature.args[1].signed
        place, length = self._cast_var(index, types.intp if signed else types.uintp), self._field(array, "shape", 0)
        if signed:
            place = builder.select(builder.icmp_signed("<", place, place.type(0)), builder.add(place, length), place)
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, builder, place, length, 0)
        return builder.gep(self._field(array, "data"), [place])

    def _field(self, array: Any, name: str, *axis: int) -> Any:
        return _field(self.context, self.builder, self.typeof(array.name), self.loadvar(array.name), name, *axis)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "textjury_lowering"
    lowering_class: Any = _Lower


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        # These search the whole function, slowly, for arithmetic on whole arrays and for functions within it.
        needless: list[Any] = [typed_passes.NopythonRewrites]
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            needless.append(untyped_passes.InlineClosureLikes)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in manager.passes
            if step not in needless
        ]
        manager.finalize()
        return [manager]


@contextmanager
def drafting(context: Any) -> Iterator[None]:
    """Under the compiler's lock: make a `Draft` of each function that Python cannot call, Numba's own included."""
    generator = context.codegen()

    def create_library(name: str) -> Any:
        flags = ConfigStack.top_or_none()
        return Draft(generator, name) if flags and flags.no_cpython_wrapper else usual(name)

    with ExitStack() as stack:
        if gc.isenabled():  # compiling makes millions of objects, and looking them over once is enough
            gc.disable()
            stack.callback(gc.enable)
        _load_compiler(context)
        usual = stack.enter_context(_replaced(generator, "create_library", create_library))
        stack.enter_context(_replaced(lowering.BaseLower, "create_cfunc_wrapper", lambda _: None))  # none is called
        stack.enter_context(_replaced(types.Function, "get_call_type", _remembered_call_type))
        yield


_call_types: dict[Any, Any] = {}


def _remembered_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba tries dozens of meanings for each `+`, each time that it passes by."""
    key = function, *arguments
    if not keywords and key in _call_types:
        function._impl_keys[_call_types[key].args] = function.typing_key
        return _call_types[key]
    signature = types.BaseFunction.get_call_type(function, context, arguments, keywords)
    # The other meanings are functions, which are compiled with their caller's options.
    if not keywords and function.get_impl_key(signature) is function.typing_key:
        _call_types[key] = signature
    return signature


@cache
def _load_compiler(context: Any) -> None:
    # Numba would import half of SciPy, only to learn that it is installed.
    with _replaced(import_module("numba.np.linalg"), "ensure_blas", lambda: None):
        import_module("numba.np.arraymath")
    context.refresh()


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[Any]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield original
    finally:
        setattr(owner, name, original)
