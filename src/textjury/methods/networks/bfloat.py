"""bfloat16 for kernels, which NumPy lacks. It is the top half of a float32, held here in an int16.

Each function also takes float32 arrays, so that one kernel serves both precisions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from textjury.runtime.simd import Vector, address_of, intrinsic, processor_has

LANES = 32

_FLOATS = Vector(types.float32, LANES)
_INT32 = ir.IntType(32)
_SINGLES, _BITS, _HALVES = (ir.VectorType(element, LANES) for element in (ir.FloatType(), _INT32, ir.IntType(16)))


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))


@intrinsic
def read(_: Any, array: Any, index: Any) -> Any:
    """The elements from the flat `index` on, as a vector of float32."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = _SINGLES if array.dtype == types.float32 else _HALVES
        value = builder.load(address_of(context, builder, signature, args, stored, LANES), align=1)
        if stored is _SINGLES:
            return value
        return builder.bitcast(builder.shl(builder.zext(value, _BITS), _BITS(16)), _SINGLES)

    return _FLOATS(array, index), generate


@intrinsic
def write(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[2]
        if array.dtype != types.float32:
            rounded = builder.add(builder.bitcast(value, _BITS), _BITS(0x8000))
            value = builder.trunc(builder.lshr(rounded, _BITS(16)), _HALVES)
        builder.store(value, address_of(context, builder, signature, args, value.type, LANES), align=1)

    return types.none(array, index, vector), generate


@intrinsic
def add_product(_: Any, left: Any, index: Any, right: Any, total: Any) -> Any:
    """total + left[index] * right, where `right` was read as float32.

    If `left` is bfloat16, each 32 bits of `right` are a pair of them, and multiply left[index] and left[index + 1].
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.load(address_of(context, builder, signature, args, _INT32, 1), align=1)
        factors = _pick(builder, builder.insert_element(_BITS(None), first, _INT32(0)), _BITS(None), [0] * LANES)
        operands, sums = [factors, builder.bitcast(args[2], _BITS)], args[3]
        if left.dtype == types.float32:
            terms = [operands]
        elif processor_has("avx512bf16"):
            return _add_pairs_natively(builder, sums, operands)
        else:
            terms = [[builder.shl(x, _BITS(16)) for x in operands], [builder.and_(x, _BITS(-65536)) for x in operands]]
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_SINGLES, [_SINGLES] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        for term in terms:
            sums = builder.call(fused, [*(builder.bitcast(x, _SINGLES) for x in term), sums])
        return sums

    return total(left, index, right, total), generate


class _BFloat(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


_PAIRS = ir.VectorType(_BFloat(), 32)


def _add_pairs_natively(builder: Any, sums: Any, operands: list[Any]) -> Any:
    floats, halves = ir.VectorType(ir.FloatType(), 16), []
    kind = ir.FunctionType(floats, [floats, _PAIRS, _PAIRS])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512bf16.dpbf16ps.512")
    for lanes in (list(range(16)), list(range(16, 32))):
        factors = (builder.bitcast(_pick(builder, x, x, lanes), _PAIRS) for x in operands)
        halves.append(builder.call(function, [_pick(builder, sums, sums, lanes), *factors]))
    return _pick(builder, halves[0], halves[1], list(range(LANES)))
