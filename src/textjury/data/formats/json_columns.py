"""Lines of JSON objects as typed columns, with every value spelled as the file had it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from textjury.data.names import ANSWERS, JSON_SOURCE


def _exact_number(written: str) -> float | msgspec.Raw:
    """A float, unless that would change the spelling: the label 1.10 is not the label 1.1."""
    return number if repr(number := float(written)) == written else msgspec.Raw(written)


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
_NOT_A_NUMBER = re.compile(r'(?P<kept>"(?:[^"\\]|\\.)*+"?)|NaN|-?Infinity')
_HALF_A_PAIR = re.compile(r"(?P<kept>\\ud[89ab]..\\ud[c-f]..|\\\\)|\\ud[89a-f]..", re.IGNORECASE)
UNREADABLE = (msgspec.DecodeError, RecursionError)
_PIECE_SIZE = 2**17


def decode(text: str) -> Any:
    try:
        return _decoder.decode(text)
    except msgspec.DecodeError:
        # Python's json module writes two things that JSON forbids: NaN, and half of an emoji that was cut in two.
        text = _NOT_A_NUMBER.sub(lambda match: match["kept"] or "null", text)
        return _decoder.decode(_HALF_A_PAIR.sub(lambda match: match["kept"] or "\ufffd", text))


def frame_of(block: bytes, lines: pl.Series, only: tuple[str, ...] = ()) -> pl.DataFrame | None:
    """`lines` are those of `block`, but for blank ones. None unless each is an object, with no spaces around it.

    With `only`, the other keys may be left empty, or left out.
    """
    if lines.is_empty() or not (lines.str.starts_with("{") & lines.str.ends_with("}")).all():
        return None
    try:
        columns = _columns_of_like_records(block, lines, only) or _columns_of_any_records(lines)
    except UNREADABLE:
        return None
    return pl.DataFrame(columns | {JSON_SOURCE: lines})


def _columns_of_like_records(block: bytes, lines: pl.Series, only: tuple[str, ...]) -> dict[str, pl.Series] | None:
    """Usually the first record has every key, and a key that holds a string there always does.

    Structs then halve the work, all of which holds up other threads.
    """
    with suppress(ValueError, *UNREADABLE):
        first = _decoder.decode(lines[0])
        only = only if set(only) <= set(first) else ()  # its keys may be spelled another way
        keys = {f"field{number}": key for number, key in enumerate(only or first)}
        strings = {field for field, key in keys.items() if isinstance(first[key], str)}
        fields: list[Any] = [(field, str | None if field in strings else Any, None) for field in keys]
        # A later record that has an answer's name is refused here, so that the name is seen to be taken.
        fields += [(name, None, None) for name in ANSWERS if only and name not in first]
        record = msgspec.defstruct("Record", fields, rename=keys, forbid_unknown_fields=not only, gc=False)
        parts, count = {field: list[Any]() for field in keys}, 0
        for records in map(msgspec.json.Decoder(record, float_hook=_exact_number).decode_lines, _pieces(block)):
            count += len(records)
            for field, own in parts.items():
                values = list(map(attrgetter(field), records))
                own += [pl.Series(values, dtype=pl.String)] if field in strings else values
        if count == len(lines):
            read = {keys[field]: pl.concat(own) if field in strings else column_of(own) for field, own in parts.items()}
            return dict.fromkeys(first, pl.repeat(None, count, eager=True)) | read
    return None


def _pieces(block: bytes) -> Iterator[memoryview]:
    """Whole lines, so few that their objects stay in the processor's cache and other threads soon get their turn."""
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + _PIECE_SIZE) + 1 or len(block)
        yield memoryview(block)[start:stop]
        start = stop


def _columns_of_any_records(lines: pl.Series) -> dict[str, pl.Series]:
    records = list(map(decode, lines.to_list()))
    keys = dict.fromkeys(chain.from_iterable(records))
    return {key: column_of(list(map(dict.get, records, repeat(key)))) for key in keys}


def column_of(values: list[Any]) -> pl.Series:
    """Values of one plain type, or lists of them, keep it. Anything else becomes the text that the file had."""
    types = set(map(type, values)) - {type(None)}
    if list in types and dict not in types:
        lists = [value if value is None or isinstance(value, list) else [value] for value in values]
        items = column_of(list(chain.from_iterable(filter(None, lists))))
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
