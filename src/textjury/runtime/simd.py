"""Fixed-width vectors for kernels.

LLVM vectorizes long loops by itself, but not a sum of many short rows, which is what sparse models do. A `Vector`
lives in registers, and LLVM splits it to suit the processor, so one source serves AVX-512, AVX2 and NEON alike.
Vectors support + - * / > == with each other and with scalars. Indices are flat, whatever an array's shape.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

CACHE_LINE = 64
_INT32 = ir.IntType(32)


def processor() -> tuple[str, str]:
    """The name and the features of the processor that kernels are compiled for."""
    return cpu_target.target_context.codegen().magic_tuple()[1:]


def processor_has(feature: str) -> bool:
    return f"+{feature}," in f"{processor()[1]},"


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """`definition` gets a typing context and the arguments' types, and gives a signature and a code generator."""
    return extending.intrinsic(prefer_literal=True)(definition)


def aligned_zeros(size: int, dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(size * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][: len(raw) - CACHE_LINE].view(dtype)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _as_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Repeat a scalar, or convert a vector's elements as C would."""
    wanted = context.get_value_type(target)
    if not isinstance(source, Vector):
        first = builder.insert_element(wanted(None), context.cast(builder, value, source, target.dtype), _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, target.lanes)(None))
    if value.type == wanted:
        return value
    if isinstance(target.dtype, types.Float):
        return builder.sitofp(value, wanted)
    if isinstance(source.dtype, types.Float):
        return builder.trunc(builder.fptosi(value, ir.VectorType(_INT32, target.lanes)), wanted)
    return (builder.sext if target.dtype.bitwidth > source.dtype.bitwidth else builder.trunc)(value, wanted)


def address_of(context: Any, builder: Any, signature: Any, args: Any, pointee: Any, extent: int) -> Any:
    """A pointer to `args[0][args[1]]`. With NUMBA_BOUNDSCHECK=1, `extent` elements from there must exist."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck and extent:
        for end in (index, builder.add(index, index.type(extent - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems, 0)
    return builder.bitcast(builder.gep(array.data, [index]), pointee.as_pointer())


@intrinsic
def zeros(_: Any, dtype: Any, lanes: Any) -> Any:
    """`lanes` is a constant, or a tuple of that length: a tuple's length is part of its type."""
    count = len(lanes) if isinstance(lanes, types.BaseTuple) else getattr(lanes, "literal_value", None)
    if count is None:
        return None
    result = Vector(dtype.dtype, count)
    return result(dtype, lanes), lambda context, *_: context.get_value_type(result)(None)


@intrinsic
def zeros_for_sums(_: Any, array: Any, lanes: Any) -> Any:
    """Integers twice as wide as the array's. `lanes` is a tuple of that length."""
    result = Vector(types.Integer.from_bitwidth(2 * array.dtype.bitwidth), len(lanes))
    return result(array, lanes), lambda context, *_: context.get_value_type(result)(None)


@intrinsic
def convert(_: Any, value: Any, like: Any) -> Any:
    """A scalar or a vector as a vector of the type of `like`."""
    return like(value, like), lambda context, builder, _, args: _as_vector(context, builder, args[0], value, like)


@intrinsic
def load(_: Any, array: Any, index: Any, like: Any) -> Any:
    """The elements from `array[index]` on, as a vector of the type of `like`."""
    stored = Vector(array.dtype, like.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, context.get_value_type(stored), like.lanes)
        return _as_vector(context, builder, builder.load(address, align=1), stored, like)

    return like(array, index, like), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    stored = Vector(array.dtype, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, context.get_value_type(stored), vector.lanes)
        builder.store(_as_vector(context, builder, args[2], vector, stored), address, align=1)

    return types.none(array, index, vector), generate


@intrinsic
def load_eight_bytes(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, ir.IntType(64), 8), align=1)

    return types.uint64(array, index), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, ir.IntType(8), 0)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep close, data

    return types.none(array, index), generate


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` may be a scalar. The result has the type of `no`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(args[0], _as_vector(context, builder, args[1], yes, no), args[2])

    return no(mask, yes, no), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, whose number is a power of two, by repeated halving."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value, add = args[0], builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        while half := value.type.count // 2:
            picks = (ir.VectorType(_INT32, half)(list(range(start, start + half))) for start in (0, half))
            value = add(*(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, _INT32(0))

    return vector.dtype(vector), generate


def maximum(vector: Any, other: Any) -> Any:
    raise NotImplementedError("only for kernels")


def minimum(vector: Any, other: Any) -> Any:
    raise NotImplementedError("only for kernels")


def _define(functions: list[Any], emit: Callable[..., Any], *, mask: bool = False) -> None:
    """Let `function(vector, vector or scalar)` compile to `emit(builder, left, right)`."""

    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, Vector):
            return Vector(types.boolean, left.lanes) if mask else left
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, args[0], _as_vector(context, builder, args[1], signature.args[1], signature.args[0]))

    for function in functions:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, Vector, types.Any)(lower)


def _is_float(value: Any) -> bool:
    return not isinstance(value.type.element, ir.IntType)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, f"f{name}" if _is_float(left) else name)(left, right)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: (builder.fcmp_ordered if _is_float(a) else builder.icmp_signed)(sign, a, b)


_define([operator.add, operator.iadd], _arithmetic("add"))
_define([operator.sub, operator.isub], _arithmetic("sub"))
_define([operator.mul, operator.imul], _arithmetic("mul"))
_define([operator.truediv], _arithmetic("div"))
_define([operator.gt], _comparison(">"), mask=True)
_define([operator.eq], _comparison("=="), mask=True)
_define([maximum], lambda builder, a, b: builder.select(_comparison(">")(builder, a, b), a, b))
_define([minimum], lambda builder, a, b: builder.select(_comparison("<")(builder, a, b), a, b))
