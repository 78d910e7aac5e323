"""Reading Excel and OpenDocument workbooks."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any
from xml.etree import ElementTree

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from textjury.data.formats.header import SAMPLE_ROWS, count_known, find_header, without_blank_rows
from textjury.data.names import listed, plain
from textjury.data.source import BATCH_ROWS, Source
from textjury.runtime.errors import InputError

log = logging.getLogger("textjury")

Grid = list[list[Any]]
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_MOST_EMPTY_CELLS = 2_000_000


def read_excel(content: bytes, source: Source) -> Iterator[pl.DataFrame]:
    try:
        grid = _choose_sheet(content, source)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source} is not a workbook that can be read ({reason}).") from None
    header = find_header(_top_rows(grid), source)
    header.announce(source)
    columns = {}
    for place in range(len(grid[0])):
        column = _column([row[place] for row in grid[header.body :]])
        if place < len(header.names) or column.count():  # it may be first used below the sampled rows
            columns[header.names[place] if place < len(header.names) else f"column_{place + 1}"] = column
    frame = without_blank_rows(pl.DataFrame(columns), source, header.body)
    yield from frame.iter_slices(BATCH_ROWS) if frame.height else [frame]


def _choose_sheet(content: bytes, source: Source) -> Grid:
    """Of the visible sheets, the first with a known header, else the longest."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if source.sheet is not None and not (names := [s.name for s in sheets if plain(s.name) == plain(source.sheet)]):
        raise InputError(f"{source} has no sheet '{source.sheet}'. Its sheets are {listed(book.sheet_names)}.")
    found = []
    for name in names:
        _check_extent(content, name, source)
        grid = _cells(book, name)
        if top := [row for row in _top_rows(grid) if "".join(row).strip()]:
            found.append((min(2, max(count_known(row, source) for row in top[:30])), len(grid), name, grid))
            if found[-1][0] == 2:
                break
    if not found:
        raise InputError(f"{source} is empty.")
    _, _, chosen, grid = max(found, key=lambda sheet: sheet[:2])
    if source.sheet is None and (others := [sheet.name for sheet in sheets if sheet.name != chosen]):
        log.info("Reading the sheet '%s', not %s. Choose another with --sheet.", chosen, listed(others))
    return grid


def _check_extent(content: bytes, name: str, source: Source) -> None:
    """The library makes room for every cell up to the furthest one, and ends the process if there is none."""
    if (
        not content.startswith(b"PK")
        or "xl/workbook.xml" not in (book := zipfile.ZipFile(io.BytesIO(content))).namelist()
    ):
        return
    sheets, links = (ElementTree.fromstring(book.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    sheet = next(sheet for sheet in sheets.iterfind(".//{*}sheet") if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    cells = _FILLED_CELL.findall(book.read(target[1:] if target.startswith("/") else f"xl/{target}"))
    if cells:
        letters = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters))
        width, height = sum((letter - 64) * 26**at for at, letter in enumerate(letters[::-1])), int(cells[-1][1])
        if width * height > _MOST_EMPTY_CELLS + 20 * len(cells):
            raise InputError(
                f"{source}: the sheet '{name}' is nearly empty, but reaches to column {letters.decode()} and row "
                f"{height:,}. Delete the stray cells that lie so far out."
            )


def _cells(book: CalamineWorkbook, name: str) -> Grid:
    """From the first row on, as rows are numbered. A merged cell's value holds for all its rows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    grid: Grid = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    for (top, left), (bottom, right) in merged:
        for row in grid[top + 1 : bottom + 1] if left < len(grid[0]) else []:
            if any(row[:left]) or any(row[right + 1 :]):  # a tall cell alone makes no new rows
                row[left] = grid[top][left]
    return [row[sheet.start[1] :] for row in grid] if sheet.start and sheet.start[1] else grid


def _top_rows(grid: Grid) -> list[list[str]]:
    return [[_as_text(cell) or "" for cell in row] for row in grid[:SAMPLE_ROWS]]


def _column(cells: Sequence[Any]) -> pl.Series:
    """Numbers, dates, times and truth values keep their type in a column that holds nothing else, not even "NA"."""
    types = set(map(type, cells)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
        return numbers.cast(pl.Int64) if ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all() else numbers
    if types == {date, datetime}:
        return pl.Series([datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells])
    return pl.Series(cells) if len(types) == 1 else pl.Series(list(map(_as_text, cells)), dtype=pl.String)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return None if cell is None else str(cell)
