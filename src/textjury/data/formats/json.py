"""JSON and JSON Lines."""

import io
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from textjury.data.cells import as_text, holds_bytes
from textjury.data.formats.blocks import TextBlocks, line_column, lines_of
from textjury.data.formats.json_columns import UNREADABLE, decode, frame_of
from textjury.data.names import JSON_SOURCE, RAW, listed
from textjury.data.source import BATCH_ROWS, Layout, Source, format_by_name
from textjury.runtime.errors import InputError

_EXAMPLE = 'such as [{"text": "...", "label": "..."}]'


def looks_like_json(head: str) -> bool:
    return "".join(head[:200].split()).startswith(('{"', '[{"', '["')) and (
        _first_line_is_a_record(head.encode()) or not lines_of(head.lstrip()[:200])[0].rstrip()[-1].isalnum()
    )


def read_json(text: TextBlocks, layout: Layout) -> Iterator[pl.DataFrame]:
    """JSON Lines are streamed. Any other JSON is one document, which is read whole."""
    layout.format = "jsonl" if _has_a_record_a_line(text) else "json"
    if layout.format == "json":
        yield from _read_document(text)
        return
    lines_read = 0
    for block in text:
        raw = line_column(block)
        before, lines_read = lines_read, lines_read + len(raw)
        if (frame := frame_of(block, raw, layout.needed)) is None:  # few files have blank lines or spaces to strip
            lines = raw.str.strip_chars(string.whitespace)
            if not (filled := lines != "").any():
                continue
            raw, frame = raw.filter(filled), frame_of(block, lines.filter(filled), layout.needed)
        if frame is None:
            number, fault = next((n, fault) for n, line in enumerate(lines, 1) if (fault := _fault_in(line)))
            raise InputError(f"{text.source}, line {before + number}: {fault}. Each line must be one JSON object.")
        yield frame.hstack([raw.rename(RAW)]) if text.source.raw else frame


def _has_a_record_a_line(text: TextBlocks) -> bool:
    """A line by itself is one record only if the file is said to be JSON Lines. Else it may hold a list of them."""
    said = (text.source.format or format_by_name(text.source.path)) == "jsonl"
    return _first_line_is_a_record(text.first, alone=said)


def _first_line_is_a_record(head: bytes, alone: bool = False) -> bool:
    first = re.match(rb"\s*(\{[^\r\n]*)\s*", head)
    return bool(first and first[1].rstrip(b", \t").endswith(b"}") and (alone or first.end() < len(head)))


def _fault_in(line: str) -> str | None:
    try:
        return None if not line or isinstance(decode(line), dict) else "not an object"
    except UNREADABLE as error:
        return str(error)


def _read_document(text: TextBlocks) -> Iterator[pl.DataFrame]:
    try:
        records = _split_document(text.read_whole(), text.source)
    except UNREADABLE as error:
        opening = lines_of(text.head.lstrip()[:40])[0]
        raise InputError(f"{text.source}, which starts with '{opening}', is not valid JSON: {error}.") from None
    for start in range(0, len(records) or 1, BATCH_ROWS):
        block = msgspec.json.Encoder().encode_lines(records[start : start + BATCH_ROWS])
        if (frame := frame_of(block, line_column(block))) is None:
            raise InputError(f"{text.source} is in a layout that is not read: it holds no list of records, {_EXAMPLE}.")
        yield frame


class _AnyObject(msgspec.Struct, gc=False):
    pass


def _split_document(document: bytearray, source: Source) -> list[Any]:
    """A document's records. Those of a plain list stay as bytes, which take less time and memory than dictionaries."""
    with suppress(msgspec.DecodeError):
        msgspec.json.decode(document, type=list[_AnyObject])
        one_line = msgspec.json.format(document, indent=-1) if b"\n" in document or b"\r" in document else document
        return msgspec.json.decode(one_line, type=list[msgspec.Raw])
    return _records_in(decode(document.decode()), source)


def _records_in(document: Any, source: Source) -> list[Any]:
    if isinstance(document, list):
        return [{"text": item} if isinstance(item, str) else item for item in document]
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    if any(isinstance(document.get(name), str) for name in ("text", *source.expected)):
        return [document]
    tables = [
        key
        for key, value in document.items()
        if isinstance(value, list) and value[:1] and isinstance(value[0], dict | list)
    ]
    if len(tables) == 1 and "text" not in document and not _are_columns(values):  # {"data": [...]}
        return document[tables[0]]
    if len(tables) > 1 and "text" not in document:
        if not all(isinstance(document[key][0], dict) for key in tables):
            return []
        raise InputError(f"{source} holds several tables, {listed(tables)}. Save each as a file of its own.")
    if all(isinstance(value, dict) and list(value) == list(values[0]) for value in values):  # as pandas writes columns
        values = [list(value.values()) for value in values]
    if _are_columns(values, 1):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _are_columns(values: list[Any], least: int = 2) -> bool:
    return len(values) >= least and all(isinstance(value, list) and len(value) == len(values[0]) for value in values)


def write_json(batches: Iterable[pl.DataFrame], kind: str) -> Iterator[bytes]:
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
        pl.DataFrame({c.name: as_text(c, "") if holds_bytes(c.dtype) else c for c in batch}).write_ndjson(lines)
        return lines.getvalue()
    added = batch[:, batch.get_column_index(JSON_SOURCE) + 1 :]
    parts = {"record": batch[JSON_SOURCE]}
    if added.width:
        # Slices share their strings' bytes, where stripping copies them.
        opened, keys = batch[JSON_SOURCE].str.head(-1), added.to_struct().struct.json_encode().str.slice(1)
        parts = {"record": opened, "added": keys}
        if opened.str.contains(r"[\s{]$").any():
            opened = opened.str.strip_chars_end()
            parts = {"record": (opened + keys).zip_with(opened == "{", opened + "," + keys)}  # no comma may follow it
    pl.DataFrame(parts).write_csv(lines, include_header=False, quote_style="never")  # joins the parts with a comma
    return lines.getvalue()
