"""Checking the texts and labels that callers pass, and turning labels into numbers."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set, Sized
from itertools import chain
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from textjury.model.label_cells import COLLECTIONS, is_wrapped, unwrap
from textjury.model.labels import Form, LabelSet, spelled
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_CLASSES, MAX_DENSE_CLASSES
from textjury.text.utf8 import Picked, Utf8Texts

if TYPE_CHECKING:
    import scipy.sparse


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
    for method in ("to_list", "tolist", "to_pylist"):  # Polars and pandas, NumPy, Arrow
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def as_texts(texts: Any) -> list[str]:
    if type(texts) is list and len(texts) == 1 and type(texts[0]) is str:
        return texts  # the general check would take a fifth of the time of a short text
    items = texts if type(texts) is list else _as_list(texts, "texts")
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        return list(_strings(items))
    return items


def stored_texts(texts: Any) -> Sequence[str]:
    """Like `as_texts`, but a stream's texts are packed as they come, so they need not fit in memory."""
    if isinstance(texts, Iterable) and not isinstance(texts, Sized):
        return Utf8Texts.of(_strings(texts))
    return texts if isinstance(texts, Utf8Texts | Picked) else as_texts(texts)


def _strings(items: Iterable[Any]) -> Iterator[str]:
    for row, item in enumerate(items):
        if not isinstance(item, str):
            advice = "decode it first" if isinstance(item, bytes) else 'drop that row, or make it a string such as ""'
            raise InputError(f"text {row} is not a string but {type(item).__name__} ({item!r:.40}): {advice}")
        yield item


def check_seed(seed: Any) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise InputError(f"the seed (random_state) must be a whole number from 0 up, not {seed!r}")


def labels_for(texts: Sized, labels: Any, one_row_will_do: bool = False) -> tuple[LabelSet, scipy.sparse.csr_array]:
    label_set, truth = encode_labels(labels, one_row_will_do)
    if len(texts) != truth.shape[0]:
        raise InputError(f"there are {len(texts):,} texts but {truth.shape[0]:,} labels: give one for each text")
    return label_set, truth


def encode_labels(labels: Any, one_row_will_do: bool = False) -> tuple[LabelSet, scipy.sparse.csr_array]:
    """The classes, and a [rows, classes] matrix with a 1 for each label."""
    label_set, truth = _read_labels(labels)
    _check_class_count(truth.shape[1], truth.shape[0], truth.nnz, label_set.form, one_row_will_do)
    return label_set, truth


def match_labels(labels: Any, known: LabelSet) -> tuple[scipy.sparse.csr_array, list[str]]:
    """Labels in any form, against a model's classes: 0/1 [rows, classes + unseen], and the labels that are no class."""
    import scipy.sparse

    given, truth = _read_labels(labels, known)
    if not known.multilabel and (np.diff(truth.indptr) != 1).any():
        raise InputError("these rows have lists of labels, but the model was trained to give one label a text")
    if given.is_table and (given.is_positional or known.is_positional):
        if truth.shape[1] != len(known.classes):
            raise InputError(f"labels must be a table of {len(known.classes):,} columns, one for each class")
        return truth, []
    numbers = np.zeros(len(given.classes), np.int32)
    unseen: list[str] = []
    for column in np.unique(truth.indices):
        if (number := known.find(given.classes[column])) is None:
            number = len(known.classes) + len(unseen)
            unseen.append(spelled(given.classes[column]))
        numbers[column] = number
    shape = truth.shape[0], len(known.classes) + len(unseen)
    matched = scipy.sparse.csr_array((truth.data > 0, numbers[truth.indices], truth.indptr), shape)
    matched.sum_duplicates()
    return matched.astype(np.int8), unseen


