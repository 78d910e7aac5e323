"""Named arrays, the stored form of everything that is learned."""

import numpy as np

from textjury.runtime.errors import ModelFileError

Arrays = dict[str, np.ndarray]


def checked(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """A read-only `arrays[name]` of this type and shape (None: any length), with no NaN or infinity.

    Kernels check no bounds, so whatever a file supplies passes through here first.
    """
    array = arrays.get(name)
    if array is None:
        raise ModelFileError(f"the array '{name}' is missing")
    fits = array.ndim == len(shape) and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise ModelFileError(f"the array '{name}' has the wrong type or shape ({array.dtype}, {array.shape})")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ModelFileError(f"the array '{name}' holds numbers that are not finite")
    # Mapped and freshly trained arrays then have one Numba type, and share one compiled kernel.
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def nest[Array](prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest[Array](prefix: str, arrays: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def size_of(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())
