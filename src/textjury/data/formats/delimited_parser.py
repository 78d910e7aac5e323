"""Turning blocks of CSV or TSV text into rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import numpy as np
import polars as pl

from textjury.data.formats.blocks import TextBlocks, with_newlines
from textjury.data.names import RAW
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

_QUOTE, _NEWLINE, _RETURN, _TAB = b'"\n\r\t'
Parsed = tuple[bytes, pl.DataFrame, np.ndarray]  # the text that was read, its rows, and where each ends in it

csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


class BlockParser:
    """Polars is many times faster than the csv module, but only sound on strictly quoted text, and names no line."""

    def __init__(
        self,
        text: TextBlocks,
        kind: str,
        separator: str,
        spaced: bool,
        names: list[str],
        most_cells: int,
        lines_read: int,
    ) -> None:
        self.text, self.separator, self.spaced, self.lines_read = text, separator, spaced, lines_read
        self.kind, self.schema, self.most_cells = kind, dict.fromkeys(names, pl.String), most_cells
        self.trusts_quotes = text.source.format is not None
        # Put before each block, it sets the width, and keeps Polars from taking the text's start for a signature.
        self.header = (separator.join(map(str, range(len(names)))) + "\n").encode()

    def parse(self, block: bytes) -> pl.DataFrame:
        if not block:
            return pl.DataFrame(schema=self.schema | ({RAW: pl.String} if self.text.source.raw else {}))
        if _count(block, _QUOTE) % 2:
            block = b"".join([block, *self._rest_of_quoted_cell()])
        block, frame, ends = self._split_at_tabs(block) or self._parse_strict(block) or self._parse_any(block)
        lines = len(block.splitlines()) if b"\r" in block else _count(block, _NEWLINE) + (block[-1] != _NEWLINE)
        if lines > frame.height and not self.trusts_quotes:
            self._check_joined_lines(block, ends)
        self.lines_read += lines
        if self.text.source.raw:
            rows = pl.Series([block[start:end] for start, end in pairwise([0, *ends])], dtype=pl.Binary)
            frame.hstack([rows.cast(pl.String).str.strip_suffix("\n").rename(RAW)], in_place=True)
        return frame

    def _rest_of_quoted_cell(self) -> list[bytes]:
        """The lines that follow a block, up to the one that closes its last quote."""
        lines = []
        for line in islice(iter(self.text.read_line, b""), 10_000):
            lines.append(line)
            if line.count(_QUOTE) % 2:
                break
        return lines

    def _split_at_tabs(self, block: bytes) -> Parsed | None:
        """Most TSV files quote nothing. If each line with an unpaired quote is a whole row, quotes join no lines."""
        if self.kind != "tsv" or self.spaced:
            return None
        data = np.frombuffer(block, np.uint8)
        ends = np.cumsum(list(map(len, block.splitlines(keepends=True)))) if b"\r" in block else _line_ends(data)
        tabs, quotes = (np.diff(np.flatnonzero(data == byte).searchsorted(ends), prepend=0) for byte in (_TAB, _QUOTE))
        width, bounds = len(self.schema), np.concatenate([[0], ends])
        odd = np.flatnonzero(((tabs >= width) | ((tabs < width - 1) & (quotes > 0))) & (width > 1))
        if any(_spills(block[bounds[line] : bounds[line + 1]], width) for line in odd):
            return None
        if width == 1 and _row_ends(block, self.separator) is not None:
            return None
        frame = self._read(with_newlines(block), len(ends), quote_char=None, truncate_ragged_lines=True)
        return None if frame is None else (block, pl.DataFrame([_unquoted(column) for column in frame]), ends)

    def _parse_strict(self, block: bytes) -> Parsed | None:
        if self.spaced or (ends := _row_ends(block, self.separator)) is None:
            return None
        frame = self._read(block, len(ends))
        return None if frame is None else (block, frame, ends)

    def _read(self, block: bytes, rows: int, **options: Any) -> pl.DataFrame | None:
        options |= {"separator": self.separator, "infer_schema": False, "empty_string_is_null": False}
        try:
            frame = pl.read_csv(self.header + block, **options)
        except pl.exceptions.PolarsError:  # the csv module will say where and why
            return None
        frame.columns = list(self.schema)
        return frame if frame.height == rows else None

    def _parse_any(self, block: bytes) -> Parsed:
        lines = block.splitlines(keepends=True)

        def feed() -> Iterator[str]:
            for number, line in enumerate(lines, 1):
                yield line.decode()
                if number == len(lines):  # a quoted cell goes on past the block
                    lines.extend(self.text.read_line().splitlines(keepends=True))

        reader = csv.reader(feed(), delimiter=self.separator, skipinitialspace=self.spaced, strict=True)
        rows, last_lines, width = [], [], len(self.schema)
        while (line := reader.line_num) < len(lines):
            try:
                row = next(reader)
            except csv.Error:
                advice = "Put the whole cell in quotes, and double the quotes inside it."
                raise self._error(line, f"a quote is left open or misplaced. {advice}") from None
            if len(row) != width:
                if "".join(row if len(row) > self.most_cells else row[width:]).strip():
                    advice = f"Put cells that hold {self.separator!r} in double quotes."
                    raise self._error(line, f"{len(row)} cells in a table of {width} columns. {advice}")
                row = (row + [""] * width)[:width]
            rows.append(row)
            last_lines.append(reader.line_num - 1)
        frame = pl.DataFrame(dict(zip(self.schema, zip(*rows, strict=True), strict=True)), schema=self.schema)
        return b"".join(lines), frame, np.cumsum(list(map(len, lines)))[last_lines]

    def _check_joined_lines(self, block: bytes, ends: np.ndarray) -> None:
        """Two stray quotes can swallow the rows between them. A sign that the file's writer quotes ends the doubt."""
        cut, doubtful = re.escape(self.separator.encode()), []
        lone_tsv = self.kind == "tsv" and len(self.schema) == 1  # its rows have no tabs to be known by
        for start, end in pairwise([0, *ends]):
            for cell in re.findall(rb'(?:^|%s) *"([^"]*(?:""[^"]*)*)"' % cut, block[start:end]):
                if b"\n" not in cell and b"\r" not in cell:
                    self.trusts_quotes |= bool(re.search(rb'""|,|%s' % cut, cell))
                # It holds a separator that is no punctuation, or ends in what may mean inches.
                elif b'""' not in cell and (lone_tsv or re.search(rb"%s(?! )|\d$" % cut, cell)):
                    doubtful.append(start)
                else:
                    self.trusts_quotes = True
            if self.trusts_quotes:
                return
        for start in doubtful[:1]:
            raise self._error(
                len(block[:start].splitlines()),
                "a quote joins lines that look like rows. If it is part of the text, put the cell in quotes and double "
                f"it. If the cell does span lines, pass --format {self.kind}.",
            )

    def _error(self, line: int, problem: str) -> InputError:
        cut = re.escape(self.separator)
        if re.search(rf"(?m)(?:^|{cut})'[^'\n]*{cut}[^'\n]*'(?:{cut}|\r?$)", self.text.head[:65_536]):
            problem = "cells in single quotes are a layout that is not read. Save the file with double quotes."
        return InputError(f"{self.text.source}, line {self.lines_read + line + 1}: {problem}")


