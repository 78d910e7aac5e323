"""Columns of any type, as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from textjury.data.fields import field_of
from textjury.runtime.errors import InputError
from textjury.runtime.threads import slices_of_work
from textjury.text.utf8 import Utf8Texts


def texts_of(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """One text for each row, empty where it has none. Several columns are joined by line breaks."""
    parts = [as_text(field_of(frame, name), " ") for name in columns]
    if len(parts) == 1:
        return parts[0].fill_null("")
    filled = [part.replace("", None) for part in parts]
    return pl.select(pl.concat_str(filled, separator="\n", ignore_nulls=True)).to_series()


def packed(texts: pl.Series) -> Utf8Texts:
    """A column without nulls, as a model reads it fastest."""
    sizes = texts.str.len_bytes().to_numpy().astype(np.int64)
    runs = slices_of_work(sizes, 2**30)  # a string in Polars holds 4 GB
    data = b"".join(texts[run].str.join().cast(pl.Binary).item() for run in runs)
    return Utf8Texts(np.frombuffer(data, np.uint8), np.concatenate([[0], np.cumsum(sizes)]))


def as_text(column: pl.Series, joiner: str) -> pl.Series:
    """Lists of plain values are joined, and deeper values become JSON."""
    dtype = column.dtype
    if dtype.is_nested() and holds_bytes(dtype):
        raise InputError(f"The column '{column.name}' holds bytes, which only Parquet can take. Write a .parquet file.")
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(joiner)
    if dtype.is_nested() or _has_offset(dtype):
        return as_json(column).str.strip_chars('"')
    if dtype == pl.Time:
        return column.dt.to_string("%T%.f")
    if dtype == pl.Duration:
        return column.dt.to_string("iso")
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(f"The column '{column.name}' holds bytes that are not text. Write a .parquet file.") from None


def as_json(column: pl.Series) -> pl.Series:
    wrapped = column.rename("_").to_frame().to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"_":').str.strip_suffix("}").replace("null", None).rename(column.name)


def holds_bytes(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return any(holds_bytes(field.dtype) for field in dtype.fields)
    return holds_bytes(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else dtype == pl.Binary


def is_plain_value(dtype: pl.DataType) -> bool:
    """A number, truth value or date that Polars writes by itself."""
    return dtype.is_numeric() or (dtype in (pl.Boolean, pl.Date, pl.Datetime) and not _has_offset(dtype))


def _has_offset(dtype: pl.DataType) -> bool:
    """Polars can write a time zone such as +05:30 only as JSON."""
    return isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-"))


def stack_rows(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames end to end, with every column of any. A column whose type differs between them becomes text."""
    types: dict[str, set[pl.DataType]] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types.setdefault(name, set()).update({dtype} - {pl.Null(), pl.List(pl.Null)})
    clashing = {name for name, kinds in types.items() if len(kinds) > 1 and kinds != {pl.Int64(), pl.Float64()}}

    def retyped(column: pl.Series) -> pl.Series:
        several = any(kind == pl.List for kind in types[column.name])
        if column.dtype == pl.List:
            return column.cast(pl.List(pl.String))
        return as_text(column, ",").cast(pl.List(pl.String)) if several else as_text(column, ",")

    alike = [frame.with_columns(retyped(column) for column in frame if column.name in clashing) for frame in frames]
    return pl.concat(alike, how="diagonal_relaxed")
