"""Parquet."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from textjury.data.pipeline import ahead
from textjury.data.source import BATCH_ROWS, Layout, Source
from textjury.runtime.errors import InputError


def read_parquet(file: io.BufferedReader, source: Source, layout: Layout) -> Iterator[pl.DataFrame]:
    on_disk = isinstance(file.raw, io.FileIO) and not source.is_stdin and source.path.is_file()
    content = source.path.absolute() if on_disk else file.read()
    os.environ.setdefault("POLARS_ROW_GROUP_PREFETCH_SIZE", "1")  # or it reads ahead by a few for every core
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")  # or it panics at a zone such as +05:30
    try:
        with _panics_unprinted():
            layout.metadata = pl.read_parquet_metadata(content)
            rows = pl.scan_parquet(content, glob=False)
            promised, found = rows.select(pl.len()).collect().item(), 0
            for batch in rows.collect_batches(chunk_size=BATCH_ROWS) if promised else [rows.collect()]:
                found += batch.height
                yield batch
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{source} is not a Parquet file that can be read ({reason}). Export it again.") from None
    if found != promised:  # a panic in one of Polars' threads just ends the batches
        raise InputError(f"{source} is damaged: {found:,} of its {promised:,} rows could be read. Export it again.")


@contextmanager
def _panics_unprinted() -> Iterator[None]:
    """Rust prints a panic to descriptor 2, before it is raised. The command line gives its own messages another."""
    if sys.__stderr__ is None or (messages := sys.__stderr__.fileno()) == 2:
        yield
        return
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(messages, 2)


def write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO, metadata: dict[str, str]) -> None:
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
    if metadata := {key: value for key, value in metadata.items() if key != "ARROW:schema"}:
        import nanoarrow

        # pandas and Arrow look for it in the Arrow schema that the file carries, and other readers in the footer.
        schema = _without_views(nanoarrow.c_schema(first.schema)).modify(metadata=metadata)
        sink = partial(sink, metadata=metadata, arrow_schema=schema)
    try:
        next(ahead(map(sink, [file])))  # in another thread, as Polars holds Ctrl-C back until the next batch
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk or a closed pipe
        kind = BrokenPipeError if "Broken pipe" in str(error) else OSError
        raise kind(errno.EIO, str(error).rpartition("IO error: ")[2]) from None
    if failures:
        raise failures[0]


def _without_views(schema: Any) -> Any:
    """With the types of strings and bytes that Polars itself would record, as older readers know no others."""
    return schema.modify(
        format={"vu": "U", "vz": "Z"}.get(schema.format),
        children=list(map(_without_views, schema.children)),
        dictionary=None if schema.dictionary is None else _without_views(schema.dictionary),
        metadata=dict(schema.metadata.items()) if schema.metadata else {},
    )
