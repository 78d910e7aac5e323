"""Turning blocks of CSV or TSV text into rows."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from textjury.data.source import TextBlocks, with_newlines
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

_QUOTE, _NEWLINE, _RETURN, _TAB = b'"\n\r\t'

csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


class BlockParser:
    """Polars is many times faster than the csv module, but only sound on strictly quoted text, and names no line."""

    def __init__(
        self, text: TextBlocks, separator: str, spaced: bool, names: list[str], most_cells: int, lines_read: int
    ) -> None:
        self.text, self.separator, self.spaced, self.lines_read = text, separator, spaced, lines_read
        self.schema, self.most_cells = dict.fromkeys(names, pl.String), most_cells
        # Put before each block, it sets the width, and keeps Polars from taking the text's start for a signature.
        self.header = (separator.join(map(str, range(len(names)))) + "\n").encode()

    def parse(self, block: bytes) -> pl.DataFrame:
        if not block:
            return pl.DataFrame(schema=self.schema)
        rest = self._rest_of_quoted_cell() if _count(block, _QUOTE) % 2 else []
        content = b"".join([self.header, block, *rest])
        frame = self._split_at_tabs(content)
        if frame is None:
            frame = self._parse_strict(content)
        if frame is None:
            return self._parse_any(content[len(self.header) :])
        self.lines_read += _count(content, _NEWLINE) - 1
        return frame

    def _rest_of_quoted_cell(self) -> list[bytes]:
        """The lines that follow a block, up to the one that closes its last quote."""
        lines = []
        for line in islice(iter(self.text.read_line, b""), 10_000):
            lines.append(line)
            if line.count(_QUOTE) % 2:
                break
        return lines

    def _split_at_tabs(self, content: bytes) -> pl.DataFrame | None:
        """Most TSV files quote nothing. If each line is a whole row, a stray quote is text, and joins no lines."""
        if self.separator != "\t" or self.spaced or len(self.schema) == 1:
            return None
        content = with_newlines(content)
        if not _has_whole_lines(content, len(self.schema) - 1):
            return None
        frame = self._read(content, quote_char=None, truncate_ragged_lines=True)
        return None if frame is None else pl.DataFrame([_unquoted(column) for column in frame])

    def _parse_strict(self, content: bytes) -> pl.DataFrame | None:
        if self.spaced or not _is_strictly_quoted(np.frombuffer(content, np.uint8), self.separator):
            return None
        return self._read(content)

    def _read(self, content: bytes, **options: Any) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                content, separator=self.separator, infer_schema=False, empty_string_is_null=False, **options
            )
        except pl.exceptions.PolarsError:  # the csv module will say where and why
            return None
        frame.columns = list(self.schema)
        return frame

    def _parse_any(self, block: bytes) -> pl.DataFrame:
        lines = block.splitlines(keepends=True)

        def feed() -> Iterator[str]:
            for number, line in enumerate(lines, 1):
                yield line.decode()
                if number == len(lines):  # a quoted cell goes on past the block
                    lines.extend(self.text.read_line().splitlines(keepends=True))

        reader = csv.reader(feed(), delimiter=self.separator, skipinitialspace=self.spaced, strict=True)
        rows, width = [], len(self.schema)
        while reader.line_num < len(lines):
            line = self.lines_read + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error:
                raise InputError(
                    f"{self.text.source}, line {line}: a quote is left open or misplaced. "
                    "Put the whole cell in quotes, and double the quotes inside it."
                ) from None
            if len(row) != width:
                if "".join(row if len(row) > self.most_cells else row[width:]).strip():
                    raise InputError(
                        f"{self.text.source}, line {line}: {len(row)} cells in a table of {width} columns. "
                        f"Put cells that hold {self.separator!r} in quotes."
                    )
                row = (row + [""] * width)[:width]
            rows.append(row)
        self.lines_read += reader.line_num
        return pl.DataFrame(dict(zip(self.schema, zip(*rows, strict=True), strict=True)), schema=self.schema)


def _count(content: bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == byte))  # several times faster than bytes.count


def _has_whole_lines(content: bytes, tabs: int) -> bool:
    """Every line has so many tabs, or is blank."""
    data = np.frombuffer(content, np.uint8)
    bounds = np.concatenate([[0], np.flatnonzero(data == _NEWLINE), [len(data)]])
    odd = np.flatnonzero(np.diff(np.flatnonzero(data == _TAB).searchsorted(bounds)) != tabs)
    return not any(content[bounds[line] : bounds[line + 1]].decode(errors="replace").strip() for line in odd)


def _unquoted(column: pl.Series) -> pl.Series:
    quoted = column.str.contains(r'\A"(?:[^"]|"")*"\z')
    inner = column.filter(quoted).str.slice(1).str.head(-1).str.replace_all('""', '"')
    return column.scatter(quoted.arg_true(), inner)


def _is_strictly_quoted(content: np.ndarray, separator: str) -> bool:
    """Quotes only open and close cells or stand doubled, and no carriage return ends a line by itself."""
    quotes, returns = (np.flatnonzero(content == byte) for byte in (_QUOTE, _RETURN))
    beside_quotes = np.concatenate([content[quotes[::2] - 1], content.take(quotes[1::2] + 1, mode="clip")])
    lone_returns = returns[content.take(returns + 1, mode="clip") != _NEWLINE]
    return bool(
        len(quotes) % 2 == 0
        and np.isin(beside_quotes, [ord(separator), _QUOTE, _NEWLINE, _RETURN]).all()
        and (np.searchsorted(quotes, lone_returns) % 2).all()
    )
