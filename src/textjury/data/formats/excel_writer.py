"""Writing a workbook in which every text stays text."""

import shutil
from collections.abc import Callable, Iterable
from functools import partial
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from textjury.data.cells import as_text
from textjury.runtime.errors import InputError

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_EXACT_INTEGERS = 10**15
_STYLES = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss", pl.Duration: "[h]:mm:ss"}


def write_excel(batches: Iterable[pl.DataFrame], file: BinaryIO, joiner: str) -> None:
    with TemporaryDirectory() as scratch, TemporaryFile() as packed:
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        row = 0
        for batch in batches:
            if row + batch.height >= _MOST_ROWS or batch.width > _MOST_COLUMNS:
                raise InputError(f"Excel holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns. Write a .csv file.")
            if row == 0:
                for number, name in enumerate(batch.columns):
                    if _write_text(sheet, 0, number, name):
                        raise _too_long(name)
            columns = [_fit(column, joiner) for column in batch]
            writers = [_cell_writer(book, sheet, column.dtype) for column in columns]
            for cells in zip(*(column.to_list() for column in columns), strict=True):
                row += 1
                for number, cell in enumerate(cells):
                    if cell is not None and writers[number](row, number, cell):
                        raise _too_long(batch.columns[number])
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
        packed.seek(0)
        shutil.copyfileobj(packed, file)


def _fit(column: pl.Series, joiner: str) -> pl.Series:
    """The column as it is if Excel can hold its values exactly, else as text."""
    dtype = column.dtype
    if dtype == pl.Float32:
        return _fit(column.cast(pl.String).cast(pl.Float64), joiner)
    if (
        dtype == pl.Boolean
        or (dtype.is_float() and column.is_finite().all())
        or (dtype.is_integer() and (column.cast(pl.Float64).abs() < _EXACT_INTEGERS).all())
        or (dtype.is_temporal() and _fits_as_days(column))
    ):
        return column
    return as_text(column, joiner).replace("", None)


def _fits_as_days(column: pl.Series) -> bool:
    """Excel counts days from 1900, to the millisecond, and knows no time zones."""
    if column.dtype == pl.Duration:
        return bool(((column.to_physical() >= 0) & (column.dt.total_nanoseconds() % 10**6 == 0)).all())
    if getattr(column.dtype, "time_zone", None) or (column.dtype != pl.Time and not (column.dt.year() > 1900).all()):
        return False
    return column.dtype == pl.Date or bool((column.dt.nanosecond() % 10**6 == 0).all())


def _too_long(name: str) -> InputError:
    return InputError(
        f"A cell of '{name[:60]}' is longer than the {_MOST_CHARACTERS:,} characters that Excel holds, "
        "an emoji counting as two. Write a .csv or .parquet file instead."
    )


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, specification: str) -> str:
        return repr(float(self)).removesuffix(".0")


def _cell_writer(book: Workbook, sheet: Any, dtype: pl.DataType) -> Callable[[int, int, Any], object]:
    if dtype == pl.String:
        return partial(_write_text, sheet)
    if dtype.is_temporal():
        return partial(sheet.write_datetime, cell_format=book.add_format({"num_format": _STYLES[type(dtype)]}))
    if dtype.is_float():
        return lambda row, column, number: sheet.write_number(row, column, _Exact(number))
    return sheet.write_boolean if dtype == pl.Boolean else sheet.write_number


def _write_text(sheet: Any, row: int, column: int, text: str) -> bool:
    """True if the text is too long."""
    if len(text) > _MOST_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS:
        return True
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the sheet as markup
        return bool(sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:]))
    return bool(sheet.write_string(row, column, text))
