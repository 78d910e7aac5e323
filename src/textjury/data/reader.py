"""The one reader: any source as batches of rows."""

from collections.abc import Iterator

import polars as pl

from textjury.data.cells import stack_rows
from textjury.data.formats.blocks import TextBlocks, wrong_encoding
from textjury.data.formats.delimited import looks_like_a_table, read_delimited
from textjury.data.formats.fasttext import looks_like_fasttext, read_fasttext
from textjury.data.formats.folder import read_folder
from textjury.data.formats.json import looks_like_json, read_json
from textjury.data.formats.lines import read_lines
from textjury.data.formats.parquet import read_parquet
from textjury.data.pipeline import ahead
from textjury.data.source import Layout, Source, format_by_name
from textjury.runtime.errors import InputError

_SIGNATURES = {b"PAR1\x15": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}


class Reader:
    """Rows in their order, a few megabytes at a time. There is at least one batch, which may have no rows."""

    def __init__(self, source: Source) -> None:
        self.source, self.layout = source, Layout()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        empty = True
        try:
            for batch in ahead(self._batches()):
                empty = False
                yield batch
        except UnicodeError:
            raise wrong_encoding(self.source) from None
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or self.source}: {error.strerror or error}.") from None
        if empty and self.source.is_part:
            yield pl.DataFrame()
        elif empty:
            raise InputError(f"{self.source} is empty.")

    def read_all(self) -> pl.DataFrame:
        return stack_rows(list(self))

    def _batches(self) -> Iterator[pl.DataFrame]:
        source, layout = self.source, self.layout
        if not source.is_stdin and source.path.is_dir():
            layout.format = "folder"
            yield from read_folder(source)
            return
        with source.open() as file:
            start = file.peek()
            signed = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
            layout.format = source.format or signed or format_by_name(source.path) or ""
            if not start and (source.labelled or source.is_part or layout.format not in ("", "lines")):
                return
            if layout.format == "parquet":
                yield from read_parquet(file, source, layout)
            elif layout.format == "excel":
                from textjury.data.formats.excel import read_excel

                yield from read_excel(file.read(), source)
            else:
                yield from self._read_text(TextBlocks(file, source))

    def _read_text(self, text: TextBlocks) -> Iterator[pl.DataFrame]:
        format = self.layout.format = self.layout.format or self._format_by_content(text.head)
        if format in ("csv", "tsv"):
            return read_delimited(text, self.layout)
        if format in ("json", "jsonl"):
            return read_json(text, self.layout)
        return read_fasttext(text) if format == "fasttext" else read_lines(text)

    def _format_by_content(self, head: str) -> str:
        if looks_like_json(head):
            return "jsonl"
        if looks_like_fasttext(head):
            return "fasttext"
        if self.source.labelled or self.source.header is not None or looks_like_a_table(head, self.source):
            return "csv"
        return "lines"
