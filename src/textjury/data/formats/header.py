"""Finding the table in a grid of cells, for CSV files and spreadsheets alike."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, multimode

import polars as pl

from textjury.data.names import RAW, ROW_NUMBER, counted, listed, plain, unused
from textjury.data.source import Source
from textjury.runtime.errors import InputError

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
        if source.header is None and not self.present:
            log.info("%s seems to have no header, so its first row is data. If it has one, pass --header.", source)
        elif source.header is None and not count_known(self.names, source):
            log.info("Took %s for the header of %s. If it is data, pass --no-header.", listed(self.names, 5), source)


def find_header(rows: Sequence[Row], source: Source) -> Header:
    """The header among a table's first rows, of which at least one is not blank.

    A row is data unless something shows that it is not. Rows that may be either titles or data are refused.
    """
    numbers = [number for number, row in enumerate(rows) if _filled(row)]
    filled = [rows[number] for number in numbers]
    titles = 0 if source.header is False else _first_table_row(filled, source)
    first, *below = filled[titles:]
    present = _is_header(first, below, source) if source.header is None else source.header
    if source.header is None and titles:
        set_apart = count_known(first, source) or numbers[titles] > numbers[titles - 1] + 1
        if not present and len(filled[0]) >= len(first):  # rows with empty cells
            titles, first, below = 0, filled[0], filled[1:]
        elif not (present and set_apart) or any(_is_like_data(row, below) for row in filled[:titles]):
            raise InputError(
                f"{source}, row {numbers[0] + 1}: {listed(filter(None, filled[0]), 3)} may be a title or data. "
                f"Pass --header if the table starts with a header in row {numbers[titles] + 1}, "
                "or --no-header if every row is data."
            )

    width = len(first) if present else max(len(first), *multimode(map(len, filled)))
    while not any(_filled(row[width - 1 : width]) for row in (first, *below)):  # a separator that ends every line
        width -= 1
    names: list[str] = []
    for number, cell in enumerate(first[:width] if present else [""] * width, 1):
        names.append(unused(cell if present and (cell or number == 1) else f"column_{number}", names))
    return Header(names, titles, numbers[titles] + present, present)


def count_known(row: Row, source: Source) -> int:
    return len(source.known_names.intersection(plain(cell) for cell in row if len(cell) < 200))


def without_blank_rows(frame: pl.DataFrame, source: Source, rows_above: int) -> pl.DataFrame:
    """Rows with something in them. Where there is only one column, a blank row is an empty text, and stays."""
    rows = frame.with_row_index(ROW_NUMBER, rows_above + 1) if source.numbered else frame
    frame = frame.drop(RAW, strict=False)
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


def _first_table_row(rows: Sequence[Row], source: Source) -> int:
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
    """It has known names, or it differs in kind from the rows below. A label comes again lower in its column."""
    if list(first) == [str(number) for number in range(len(first))]:  # how pandas names columns
        return True
    columns = _columns(first, below)
    known = count_known([cell for cell, lower in columns if cell not in lower], source)
    if len(first) == 1:
        return bool(known or re.fullmatch(r"[A-Za-z_]+", first[0].strip()))
    if known > 1 or (known and {"text", "label", *map(plain, source.expected)} & set(map(plain, first))):
        return True
    if _is_like_data(first, below) and not known:
        return False
    brief = all(_words(cell) <= 3 and len(cell) <= 40 for cell in first if not (first[2:] and cell.endswith("?")))
    above_codes = sum(
        bool(cell and lower and all(map(_is_code, lower)) and not _is_code(cell)) for cell, lower in columns
    )
    if known + above_codes + brief >= 2:
        return True
    # Words above phrases, or single words above values that repeat.
    return brief and any(
        (_words(cell) < 3 and median(map(_words, lower)) >= _words(cell) + 2)
        or (max(map(_words, first)) == 1 and 2 * len(set(lower)) <= len(lower))
        for cell, lower in columns
        if cell and lower
    )


def _is_like_data(row: Row, below: Sequence[Row]) -> bool:
    """One of its values comes again in its column, or is a number or an ID among others."""
    return _filled(row) > 1 and any(
        cell in lower or (_is_code(cell) and all(map(_is_code, lower))) for cell, lower in _columns(row, below) if lower
    )


def _columns(first: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each cell, and the filled cells under it. Repeats of a header do not count."""
    others = [row for row in below if row != first]
    return [(cell, [row[at] for row in others if at < len(row) and row[at].strip()]) for at, cell in enumerate(first)]


def _is_code(cell: str) -> bool:
    """A number, a date or an ID."""
    return len(cell) < 50 and bool(re.fullmatch(r"\s*\S*\d[^a-z]*|\S*\d\S*", cell))


def _words(cell: str) -> float:
    """Scripts without spaces have about three characters a word."""
    return max(len(cell[:200].split()), len(re.findall("[\u0e00-\u0e7f\u3040-\u9fff]", cell[:200])) // 3)
