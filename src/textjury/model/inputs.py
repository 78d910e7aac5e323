"""Checking the texts and labels that callers pass, and turning labels into numbers."""

import re
from collections.abc import Iterable, Mapping, Set, Sized
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from textjury.model.labels import Form, LabelSet
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_CLASSES

if TYPE_CHECKING:
    import scipy.sparse

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def _as_list(values: Any, what: str) -> list[Any]:
    """By position, whatever index a pandas column carries."""
    if isinstance(values, str | bytes):
        raise InputError(f"{what} must be a list, not one string: put it in brackets")
    if isinstance(values, Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, an array or a column, not {type(values).__name__}")
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise InputError(f"{what} must be one column, but the shape is {shape}: pick a column, or join them")
        return np.asarray(values).ravel().tolist()
    convert = getattr(values, "to_list", None) or getattr(values, "tolist", None)
    return convert() if convert else list(values)


def as_texts(texts: Any) -> list[str]:
    items = texts if type(texts) is list else _as_list(texts, "texts")
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        row, item = next((row, item) for row, item in enumerate(items) if not isinstance(item, str))
        advice = "decode it first" if isinstance(item, bytes) else 'drop that row, or make it a string such as ""'
        raise InputError(f"text {row} is not a string but {type(item).__name__} ({item!r:.40}): {advice}")
    return items


def check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"the seed (random_state) must be a whole number from 0 up, not {seed!r}")


def labels_for(texts: Sized, labels: Any) -> tuple[LabelSet, "scipy.sparse.csr_array"]:
    label_set, truth = encode_labels(labels)
    if len(texts) != truth.shape[0]:
        raise InputError(f"there are {len(texts):,} texts but {truth.shape[0]:,} labels: give one for each text")
    return label_set, truth


def encode_labels(labels: Any) -> tuple[LabelSet, "scipy.sparse.csr_array"]:
    """The classes, and a [rows, classes] matrix with a 1 for each label."""
    import scipy.sparse

    if scipy.sparse.issparse(labels):
        return _indicator(labels, "sparse")
    if len(getattr(labels, "shape", ())) == 2 and labels.shape[1] > 1:
        return _indicator(np.asarray(labels), "indicator")
    rows = _as_list(labels, "labels")
    form: Form = "lists" if any(issubclass(kind, _COLLECTIONS) for kind in set(map(type, rows))) else "single"
    if form == "single":
        flat, offsets = rows, np.arange(len(rows) + 1)
    else:
        for row, cell in enumerate(rows):
            if not isinstance(cell, _COLLECTIONS):
                raise InputError(f"label {row} is {cell!r:.40}, but others are lists: give every text a list")
        flat, offsets = list(chain.from_iterable(rows)), np.cumsum([0, *map(len, rows)])
    dtype = _label_type(flat, offsets)
    distinct = sorted(set(flat))
    if form == "lists" and distinct == [0, 1] and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
        return _indicator(np.array([list(row) for row in rows]), "indicator")
    _check_class_count(len(distinct), len(rows), form)

    numbers = np.fromiter(map({label: n for n, label in enumerate(distinct)}.__getitem__, flat), np.int32, len(flat))
    matrix = scipy.sparse.csr_array((np.ones(len(flat), bool), numbers, offsets), (len(rows), len(distinct)))
    matrix.sum_duplicates()
    plain: Any = {"object": str.__str__, "bool": bool}.get(dtype, int)
    classes = tuple(map(plain, distinct))
    if dtype == "object" and (broken := re.search(r".{0,20}[\ud800-\udfff]", "\n".join(classes))):
        raise InputError(f"the label {broken[0]!r} holds a lone surrogate: decode its file with the right encoding")
    if isinstance(given := getattr(labels, "dtype", None), np.dtype) and given.kind in "iuf":
        dtype = given.name
    elif dtype == "int64" and not -(2**63) <= distinct[0] <= distinct[-1] < 2**63:
        dtype = "object"
    return LabelSet(classes, form, cast(Any, dtype)), matrix.astype(np.int8)


def _label_type(labels: list[Any], offsets: np.ndarray) -> str:
    kinds = set(map(type, labels))
    for name, types in [("object", str), ("bool", bool | np.bool_), ("int64", int | np.integer)]:
        if all(issubclass(kind, types) for kind in kinds) and (name != "int64" or bool not in kinds):
            return name
    for place, label in enumerate(labels):
        whole = isinstance(label, float | np.floating) and float(label).is_integer()
        if not whole and not isinstance(label, str | int | np.integer | np.bool_):
            row = np.searchsorted(offsets, place, side="right") - 1
            raise InputError(f"label {row} is {label!r:.40}: drop that row, or give it a string, integer or bool")
    if not any(issubclass(kind, str | bool | np.bool_) for kind in kinds):
        return "float64"
    raise InputError(f"labels mix types ({', '.join(sorted(kind.__name__ for kind in kinds))}): convert them to one")


def _indicator(cells: Any, form: Form) -> tuple[LabelSet, "scipy.sparse.csr_array"]:
    import scipy.sparse

    if cells.dtype.kind not in "biuf" or ((matrix := scipy.sparse.csr_array(cells)) != (matrix > 0)).nnz:
        raise InputError("a table of labels must hold only 0 and 1: otherwise give one column, or a list for each text")
    _check_class_count(cells.shape[1], cells.shape[0], form)
    return LabelSet(tuple(range(cells.shape[1])), form, cells.dtype.name), (matrix > 0).astype(np.int8)


def _check_class_count(classes: int, rows: int, form: Form) -> None:
    if not rows:
        raise InputError("there are no rows to learn from")
    if form == "single" and rows >= 50 and classes > 0.9 * rows:
        raise InputError(
            f"nearly every row has its own label ({classes:,} in {rows:,} rows): "
            "that looks like a column of IDs or texts, not of labels"
        )
    if classes > MAX_CLASSES:
        raise InputError(f"there are {classes:,} classes, and the limit is {MAX_CLASSES:,}: merge or drop rare ones")
    if classes < (2 if form == "single" else 1):
        raise InputError(f"the labels hold {'only one class' if classes else 'no class'}: at least two are needed")
