"""A folder in which each file is one text."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from textjury.data.formats.blocks import BLOCK_SIZE, decoded, wrong_encoding
from textjury.data.source import BATCH_ROWS, Source
from textjury.data.sources import files_under
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

log = logging.getLogger("textjury")

_SHARDS = {"jsonl": r'\{".*\}\s*\n\{"', "fasttext": r"__label__", "parquet": r"PAR1\x15"}


def read_folder(source: Source) -> Iterator[pl.DataFrame]:
    """Each file is a text, labelled by the subfolder that it is in."""
    log.info("Reading each file in %s as one text. If each line is one, pass --format lines.", source)
    schema = dict.fromkeys(["file", "text", "label"], pl.String)
    rows, size = [], 0
    for path in files_under(source.path):
        place = path.relative_to(source.path)
        text = _read_text(replace(source, path=path))
        name = os.fsencode(place.as_posix()).decode(errors="replace")
        rows.append((name, text, name.partition("/")[0] if len(place.parts) > 1 else None))
        size += len(text)
        if size > BLOCK_SIZE or len(rows) == BATCH_ROWS:
            yield pl.DataFrame(rows, schema, orient="row")
            rows, size = [], 0
    if rows:
        yield pl.DataFrame(rows, schema, orient="row")


def _read_text(source: Source) -> str:
    try:
        with source.open() as file, decoded(file, source.encoding) as stream:
            start = file.peek().decode("latin-1")
            for format in (format for format, pattern in _SHARDS.items() if re.match(pattern, start)):
                raise InputError(f"{source} holds many rows, not one text. Pass --format {format}.")
            text = stream.read(MAX_TEXT_BYTES + 1)
    except UnicodeError:
        raise wrong_encoding(source) from None
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{source} is longer than the limit of {MAX_TEXT_BYTES >> 20} MB for one text.")
    return text
