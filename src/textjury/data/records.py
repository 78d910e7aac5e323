"""JSON and JSON Lines."""

import re
import string
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from textjury.data.names import JSON_SOURCE
from textjury.data.source import BATCH_ROWS, TextBlocks, lines_of
from textjury.runtime.errors import InputError


def _exact_number(written: str) -> float | msgspec.Raw:
    """A float, unless that would change the spelling: the label 1.10 is not the label 1.1."""
    return number if repr(number := float(written)) == written else msgspec.Raw(written)


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
_NOT_A_NUMBER = re.compile(r'(?P<kept>"(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity')
_HALF_A_PAIR = re.compile(r"(?P<kept>\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f]..", re.IGNORECASE)
_UNREADABLE = (msgspec.DecodeError, RecursionError)


def _decode(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except msgspec.DecodeError:
        # Python's json module writes two things that JSON forbids: NaN, and half of an emoji that was cut in two.
        text = _NOT_A_NUMBER.sub(lambda match: match["kept"] or "null", text)
        return _decoder.decode(_HALF_A_PAIR.sub(lambda match: match["kept"] or "\ufffd", text))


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
        lines = block.splitlines()
        filled = list(filter(None, map(bytes.strip, lines)))
        records = _decode_each(filled)
        if not set(map(type, records)) <= {dict}:
            number, fault = next((n, fault) for n, line in enumerate(lines, 1) if (fault := _fault_in(line.decode())))
            raise InputError(f"{text.source}, line {lines_read + number}: {fault}. Each line must be one JSON object.")
        lines_read += len(lines)
        if records:
            yield _frame(records, filled)


def _decode_each(lines: list[bytes]) -> list[Any]:
    """The lines' values, or a None if one cannot be read."""
    with suppress(*_UNREADABLE):
        return list(map(_decoder.decode, lines))
    with suppress(*_UNREADABLE):
        return [_decode(line.decode()) for line in lines]
    return [None]


def _first_line_is_a_record(head: str) -> bool:
    first, _, rest = head.lstrip().replace("\r", "\n").partition("\n")
    return bool(rest.strip()) and first.startswith("{") and first.rstrip(", \t").endswith("}")


def _fault_in(line: str) -> str | None:
    try:
        return None if not line.strip(string.whitespace) or isinstance(_decode(line), dict) else "not an object"
    except _UNREADABLE as error:
        return str(error)


def _read_document(text: TextBlocks) -> Iterator[pl.DataFrame]:
    try:
        records = _records_in(_decode(text.read_whole()))
    except _UNREADABLE as error:
        opening = lines_of(text.head.lstrip()[:40])[0]
        raise InputError(f"{text.source}, which starts with '{opening}', is not valid JSON: {error}.") from None
    if not records or not set(map(type, records)) <= {dict}:
        raise InputError(f'{text.source} holds no list of records, such as [{{"text": "...", "label": "..."}}].')
    for start in range(0, len(records), BATCH_ROWS):
        batch = records[start : start + BATCH_ROWS]
        yield _frame(batch, list(map(msgspec.json.encode, batch)))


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


def _frame(records: list[dict[str, Any]], written: list[bytes]) -> pl.DataFrame:
    keys = dict.fromkeys(chain.from_iterable(records))
    return pl.DataFrame(
        {
            **{key: _column([record.get(key) for record in records]) for key in keys},
            JSON_SOURCE: pl.Series(written).cast(pl.String),
        }
    )


def _column(values: list[Any]) -> pl.Series:
    """Values of one plain type, or lists of them, keep it. Anything else becomes the text that the file had."""
    types = set(map(type, values)) - {type(None)}
    if list in types and dict not in types:
        lists = [value if value is None or isinstance(value, list) else [value] for value in values]
        items = _column(list(chain.from_iterable(filter(None, lists))))
        if items.dtype == pl.String or items.dtype.is_nested():
            lists = [value and list(map(_as_text, value)) for value in lists]
        return pl.Series(lists, dtype=pl.List(pl.String if items.dtype.is_nested() else items.dtype))
    if types <= {str} or types in ({bool}, {float}) or (types == {int} and _all_below(values, 2**63)):
        return pl.Series(values)
    if types == {int, float} and _all_below(values, 2**53):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(list(map(_as_text, values)), dtype=pl.String)


def _all_below(numbers: list[Any], bound: int) -> bool:
    return max(map(abs, filter(None, numbers)), default=0) < bound


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
