"""Fields inside nested values, by dotted paths such as `data.text`. A path passes through lists."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from textjury.data.formats.json_columns import column_of
from textjury.model.label_cells import parse_literal


def field_of(frame: pl.DataFrame, path: str) -> pl.Series:
    """A column, or a field inside one. Empty if there is none, as in a batch of JSON records that lack the key."""
    if path in frame.columns:
        return frame[path]
    if (name := column_holding(frame.columns, path)) is None:
        return pl.repeat(None, frame.height, eager=True).rename(path)
    keys = path[len(name) + 1 :].split(".")
    found = [list(_values_at(value, keys)) for value in frame[name].to_list()]
    if all(len(values) < 2 and values != [[]] for values in found):
        return column_of([values[0] if values else None for values in found]).rename(path)
    return column_of([[value for value in values if value != []] if values else None for values in found]).rename(path)


def column_holding(columns: list[str], path: str) -> str | None:
    return max((name for name in columns if path.startswith(f"{name}.")), key=len, default=None)


def paths_in(column: pl.Series) -> list[str]:
    """The fields that the first values of a column hold."""
    values = column.drop_nulls().head(200).to_list()
    return list(dict.fromkeys(path for value in values for path in _paths(value, column.name) if path != column.name))


def _opened(value: Any) -> Any:
    """Nested values of JSON files are kept as JSON text, which is also how CSV files hold them."""
    is_json = isinstance(value, str) and value.startswith(('{"', "{'", "[{"))
    return parse_literal(value) or value if is_json else value


def _values_at(value: Any, keys: list[str]) -> Iterator[Any]:
    value = _opened(value) if keys else value
    if isinstance(value, list) and (value or keys):
        for item in value:
            yield from _values_at(item, keys)
    elif keys and isinstance(value, dict):
        yield from _values_at(value.get(keys[0]), keys[1:])
    elif not keys and value is not None:
        yield value


def _paths(value: Any, path: str) -> Iterator[str]:
    value = _opened(value)
    if isinstance(value, list):
        for item in value[:20]:
            yield from _paths(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _paths(item, f"{path}.{key}")
    else:
        yield path
