"""Finding the table in a grid of cells, for CSV files and spreadsheets alike."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import multimode

import polars as pl

from textjury.data.names import ROW_NUMBER, counted, plain, unused
from textjury.data.source import Source

log = logging.getLogger("textjury")

SAMPLE_ROWS = 1000
_MOST_TITLE_ROWS = 30

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    titles: int  # rows that are not blank above the table
    body: int  # the number of the first row of data
    present: bool  # False: the names are made up

    def announce(self, source: Source) -> None:
        if self.titles:
            log.info("Skipped %s above the table in %s.", counted(self.titles, "row"), source)
        if not self.present and source.header is None:
            log.info("%s seems to have no header, so its first row is data. If it has one, pass --header.", source)


def find_header(rows: Sequence[Row], source: Source) -> Header:
    """The header among a table's first rows, of which at least one is not blank."""
    numbers = [number for number, row in enumerate(rows) if _filled(row)]
    titles = 0 if source.header is False else _count_titles([rows[number] for number in numbers], source)
    first, *below = (rows[number] for number in numbers[titles:])
    present = _is_header(first, below, source) if source.header is None else source.header

    width = len(first)
    while not any(_filled(row[width - 1 : width]) for row in (first, *below)):  # a separator that ends every line
        width -= 1
    names: list[str] = []
    for number, cell in enumerate(first[:width], 1):
        names.append(unused(cell if present and (cell or number == 1) else f"column_{number}", names))
    return Header(names, titles, numbers[titles] + present, present)


def count_known(row: Row, source: Source) -> int:
    return len(source.known_names.intersection(plain(cell) for cell in row if len(cell) < 200))


def without_blank_rows(frame: pl.DataFrame, source: Source, rows_above: int) -> pl.DataFrame:
    """Rows with something in them. Where there is only one column, a blank row is an empty text, and stays."""
    rows = frame.with_row_index(ROW_NUMBER, rows_above + 1) if source.numbered else frame
    if frame.width == 1:
        return rows
    blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        blank &= ~column.str.contains(r"\S").fill_null(False) if column.dtype == pl.String else column.is_null()
        if not blank.any():
            return rows
    return rows.filter(~blank)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _count_titles(rows: Sequence[Row], source: Source) -> int:
    top = rows[:_MOST_TITLE_ROWS]
    known = [count_known(row, source) for row in top]
    usual_filled = max(multimode(map(_filled, rows)))
    for number, row in enumerate(top):
        if known[number] >= 2 and _is_header(row, rows[number + 1 :], source):
            return number
    for number, row in enumerate(top):
        # A header may leave columns unnamed, as pandas does its index.
        partly_named = _filled(row) >= 2 and len(row) >= usual_filled and (known[number] or not row[0])
        if _filled(row) >= usual_filled or partly_named:
            return number
    return 0


def _is_header(first: Row, below: Sequence[Row], source: Source) -> bool:
    """A row is data if it holds a number, or a value that comes again lower in its column, as labels do."""
    others = [row for row in below if row != first]
    recurs = [bool(cell) and any(cell in row[at : at + 1] for row in others) for at, cell in enumerate(first)]
    if count_known([cell for cell, again in zip(first, recurs, strict=True) if not again], source):
        return True
    if list(first) == [str(number) for number in range(len(first))]:  # how pandas names columns
        return True
    if len(first) == 1:
        return bool(re.fullmatch(r"[A-Za-z_]+", first[0].strip()))
    return not any(recurs) and not any(cell.strip().isdigit() for cell in first)
