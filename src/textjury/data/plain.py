"""Texts without a table: plain lines, fastText's files, and folders."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from textjury.data.source import (
    BATCH_ROWS,
    BLOCK_SIZE,
    Source,
    TextBlocks,
    decoded,
    lines_of,
    with_newlines,
    wrong_encoding,
)
from textjury.runtime.errors import InputError
from textjury.runtime.limits import MAX_TEXT_BYTES

_FASTTEXT_LABEL = r"(?:^|\s)__label__\S+"
_SYSTEM_FILES = {"Thumbs.db", "desktop.ini", "__MACOSX"}


def line_column(block: bytes) -> pl.Series:
    whole = pl.Series([with_newlines(block).removesuffix(b"\n")]).cast(pl.String, strict=False)
    if whole.has_nulls():
        raise UnicodeError
    return whole.str.split("\n").item()


def read_lines(text: TextBlocks) -> Iterator[pl.DataFrame]:
    if not text.head:  # a pipe that had nothing to pass on
        yield pl.DataFrame(schema={"text": pl.String})
    for block in text:
        yield line_column(block).to_frame("text")


def looks_like_fasttext(head: str) -> bool:
    lines = [line for line in lines_of(head[:65_536])[:20] if line.strip()]
    labelled = [line for line in lines if re.search(_FASTTEXT_LABEL, line)]
    return 2 * len(labelled) > len(lines)


def read_fasttext(text: TextBlocks) -> Iterator[pl.DataFrame]:
    """As in fastText, a label is any word that starts with `__label__`, wherever it stands in its line."""
    line, name = pl.col("text"), pl.element().str.strip_chars_start().str.strip_prefix("__label__")
    for frame in read_lines(text):
        labels = frame["text"].str.extract_all(_FASTTEXT_LABEL).list.eval(name)
        yield frame.select(
            line.str.replace_all(_FASTTEXT_LABEL, "").str.strip_chars(),
            label=pl.when(labels.list.len() > 0).then(labels),
        )


def read_folder(source: Source) -> Iterator[pl.DataFrame]:
    """Each file is a text, labelled by the subfolder that it is in."""
    schema = dict.fromkeys(["file", "text", "label"], pl.String)
    rows, size = [], 0
    for path in _files_under(source.path):
        place = path.relative_to(source.path)
        text = _read_text(path, source.encoding)
        name = os.fsencode(place.as_posix()).decode(errors="replace")
        rows.append((name, text, name.partition("/")[0] if len(place.parts) > 1 else None))
        size += len(text)
        if size > BLOCK_SIZE or len(rows) == BATCH_ROWS:
            yield pl.DataFrame(rows, schema, orient="row")
            rows, size = [], 0
    if rows:
        yield pl.DataFrame(rows, schema, orient="row")


def _files_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _SYSTEM_FILES:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from _files_under(path)


def _read_text(path: Path, encoding: str) -> str:
    if path.suffix.lower() in (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"):
        raise InputError(f"{path} is a table, but each file in a folder is read as one text. Name the file itself.")
    try:
        with Source(path).open() as file, decoded(file, encoding) as stream:
            text = stream.read(MAX_TEXT_BYTES + 1)
    except UnicodeError:
        raise wrong_encoding(path, encoding) from None
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is longer than the limit of {MAX_TEXT_BYTES >> 20} MB for one text.")
    return text
