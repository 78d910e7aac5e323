"""CSV and TSV. Every cell is read as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from textjury.data.header import SAMPLE_ROWS, count_known, find_header, without_blank_rows
from textjury.data.source import Source, TextBlocks, lines_of
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\x1f"  # a separator that texts do not hold, so that their commas need no quotes
_SAMPLE_CHARACTERS = 2**18
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'

csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))


def find_separator(head: str, source: Source) -> str:
    """The separator under which the top rows hold known column names or, failing that, agree on a width."""

    def merit(separator: str) -> tuple[int, float]:
        rows = [row for row in _sample(head, separator, 100) if "".join(row).strip()]
        known = max((count_known(row, source) for row in rows[:30] if len(row) > 1), default=0)
        [(width, count)] = Counter(map(len, rows)).most_common(1) or [(1, 0)]
        return min(known, 2) if known > 1 or width > 1 else 0, count / len(rows) if width > 1 else 0

    if count_known([lines_of(head.lstrip()[:200])[0].strip('"')], source) and max(map(merit, _SEPARATORS))[0] < 2:
        return _ONE_COLUMN
    best = max(_SEPARATORS, key=merit)
    return best if merit(best) > (0, 0.5) else _ONE_COLUMN


def looks_like_a_table(head: str, source: Source) -> bool:
    """For text whose file name says nothing. A table has a known header or tabs: sentences have commas too."""
    separator = find_separator(head, source)
    rows = [row for row in _sample(head, separator, 100) if "".join(row).strip()]
    if len(rows) < 2:
        return False
    header = find_header(rows, source)
    known, body = count_known(header.names, source), rows[header.body :]
    fitting = sum(len(row) >= len(header.names) for row in body)
    if known > 1:
        return 2 * fitting >= len(body)
    named = known == 1 and not any(name.startswith(" ") for name in header.names)
    return (
        not header.titles and fitting >= len(body) - (len(head) > _SAMPLE_CHARACTERS) and (named or separator == "\t")
    )


def read_delimited(text: TextBlocks, separator: str) -> Iterator[pl.DataFrame]:
    source = text.source
    rows = _sample(text.head, separator, SAMPLE_ROWS)
    if not any("".join(row).strip() for row in rows):
        raise InputError(f"{source} is empty.")
    header = find_header(rows, source)
    top = rows[header.body - header.present]
    spaced = len(top) > 1 and all(cell.startswith(" ") for cell in top[1:])
    if spaced:
        header = find_header(_sample(text.head, separator, SAMPLE_ROWS, spaced), source)
    header.announce(source)

    head = io.StringIO(text.head[: 2 * _SAMPLE_CHARACTERS], newline="")
    above = csv.reader(head, delimiter=separator, skipinitialspace=spaced)
    list(islice(above, header.body))
    parser = _Parser(text, separator, spaced, header.names, above.line_num)
    blocks = iter(text)
    for block in chain([next(blocks)[head.tell() :]], blocks):
        yield without_blank_rows(parser.parse(block))


def _sample(head: str, separator: str, rows: int, spaced: bool = False) -> list[list[str]]:
    lines = io.StringIO(head[:_SAMPLE_CHARACTERS], newline="")
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=spaced), rows))


def _count(content: bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == byte))  # several times faster than bytes.count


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


class _Parser:
    """Polars is many times faster than the csv module, but only sound on strictly quoted text, and names no line."""

    def __init__(self, text: TextBlocks, separator: str, spaced: bool, names: list[str], lines_read: int) -> None:
        self.text, self.separator, self.spaced, self.lines_read = text, separator, spaced, lines_read
        self.schema = dict.fromkeys(names, pl.String)
        # Put before each block, it sets the width, and keeps Polars from taking the text's start for a signature.
        self.header = (separator.join(map(str, range(len(names)))) + "\n").encode()

    def parse(self, block: str) -> pl.DataFrame:
        if not block:
            return pl.DataFrame(schema=self.schema)
        content = self.header + block.encode()
        if _count(content, _QUOTE) % 2:
            rest = self._rest_of_quoted_cell()
            block, content = block + rest, content + rest.encode()
        frame = self._split_at_tabs(block)
        if frame is None:
            frame = self._parse_strict(content)
        if frame is None:
            return self._parse_any(block)
        self.lines_read += _count(content, _NEWLINE) - 1
        return frame

    def _rest_of_quoted_cell(self) -> str:
        """The lines that follow a block, up to the one that closes its last quote."""
        lines = []
        for line in islice(iter(self.text.stream.readline, ""), 10_000):
            lines.append(line)
            if line.count('"') % 2:
                break
        return "".join(lines)

    def _split_at_tabs(self, block: str) -> pl.DataFrame | None:
        """Most TSV files quote nothing. If each line is a whole row, a stray quote is text, and joins no lines."""
        if self.separator != "\t" or self.spaced or len(self.schema) == 1:
            return None
        lines = pl.Series(lines_of(block))
        cells = lines.filter(lines.str.contains(r"\S")).str.split("\t")
        if not (cells.list.len() == len(self.schema)).all():
            return None
        columns = {}
        for number, name in enumerate(self.schema):
            column = cells.list.get(number)
            quoted = column.str.contains(r'\A"(?:[^"]|"")*"\z')
            if quoted.any():
                column = column.str.slice(1).str.head(-1).str.replace_all('""', '"').zip_with(quoted, column)
            columns[name] = column
        return pl.DataFrame(columns)

    def _parse_strict(self, content: bytes) -> pl.DataFrame | None:
        if self.spaced or not _is_strictly_quoted(np.frombuffer(content, np.uint8), self.separator):
            return None
        try:
            frame = pl.read_csv(content, separator=self.separator, infer_schema=False, empty_string_is_null=False)
        except pl.exceptions.PolarsError:
            return None
        frame.columns = list(self.schema)
        return frame

    def _parse_any(self, block: str) -> pl.DataFrame:
        lines = list(io.StringIO(block, newline=""))
        reader = csv.reader(
            chain(lines, iter(self.text.stream.readline, "")),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            strict=True,
        )
        rows, width = [], len(self.schema)
        while reader.line_num < len(lines):
            line = self.lines_read + reader.line_num + 1
            try:
                row = next(reader)
            except csv.Error as error:
                raise InputError(
                    f"{self.text.source}, line {line}: a quote is left open or misplaced ({error}). "
                    "Put the whole cell in quotes, and double the quotes inside it."
                ) from None
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.text.source}, line {line}: {len(row)} cells in a table of {width} columns. "
                        f"Put cells that hold {self.separator!r} in quotes."
                    )
                row = (row + [""] * width)[:width]
            rows.append(row)
        self.lines_read += reader.line_num
        return pl.DataFrame(dict(zip(self.schema, zip(*rows, strict=True), strict=True)), schema=self.schema)
