"""Excel and OpenDocument workbooks."""

import logging
from collections.abc import Iterator

import fastexcel
import polars as pl

from textjury.data.header import SAMPLE_ROWS, Header, count_known, find_header, without_blank_rows
from textjury.data.names import listed, plain
from textjury.data.source import BATCH_ROWS, Source
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")
logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column


def read_excel(content: bytes, source: Source) -> Iterator[pl.DataFrame]:
    try:
        book = fastexcel.read_excel(content)
        sheet, cells, header = _choose_sheet(book, source)
        typed = book.load_sheet(sheet, header_row=None, skip_rows=header.body, schema_sample_rows=None).to_polars()
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source} is not a workbook that can be read ({reason}).") from None
    if len(book.sheet_names) > 1 and source.sheet is None:
        others = [name for name in book.sheet_names if name != sheet]
        log.info("Reading the sheet '%s', not %s. Choose another with --sheet.", sheet, listed(others))
    header.announce(source)

    columns = {}
    for name, written in zip(header.names, cells.slice(header.body), strict=False):
        columns[name] = _keep_type(written, typed.get_column(written.name, default=written))
    for written in cells.slice(header.body).get_columns()[len(columns) :]:  # first used below the sampled rows
        if written.is_not_null().any():
            columns[f"column_{cells.get_column_index(written.name) + 1}"] = written
    frame = without_blank_rows(pl.DataFrame(columns), source, header.body)
    yield from frame.iter_slices(BATCH_ROWS) if frame.height else [frame]


def _choose_sheet(book: fastexcel.ExcelReader, source: Source) -> tuple[str, pl.DataFrame, Header]:
    """The first sheet with a known header, else the longest, with all of its cells as text."""
    names = [name for name in book.sheet_names if source.sheet is None or plain(name) == plain(source.sheet)]
    if not names:
        raise InputError(f"{source} has no sheet '{source.sheet}'. Its sheets are {listed(book.sheet_names)}.")
    found = []
    for name in names:
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        rows = cells.head(SAMPLE_ROWS).fill_null("").rows()
        if any("".join(row).strip() for row in rows):
            header = find_header(rows, source)
            if count_known(header.names, source) > 1:
                return name, cells, header
            found.append((name, cells, header))
    if not found:
        raise InputError(f"{source} is empty.")
    return max(found, key=lambda sheet: (count_known(sheet[2].names, source), sheet[1].height))


def _keep_type(written: pl.Series, typed: pl.Series) -> pl.Series:
    """Numbers, dates and truth values keep their type in a column that holds nothing else, not even "NA"."""
    if typed.dtype in (pl.String, pl.Null) or len(typed) != len(written) or typed.null_count() != written.null_count():
        return written
    if typed.dtype.is_numeric():
        if written.cast(pl.Float64, strict=False).null_count() != written.null_count():
            return written
        if ((typed == typed.round()) & (typed.abs() < 2**53)).all():
            return typed.cast(pl.Int64)
    if typed.dtype == pl.Datetime and (typed == typed.dt.truncate("1d")).all():
        return typed.dt.date()
    return typed
