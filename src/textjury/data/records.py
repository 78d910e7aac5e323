"""JSON and JSON Lines."""

import string
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from textjury.data.json_columns import UNREADABLE, decode, frame_of
from textjury.data.plain import line_column
from textjury.data.source import BATCH_ROWS, TextBlocks, lines_of
from textjury.runtime.errors import InputError


def looks_like_json(head: str) -> bool:
    return "".join(head[:200].split()).startswith(('{"', '[{"', '["')) and (
        _first_line_is_a_record(head) or not lines_of(head.lstrip()[:200])[0].rstrip()[-1].isalnum()
    )


def read_json(text: TextBlocks) -> Iterator[pl.DataFrame]:
    """JSON Lines are streamed. Any other JSON is one document, which is read whole."""
    if not _first_line_is_a_record(text.head):
        yield from _read_document(text)
        return
    lines_read = 0
    for block in text:
        lines = line_column(block).str.strip_chars(string.whitespace)
        if len(filled := lines.filter(lines != "")):
            if (frame := frame_of(block, filled)) is None:
                number, fault = next((n, fault) for n, line in enumerate(lines, 1) if (fault := _fault_in(line)))
                raise InputError(
                    f"{text.source}, line {lines_read + number}: {fault}. Each line must be one JSON object."
                )
            yield frame
        lines_read += len(lines)


def _first_line_is_a_record(head: str) -> bool:
    first, _, rest = head.lstrip().replace("\r", "\n").partition("\n")
    return bool(rest.strip()) and first.startswith("{") and first.rstrip(", \t").endswith("}")


def _fault_in(line: str) -> str | None:
    try:
        return None if not line or isinstance(decode(line), dict) else "not an object"
    except UNREADABLE as error:
        return str(error)


def _read_document(text: TextBlocks) -> Iterator[pl.DataFrame]:
    try:
        records = _split_document(text.read_whole())
    except UNREADABLE as error:
        opening = lines_of(text.head.lstrip()[:40])[0]
        raise InputError(f"{text.source}, which starts with '{opening}', is not valid JSON: {error}.") from None
    for start in range(0, len(records) or 1, BATCH_ROWS):
        block = msgspec.json.Encoder().encode_lines(records[start : start + BATCH_ROWS])
        if (frame := frame_of(block, line_column(block))) is None:
            raise InputError(f'{text.source} holds no list of records, such as [{{"text": "...", "label": "..."}}].')
        yield frame


class _AnyObject(msgspec.Struct, gc=False):
    pass


def _split_document(document: bytearray) -> list[Any]:
    """A document's records. Those of a plain list stay as bytes, which take less time and memory than dictionaries."""
    with suppress(msgspec.DecodeError):
        msgspec.json.decode(document, type=list[_AnyObject])
        one_line = msgspec.json.format(document, indent=-1) if b"\n" in document or b"\r" in document else document
        return msgspec.json.decode(one_line, type=list[msgspec.Raw])
    return _records_in(decode(document.decode()))


def _records_in(document: Any) -> list[Any]:
    if isinstance(document, list):
        return [{"text": item} if isinstance(item, str) else item for item in document]
    if not isinstance(document, dict) or not document:
        return []
    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) == 1 and "text" not in document:  # {"data": [...]}
        return tables[0]
    if all(isinstance(value, dict) and list(value) == list(values[0]) for value in values):  # as pandas writes columns
        values = [list(value.values()) for value in values]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]