def _read_labels(labels: Any, known: LabelSet | None = None) -> tuple[LabelSet, scipy.sparse.csr_array]:
    """The one reading of labels. `known`, the classes of a model, settles what a few rows may leave in doubt."""
    import scipy.sparse

    if scipy.sparse.issparse(labels):
        return _indicator(labels, "sparse")
    if len(getattr(labels, "shape", ())) == 2 and labels.shape[1] > 1:
        cells = np.asarray(labels)
        if cells.dtype.kind in "biuf" or not any(isinstance(cell, str) for cell in cells.flat):
            return _indicator(cells, "indicator", list(getattr(labels, "column_names", getattr(labels, "columns", ()))))
        labels = [[cell for cell in row if isinstance(cell, str) and cell] for row in _only_words(cells)]
    rows = _as_list(labels, "labels")
    kinds = set(map(type, rows))
    if any(issubclass(kind, Mapping) for kind in kinds) or (kinds <= {str} and any(map(is_wrapped, set(rows)))):
        rows = unwrap(rows, several=known is not None and known.multilabel)
        kinds = set(map(type, rows))
    form: Form = "lists" if any(issubclass(kind, COLLECTIONS) for kind in kinds) else "single"
    if form == "single":
        flat, offsets = rows, np.arange(len(rows) + 1)
    else:
        for row, cell in enumerate(rows):
            if not isinstance(cell, COLLECTIONS):
                raise InputError(f"label {row} is {cell!r:.40}, but others are lists: give every text a list")
        flat, offsets = list(chain.from_iterable(rows)), np.cumsum([0, *map(len, rows)])
    dtype = _label_type(flat, offsets)
    distinct = sorted(set(flat))
    if form == "lists" and _are_flags(rows, distinct, known):
        return _indicator(np.array([list(row) for row in rows]), "indicator")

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


def _only_words(cells: np.ndarray) -> list[list[Any]]:
    """The rows of several columns of labels, whose empty cells are None, NaN or pandas' NA."""
    rows = cells.tolist()
    filled = {cell for cell in chain.from_iterable(rows) if str(cell) not in ("None", "nan", "<NA>", "")}
    if filled <= {"0", "1"} or not all(isinstance(cell, str) for cell in filled):
        raise InputError("a table of labels must hold only the numbers 0 and 1, or only words")
    return rows


def _are_flags(rows: list[Any], distinct: list[Any], known: LabelSet | None) -> bool:
    """Whether lists hold a 0 or 1 for each class, not the labels 0 and 1."""
    widths = set(map(len, rows))
    if not set(distinct) <= {0, 1} or min(widths) < 2:
        return False
    if len(widths) > 1:
        if min(widths) > 2:
            raise InputError(f"lists of 0 and 1 must be of one length, but these have {min(widths)} to {max(widths)}")
        return False
    return distinct == [0, 1] if known is None else known.is_table or widths != {2} or known.find(0) is None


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


def _indicator(cells: Any, form: Form, names: Sequence[Any] = ()) -> tuple[LabelSet, scipy.sparse.csr_array]:
    import scipy.sparse

    if cells.dtype == object and all(isinstance(cell, Real | np.bool_) for cell in cells.flat):
        cells = cells.astype(np.float64)  # columns of several types
    if cells.dtype.kind not in "biuf" or ((matrix := scipy.sparse.csr_array(cells)) != (matrix > 0)).nnz:
        raise InputError("a table of labels must hold only 0 and 1: otherwise give one column, or a list for each text")
    named = len(names) > 0 and all(isinstance(name, str) for name in names)
    if named and len(set(names)) < len(names):
        raise InputError("two columns of the table of labels have the same name: rename one")
    classes = tuple(map(str, names)) if named else tuple(range(cells.shape[1]))
    return LabelSet(classes, form, cells.dtype.name), (matrix > 0).astype(np.int8)


def _check_class_count(classes: int, rows: int, cells: int, form: Form, one_row_will_do: bool) -> None:
    if not rows:
        raise InputError("there are no rows to learn from")
    # A small sample of tagged texts may well have each tag once.
    enough = 50 if form == "single" and not one_row_will_do else MAX_DENSE_CLASSES
    if rows >= enough and classes > 0.9 * max(rows, cells):
        raise InputError(
            f"nearly every row has its own label ({classes:,} in {rows:,} rows): "
            "that looks like a column of IDs or texts, not of labels"
        )
    if classes > MAX_CLASSES:
        raise InputError(f"there are {classes:,} classes, and the limit is {MAX_CLASSES:,}: merge or drop rare ones")
    if classes < (2 if form == "single" else 1):
        raise InputError(f"the labels hold {'only one class' if classes else 'no class'}: at least two are needed")
