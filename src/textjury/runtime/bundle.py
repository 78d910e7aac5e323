"""Calling a kernel with many arrays for the price of one. Each that Python passes costs about 0.1 µs."""

from collections.abc import Callable
from typing import Any

import numba
from numba.experimental import structref
from numba.extending import intrinsic

from textjury.runtime.jit import kernel


@structref.register
class _BundleType(numba.types.StructRef):
    pass


class _Bundle(structref.StructRefProxy):
    """What kernels see has one field, `parts`."""


structref.define_proxy(_Bundle, _BundleType, ["parts"])


_intrinsic: Any = intrinsic  # its stubs count the typing context as an argument


@_intrinsic
def _borrowed(typing: Any, kind: Any) -> Any:
    """The same nest of tuples, with arrays that kernels count no references to. That would cost more than the work."""

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for place, inner in enumerate(getattr(kind, "types", ())):  # of a tuple
            value = builder.insert_value(
                value, strip(context, builder, inner, builder.extract_value(value, place)), place
            )
        return value

    return kind(kind), lambda context, builder, _, arguments: strip(context, builder, kind, arguments[0])


@kernel
def _bundle(parts: Any) -> Any:
    return _Bundle(_borrowed(parts))


def bind(function: Any, parts: Any, *examples: Any) -> tuple[Callable[..., Any], Any]:
    """The kernel compiled for a bundle of `parts` and arguments like these, and that bundle.

    The result looks at no types, so it must be given just such arguments. Any bytes-like array will do for `bytes`.
    """
    bundle = _bundle(parts)
    bundle.owner = parts  # keeps the arrays alive
    return function.compile(tuple(map(numba.typeof, (bundle, *examples)))), bundle
