"""The one reader: any source as batches of rows."""

import gzip
import io
import os
from collections.abc import Iterator

import polars as pl
from isal import isal_zlib

from textjury.data import delimited, plain, records
from textjury.data.cells import stack_rows
from textjury.data.pipeline import one_ahead
from textjury.data.source import BATCH_ROWS, Source, TextBlocks, format_by_name, wrong_encoding
from textjury.runtime.errors import InputError

_SIGNATURES = {b"PAR1\x15": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}


class Reader:
    """Rows in their order, a few megabytes at a time. There is at least one batch, which may have no rows.

    `labelled` says that the source must hold labels, and so cannot be plain lines.
    """

    def __init__(self, source: Source, *, labelled: bool = False) -> None:
        self.source, self.labelled = source, labelled
        self.format = ""  # what the source turned out to be, known from the first batch on

    def __iter__(self) -> Iterator[pl.DataFrame]:
        empty = True
        try:
            for batch in one_ahead(self._batches()):
                empty = False
                yield batch
        except UnicodeError:
            raise wrong_encoding(self.source, self.source.encoding) from None
        except (gzip.BadGzipFile, isal_zlib.error, EOFError) as error:  # type: ignore[misc]  # a slip in its stubs
            raise InputError(f"{self.source} is a damaged gzip file ({error}).") from None
        except OSError as error:
            raise InputError(f"Cannot read {error.filename or self.source}: {error.strerror or error}.") from None
        if empty:
            raise InputError(f"{self.source} is empty.")

    def read_all(self) -> pl.DataFrame:
        return stack_rows(list(self))

    def _batches(self) -> Iterator[pl.DataFrame]:
        source = self.source
        if not source.is_stdin and source.path.is_dir():
            self.format = "folder"
            yield from plain.read_folder(source)
            return
        with source.open() as file:
            start = file.peek()
            signed = next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)
            self.format = source.format or signed or format_by_name(source.path) or ""
            if not start and (self.labelled or self.format not in ("", "lines")):
                return
            if self.format == "parquet":
                yield from self._read_parquet(file)
            elif self.format == "excel":
                from textjury.data.excel import read_excel

                yield from read_excel(file.read(), source)
            else:
                yield from self._read_text(TextBlocks(file, source))

    def _read_parquet(self, file: io.BufferedReader) -> Iterator[pl.DataFrame]:
        on_disk = isinstance(file.raw, io.FileIO) and not self.source.is_stdin and self.source.path.is_file()
        os.environ.setdefault("POLARS_ROW_GROUP_PREFETCH_SIZE", "1")  # or it reads ahead by a few for every core
        try:
            rows = pl.scan_parquet(self.source.path.absolute() if on_disk else file.read(), glob=False)
            batches = iter(rows.collect_batches(chunk_size=BATCH_ROWS))
            yield next(batches, pl.DataFrame(schema=rows.collect_schema()))
            yield from batches
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.source} is not a Parquet file that can be read ({reason}).") from None

    def _read_text(self, text: TextBlocks) -> Iterator[pl.DataFrame]:
        self.format = self.format or self._format_by_content(text.head)
        if self.format in ("csv", "tsv"):
            separator = "\t" if self.source.format == "tsv" else delimited.find_separator(text.head, self.source)
            self.format = "tsv" if separator == "\t" else "csv"
            return delimited.read_delimited(text, separator)
        if self.format in ("json", "jsonl"):
            return records.read_json(text)
        return plain.read_fasttext(text) if self.format == "fasttext" else plain.read_lines(text)

    def _format_by_content(self, head: str) -> str:
        if records.looks_like_json(head):
            return "jsonl"
        if plain.looks_like_fasttext(head):
            return "fasttext"
        if self.labelled or self.source.header is not None or delimited.looks_like_a_table(head, self.source):
            return "csv"
        return "lines"
