"""The one writer: batches of rows to a file or to standard output."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import polars as pl
from xopen import xopen

from textjury.data.cells import stack_rows
from textjury.data.formats.delimited import write_delimited
from textjury.data.formats.json import write_json
from textjury.data.formats.parquet import write_parquet
from textjury.data.names import JSON_SOURCE, RAW
from textjury.data.source import format_by_name, packing_by_name
from textjury.data.terminal import printable
from textjury.runtime.errors import InputError
from textjury.runtime.files import atomic_write

_NOT_WRITTEN = (".xls", ".xlsb", ".xlsm", ".ods", ".zip", ".lz4", ".br", ".7z", ".tar", ".arrow", ".feather", ".orc")


def write_table(
    batches: Iterable[pl.DataFrame],
    path: Path | None,
    format: str | None = None,
    joiner: str = ",",
    *,
    verbatim: bool = False,
    metadata: dict[str, str] | None = None,
) -> None:
    """Write one batch or more, holding few in memory. `path` is replaced only on success; None is standard output.

    The format is the one given, else the one that the path names, else CSV. Where it has no lists, `joiner` joins them.
    `verbatim` leaves texts in CSV and TSV as they are, even if a spreadsheet would run them. `metadata` is Parquet's.
    """
    kind = format or (path and format_by_name(path)) or "csv"
    if kind not in ("json", "jsonl"):
        batches = _with_one_schema(batches)
    with _opened(path, binary=kind in ("parquet", "excel")) as file:
        if kind == "parquet":
            write_parquet(iter(batches), file, metadata or {})
        elif kind == "excel":
            from textjury.data.formats.excel_writer import write_excel

            write_excel(batches, file, joiner)
        elif kind in ("json", "jsonl"):
            _write_pieces(write_json(batches, kind), file)
        else:
            _write_pieces(write_delimited(batches, kind, joiner, verbatim), file)


def write_as_they_stood(batches: Iterable[pl.DataFrame], path: Path | None, header: bytes) -> None:
    """Rows of a text file that were read with their column RAW."""

    def lines(batch: pl.DataFrame) -> bytes:
        batch[RAW].to_frame().write_csv(piece := io.BytesIO(), include_header=False, quote_style="never")
        return piece.getvalue()

    with _opened(path, binary=False) as file:
        _write_pieces(chain([header], map(lines, batches)), file)


@contextmanager
def _opened(path: Path | None, binary: bool) -> Iterator[Any]:
    if path and path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(f"Cannot write {path.suffix} files. Name a .csv, .tsv, .jsonl, .parquet or .xlsx file.")
    with ExitStack() as stack:
        file = stack.enter_context(atomic_write(path)) if path else sys.stdout.buffer
        packing = path and packing_by_name(path)
        if file.isatty() and (packing or binary):
            raise InputError("This format cannot be shown on a terminal. Name a file with -o.")
        yield stack.enter_context(xopen(file, "wb", format=packing, threads=0)) if packing else file


def _write_pieces(pieces: Iterable[bytes], file: Any) -> None:
    for piece in pieces:
        file.write(printable(piece.decode(), keep="\t\n").encode() if file.isatty() else piece)
        file.flush()


def _with_one_schema(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The last JSON record may bring a new key, or a new type, so such batches wait on disk until all are seen."""
    batches = iter(batches)
    first = next(batches)
    if JSON_SOURCE not in first.columns:
        yield first
        yield from (_like(first, batch.drop(JSON_SOURCE, strict=False)) for batch in batches)
        return
    with TemporaryFile() as spool:
        template, sizes = pl.DataFrame(), []
        for batch in chain([first], batches):
            batch = batch.drop(JSON_SOURCE, strict=False)
            template = stack_rows([template, batch.clear()])
            sizes.append(spool.write(batch.write_ipc(None).getbuffer()))
        spool.seek(0)
        for size in sizes:
            yield stack_rows([template, pl.read_ipc(spool.read(size))])


def _like(first: pl.DataFrame, batch: pl.DataFrame) -> pl.DataFrame:
    """The rows of a later file, in the columns of the first."""
    if batch.schema == first.schema:
        return batch
    if all(
        first.schema.get(name) == dtype or (name in first and dtype == pl.Null) for name, dtype in batch.schema.items()
    ):
        return stack_rows([first.clear(), batch])
    raise InputError("The files differ in their columns or types. Write a .jsonl file, or a folder, with -o FOLDER/.")