def _count(content: bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == byte))  # several times faster than bytes.count


def _line_ends(data: np.ndarray) -> np.ndarray:
    return np.append(np.flatnonzero(data[:-1] == _NEWLINE) + 1, len(data))


def _spills(line: bytes, width: int) -> bool:
    """Whether a line of TSV is no row by itself: it has too many cells, or too few and may be part of a quoted one."""
    if line.count(b"\t") >= width:
        return bool(line.decode(errors="replace").strip())
    return any(cell.count(b'"') % 2 for cell in line.split(b"\t"))


def _unquoted(column: pl.Series) -> pl.Series:
    quoted = column.str.contains(r'\A"(?:[^"]|"")*"\z')
    inner = column.filter(quoted).str.slice(1).str.head(-1).str.replace_all('""', '"')
    return column.scatter(quoted.arg_true(), inner)


def _row_ends(block: bytes, separator: str) -> np.ndarray | None:
    """None, unless quotes only open and close cells or stand doubled, and no carriage return ends a row by itself."""
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    beside_quotes = data.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    if len(quotes) % 2 or not np.isin(beside_quotes, [ord(separator), _QUOTE, _NEWLINE, _RETURN]).all():
        return None
    if b"\r" in block:
        returns = np.flatnonzero(data == _RETURN)
        if not (quotes.searchsorted(returns[data.take(returns + 1, mode="clip") != _NEWLINE]) % 2).all():
            return None
    ends = _line_ends(data)
    return ends[quotes.searchsorted(ends) % 2 == 0]
