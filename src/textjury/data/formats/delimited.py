"""CSV and TSV: finding the separator, reading and writing. Every cell is read as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from statistics import multimode

import polars as pl

from textjury.data.cells import as_text, is_plain_value
from textjury.data.formats.blocks import TextBlocks, lines_of
from textjury.data.formats.delimited_parser import BlockParser
from textjury.data.formats.header import SAMPLE_ROWS, count_known, find_header, without_blank_rows
from textjury.data.names import plain
from textjury.data.source import Layout, Source, format_by_name
from textjury.runtime.errors import InputError

_SEPARATORS = "\t,;|"
_ONE_COLUMN = "\x1f"  # a separator that texts do not hold, so that their commas need no quotes
_SAMPLE_CHARACTERS = 2**18
_FORMULA, _NUMBER = r"^[\t\r]*[=+\-@]", r"^[+-][0-9.,]*[0-9]([eE][+-]?[0-9]+)?%?$"


def find_separator(head: str, source: Source) -> str:
    """The separator under which the top rows hold known column names or, failing that, agree on a width.

    `csv.Sniffer` counts characters instead, and is often misled by the commas and line breaks inside long texts.
    """

    def merit(separator: str) -> tuple[int, float]:
        rows = [row for row in _sample(head, separator, 100) if "".join(row).strip()]
        known = max((count_known(row, source) for row in rows[:30] if len(row) > 1), default=0)
        [(width, count)] = Counter(map(len, rows)).most_common(1) or [(1, 0)]
        named = bool(
            rows and rows[0][1:] and count_known(rows[0], source) and f"{separator} " not in separator.join(rows[0])
        )
        return min(known, 2) if known > 1 or width > 1 or named else 0, count / len(rows) if width > 1 else 0

    if count_known([lines_of(head.lstrip()[:200])[0].strip('"')], source) and max(map(merit, _SEPARATORS))[0] < 2:
        return _ONE_COLUMN
    best = max(_SEPARATORS, key=merit)
    known, agreement = merit(best)
    # Sentences have commas too, with a space after each. Without a known header, they are not cut there.
    prose = (
        best in ",;" and not source.labelled and 10 * head.count(f"{best} ", 0, 9999) >= 9 * head.count(best, 0, 9999)
    )
    if known or (agreement > 0.5 and not prose):
        return best
    return "\t" if format_by_name(source.path) == "tsv" and "\t" in head[:_SAMPLE_CHARACTERS] else _ONE_COLUMN


def looks_like_a_table(head: str, source: Source) -> bool:
    """For text whose file name says nothing. A table has a known header or tabs: sentences have commas too."""
    separator = find_separator(head, source)
    rows = [row for row in _sample(head, separator, 100) if "".join(row).strip()]
    if len(rows) < 2:
        return False
    header = find_header(rows, replace(source, header=True))
    known, body = count_known(header.names, source), rows[header.body :]
    fitting = sum(len(row) >= len(header.names) for row in body)
    if known > 1:
        return 2 * fitting >= len(body)
    if len(header.names) == 1:  # "feedback" may well be the first of the texts
        return plain(header.names[0]) in {"text", *map(plain, source.expected)}
    named = known == 1 and not any(name.startswith(" ") for name in header.names)
    return (
        not header.titles and fitting >= len(body) - (len(head) > _SAMPLE_CHARACTERS) and (named or separator == "\t")
    )


def read_delimited(text: TextBlocks, layout: Layout) -> Iterator[pl.DataFrame]:
    source = text.source
    if re.match(r"(?:\s|%.*\n)*+@relation\s", text.head, re.IGNORECASE):
        raise InputError(f"{source} is in Weka's ARFF layout, which is not read. Save it as CSV.")
    separator = "\t" if source.format == "tsv" else find_separator(text.head, source)
    layout.format = "tsv" if separator == "\t" or (separator, layout.format) == (_ONE_COLUMN, "tsv") else "csv"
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
    # Lines may end in spare separators if the header's does, or most do. A lone long row has slipped to the right.
    most_cells = max(len(top), min(multimode(len(row) for row in rows[header.body :] if row), default=0))
    parser = BlockParser(text, layout.format, separator, spaced, header.names, most_cells, above.line_num)
    layout.header = text.head[: head.tell()].encode()
    blocks, rows_above = iter(text), header.body
    for block in chain([next(blocks)[len(layout.header) :]], blocks):
        frame = parser.parse(block)
        yield without_blank_rows(frame, source, rows_above)
        rows_above += frame.height


def _sample(head: str, separator: str, rows: int, spaced: bool = False) -> list[list[str]]:
    lines = io.StringIO(head[:_SAMPLE_CHARACTERS], newline="")
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=spaced), rows))


def write_delimited(batches: Iterable[pl.DataFrame], kind: str, joiner: str, verbatim: bool) -> Iterator[bytes]:
    separator = "\t" if kind == "tsv" else ","
    for number, batch in enumerate(batches):
        piece = io.BytesIO()
        names = [[pl.Series([name]) for name in batch.columns]] if number == 0 else []
        for columns in [*names, batch.get_columns()]:
            flat = pl.DataFrame({str(place): _flat(column, joiner, verbatim) for place, column in enumerate(columns)})
            flat.write_csv(piece, separator=separator, include_header=False)
        yield piece.getvalue()


def _flat(column: pl.Series, joiner: str, verbatim: bool) -> pl.Series:
    """A space goes before a text that a spreadsheet would compute. Training ignores it, in a text and in a label."""
    if is_plain_value(column.dtype):
        return column
    column = as_text(column, joiner)
    if not verbatim and len(risky := column.str.contains(_FORMULA).arg_true()):
        risky = risky.filter(~column[risky].str.contains(_NUMBER))
        column = column.clone().scatter(risky, " " + column[risky])
    return column.replace("", None)  # or empty cells would be quoted
