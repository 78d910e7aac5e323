"""The one writer: batches of rows to a file or to standard output."""

import errno
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import polars as pl
from isal import igzip
from polars.io.plugins import register_io_source

from textjury.data.cells import as_text, stack_rows
from textjury.data.names import JSON_SOURCE
from textjury.data.pipeline import one_ahead
from textjury.data.source import BATCH_ROWS, OutputFormat, format_by_name
from textjury.data.terminal import printable
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write


def write_table(
    batches: Iterable[pl.DataFrame], path: Path | None, format: OutputFormat | None = None, joiner: str = ","
) -> None:
    """Write one batch or more, holding few in memory. `path` is replaced only on success; None is standard output.

    The format is the one given, else the one that the path names, else CSV. Where it has no lists, `joiner` joins them.
    """
    if path and path.suffix.lower() in (".xls", ".xlsb", ".xlsm", ".ods"):
        raise InputError(f"Cannot write {path}: the only kind of workbook that is written is .xlsx.")
    kind = format or (path and format_by_name(path)) or "csv"
    if kind not in ("json", "jsonl"):
        batches = _with_one_schema(batches)
    with ExitStack() as stack:
        file: Any = stack.enter_context(atomic_write(path)) if path else sys.stdout.buffer
        packed = path is not None and path.suffix.lower() == ".gz"
        if file.isatty() and (packed or kind in ("parquet", "excel")):
            raise InputError("This format cannot be shown on a terminal. Name a file with -o.")
        if packed:
            file = stack.enter_context(igzip.GzipFile("", "wb", fileobj=file, mtime=0))
        if kind == "parquet":
            _write_parquet(iter(batches), file)
        elif kind == "excel":
            from textjury.data.excel_writer import write_excel

            write_excel(batches, file, joiner)
        else:
            pieces = _json(batches, kind) if kind in ("json", "jsonl") else _delimited(batches, kind, joiner)
            for piece in pieces:
                file.write(printable(piece.decode(), keep="\t\n").encode() if file.isatty() else piece)
                file.flush()


def _delimited(batches: Iterable[pl.DataFrame], kind: str, joiner: str) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        flat = pl.DataFrame({column.name: _flat(column, joiner) for column in batch})
        flat.write_csv(piece := io.BytesIO(), separator="\t" if kind == "tsv" else ",", include_header=number == 0)
        yield piece.getvalue()


def _flat(column: pl.Series, joiner: str) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        column = as_text(column, joiner)
    return column.replace("", None) if column.dtype == pl.String else column  # or empty cells would be quoted


def _json(batches: Iterable[pl.DataFrame], kind: str) -> Iterator[bytes]:
    before = b"[\n"
    for batch in batches:
        lines = _json_lines(batch)
        if kind == "jsonl":
            yield lines
        elif lines:
            yield before + lines[:-1].replace(b"\n", b",\n")
            before = b",\n"
    if kind == "json":
        yield b"[]\n" if before == b"[\n" else b"\n]\n"


def _json_lines(batch: pl.DataFrame) -> bytes:
    """Records that were read as JSON are repeated as they stood, with the columns added since then at their end."""
    lines = io.BytesIO()
    if JSON_SOURCE not in batch.columns:
        pl.DataFrame({c.name: as_text(c, "") if c.dtype == pl.Binary else c for c in batch}).write_ndjson(lines)
        return lines.getvalue()
    added = batch[:, batch.get_column_index(JSON_SOURCE) + 1 :]
    parts = {"record": batch[JSON_SOURCE]}
    if added.width:
        opened = batch[JSON_SOURCE].str.strip_suffix("}").str.strip_chars_end()
        parts = {"record": opened, "added": added.to_struct().struct.json_encode().str.strip_prefix("{")}
        if (empty := opened == "{").any():  # no comma may follow it
            parts = {"record": (opened + parts["added"]).zip_with(empty, opened + "," + parts["added"])}
    pl.DataFrame(parts).write_csv(lines, include_header=False, quote_style="never")  # joins the parts with a comma
    return lines.getvalue()


def _with_one_schema(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The last JSON record may bring a new key, or a new type, so such batches wait on disk until all are seen."""
    batches = iter(batches)
    first = next(batches)
    if JSON_SOURCE not in first.columns:
        yield from chain([first], batches)
        return
    with TemporaryFile() as spool:
        template, sizes = pl.DataFrame(), []
        for batch in chain([first], batches):
            batch = batch.drop(JSON_SOURCE)
            template = stack_rows([template, batch.clear()])
            sizes.append(spool.write(batch.write_ipc(None).getbuffer()))
        spool.seek(0)
        for size in sizes:
            yield stack_rows([template, pl.read_ipc(spool.read(size))])


def _write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    first = next(batches)
    failures: list[BaseException] = []

    def feed(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], batches)
        except BaseException as error:  # Polars would wrap it in an error of its own
            failures.append(error)

    sink = partial(
        register_io_source(feed, schema=first.schema).sink_parquet, row_group_size=BATCH_ROWS, compression_level=1
    )
    try:
        next(one_ahead(map(sink, [file])))  # in another thread, as Polars holds Ctrl-C back until the next batch
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk or a closed pipe
        kind = BrokenPipeError if "Broken pipe" in str(error) else OSError
        raise kind(errno.EIO, str(error).rpartition("IO error: ")[2]) from None
    if failures:
        raise failures[0]
