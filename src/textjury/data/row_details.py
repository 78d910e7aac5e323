"""What a table may say of each row beside its text and label: a weight, a group and a time."""

import re
from datetime import UTC, datetime

import numpy as np
import polars as pl

from textjury.data.cells import as_text
from textjury.data.table import Table


def read_weights(column: pl.Series, rows: np.ndarray, table: Table) -> np.ndarray:
    numbers = _numbers(column[rows]).to_numpy()
    for row in rows[~(np.isfinite(numbers) & (numbers >= 0))][:1].tolist():
        problem = f"the weight '{_written(column, row)}' in '{column.name}'"
        raise table.error(row, f"{problem} is not a number of 0 or more, written like 1234.5.")
    return numbers


def read_groups(column: pl.Series, rows: np.ndarray) -> np.ndarray:
    """A number for each group. A row without one is a group of its own."""
    column = column[rows].fill_nan(None) if column.dtype.is_float() else column[rows]
    names = as_text(column, "\n").str.strip_chars().replace("", None)
    numbers = names.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    numbers[numbers < 0] = numbers.max() + 1 + np.arange(names.null_count())
    return numbers


def read_times(column: pl.Series, rows: np.ndarray, table: Table) -> np.ndarray:
    """Numbers, or datetime64. Text must start with the year: 01/02/2024 is January to some, and February to others."""
    times = column[rows]
    if times.dtype.is_temporal():
        times = times.cast(pl.Datetime("us")) if times.dtype in (pl.Date, pl.Datetime) else times.to_physical()
    elif not times.dtype.is_integer():
        written, times = as_text(times, " "), _numbers(times).fill_nan(None)
        if 2 * times.count() <= len(times):
            distinct = written.unique()
            times = written.replace_strict(distinct, pl.Series(list(map(_moment, distinct)), dtype=pl.Datetime("us")))
    for row in rows[times.is_null().to_numpy()][:1].tolist():
        if not _written(column, row).strip():
            raise table.error(row, f"the time in '{column.name}' is missing. Fill it in, or drop the row.")
        problem = f"the time '{_written(column, row)}' in '{column.name}' is unclear"
        raise table.error(row, f"{problem}. Write all times like 2024-01-31 or 2024-01-31 14:30, or all as numbers.")
    return times.to_numpy()


def _moment(written: str | None) -> datetime | None:
    """In UTC, if it names a time zone."""
    if not (match := re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?([T ].*?)?( UTC)?", (written or "").strip())):
        return None
    year, month, day, time, _ = match.groups()
    time = re.sub(r"^ (\d):", r" 0\1:", time or "")
    try:
        moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day or 1:0>2}{time}")
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except ValueError, OverflowError:
        return None


def _numbers(column: pl.Series) -> pl.Series:
    numeric = column.dtype.is_numeric() or column.dtype == pl.Boolean
    return (column if numeric else as_text(column, ",").str.strip_chars()).cast(pl.Float64, strict=False)


def _written(column: pl.Series, row: int) -> str:
    return (as_text(column[row : row + 1], ",")[0] or "")[:60]
