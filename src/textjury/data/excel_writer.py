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


def write_excel(batches: Iterable[pl.DataFrame], file: BinaryIO, joiner: str) -> None:
    with TemporaryDirectory() as scratch, TemporaryFile() as packed:
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        row = 0
        for batch in batches:
            if row == 0:
                for number, name in enumerate(batch.columns):
                    _write_text(sheet, 0, number, name)
            if row + batch.height >= _MOST_ROWS or batch.width > _MOST_COLUMNS:
                raise InputError(f"An Excel sheet holds {_MOST_ROWS:,} rows. Write a .csv or .parquet file instead.")
            columns = [_fit(column, joiner) for column in batch]
            writers = [_cell_writer(book, sheet, column.dtype) for column in columns]
            for cells in zip(*(column.to_list() for column in columns), strict=True):
                row += 1
                for number, cell in enumerate(cells):
                    if cell is not None:
                        writers[number](row, number, cell)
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
        or (
            dtype in (pl.Date, pl.Datetime)
            and not getattr(dtype, "time_zone", None)
            and (column.dt.year() > 1900).all()
        )
    ):
        return column
    column = as_text(column, joiner).replace("", None)
    if (column.str.len_chars() > _MOST_CHARACTERS).any():
        raise InputError(
            f"A cell of '{column.name}' is longer than the {_MOST_CHARACTERS:,} characters that Excel holds. "
            "Write a .csv or .parquet file instead."
        )
    return column


def _cell_writer(book: Workbook, sheet: Any, dtype: pl.DataType) -> Callable[[int, int, Any], object]:
    if dtype == pl.String:
        return partial(_write_text, sheet)
    if dtype.is_temporal():
        style = book.add_format({"num_format": "yyyy-mm-dd" if dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"})
        return partial(sheet.write_datetime, cell_format=style)
    return sheet.write_boolean if dtype == pl.Boolean else sheet.write_number


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the sheet as markup
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
