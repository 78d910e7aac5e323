"""One text a line."""

from collections.abc import Iterator

import polars as pl

from textjury.data.formats.blocks import TextBlocks, line_column
from textjury.data.names import RAW


def read_lines(text: TextBlocks) -> Iterator[pl.DataFrame]:
    for block in text if text.head else [b""]:  # a pipe may have had nothing to pass on
        lines = line_column(block)
        yield pl.DataFrame({"text": lines.str.strip_suffix("\r")} | ({RAW: lines} if text.source.raw else {}))
